"""Results as a table, CSV or JSON. In each, a float has the fewest digits that give its bits back."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import orjson

from vicinal.cli.console import printable
from vicinal.cli.formulas import guarded
from vicinal.values.table import Array

Block: TypeAlias = Sequence[Array]
"""Rows, as arrays side by side: each is one column, or several of numbers. None and NaN are gaps."""

_CELLS_AT_ONCE, _ROWS_AT_ONCE = 2**17, 1024  # So that a piece's text stays in the cache.
_QUOTED_MARKS = '",;\t\r'
_NEEDS_QUOTES = re.compile(f"[{_QUOTED_MARKS}\n]")
_MAY_START_FORMULA = re.compile(r"\n[-+=@\s]")


def as_csv(names: Sequence[str], blocks: Iterable[Block]) -> Iterator[str]:
    yield ",".join(_csv_texts(list(names))) + "\n"
    for block in _in_pieces(blocks, len(names)):
        parts = [_cells(part, _csv_texts) for part in block]
        yield "\n".join([*map(",".join, zip(*parts, strict=True)), ""])


def as_json(names: Sequence[str], blocks: Iterable[Block]) -> Iterator[str]:
    """An array of objects, one a line."""
    yield "["
    template = "{" + ",".join(name.replace("%", "%%") + ":%s" for name in _json_texts(list(names))) + "}"
    separator = "\n"
    for block in _in_pieces(blocks, len(names)):
        cells = [_cells(column, _json_texts, gap="null") for column in _columns(block)]
        yield separator + ",\n".join(map(template.__mod__, zip(*cells, strict=True)))
        separator = ",\n"
    yield "\n]\n"


def as_table(names: Sequence[str], blocks: Iterable[Block]) -> Iterator[str]:
    """Aligned columns. They widen if a later piece needs it, so that nothing waits for the last row."""
    header = _table_texts(list(names))
    widths, pending = list(map(len, header)), [header]
    for block in _in_pieces(blocks, len(names)):
        columns = _columns(block)
        cells = [_cells(column, _table_texts) for column in columns]
        widths = [max(width, *map(len, column)) for width, column in zip(widths, cells, strict=True)]
        sides = [">" if column.dtype.kind in "iu" else "<" for column in columns]
        template = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
        yield "".join(template.format(*row).rstrip() + "\n" for row in [*pending, *zip(*cells, strict=True)])
        pending = []
    if pending:
        yield "  ".join(header) + "\n"


FORMATS = {"table": as_table, "csv": as_csv, "json": as_json}


def distinct(names: Sequence[str]) -> list[str]:
    """Add underscores to a name that an earlier column has, or JSON would lose one of them."""
    seen: dict[str, None] = {}
    for name in names:
        while name in seen:
            name += "_"
        seen[name] = None
    return list(seen)


def _in_pieces(blocks: Iterable[Block], width: int) -> Iterator[Block]:
    step = min(_CELLS_AT_ONCE // width + 1, _ROWS_AT_ONCE)
    for block in blocks:
        for start in range(0, len(block[0]), step):
            yield [part[start : start + step] for part in block]


def _columns(block: Block) -> list[Array]:
    return [column for part in block for column in (part.T if part.ndim == 2 else [part])]


def _cells(part: Array, show_texts: Callable[[list[str]], list[str]], gap: str = "") -> list[str]:
    """The text for each row of an array, with commas between its columns."""
    if part.dtype.kind == "O":
        if set(map(type, cells := part.tolist())) == {str}:
            return show_texts(cells)
        shown = {
            cell: show_texts([cell])[0] if isinstance(cell, str) else _digits(cell, gap)
            for cell in set(cells)
        }
        return list(map(shown.__getitem__, cells))
    digits = _digits(np.ascontiguousarray(part, np.float64 if part.dtype.kind == "f" else None), gap)
    cells = digits.split("," if part.ndim == 1 else "],[")
    cells[0] = cells[0].lstrip("[")
    cells[-1] = cells[-1].rstrip("]")
    return cells


def _digits(numbers: object, gap: str) -> str:
    digits = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return digits.replace("null", gap) if "n" in digits else digits  # One letter is found far sooner.


def _table_texts(texts: list[str]) -> list[str]:
    return list(map(printable, texts))


def _json_texts(texts: list[str]) -> list[str]:
    """Indenting puts each on a line of its own."""
    return orjson.dumps(texts, option=orjson.OPT_INDENT_2).decode()[4:-2].split(",\n  ")


def _csv_texts(texts: list[str]) -> list[str]:
    """One look at them all clears the usual ids and labels."""
    lines = "\n" + "\n".join(texts)
    has_marks = any(mark in lines for mark in _QUOTED_MARKS) or lines.count("\n") > len(texts)
    if not has_marks and not _MAY_START_FORMULA.search(lines):
        return texts
    return [
        '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
        for text in map(guarded, texts)
    ]
