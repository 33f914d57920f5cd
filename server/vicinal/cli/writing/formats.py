"""Results as a table, CSV or JSON. In each, a float has the fewest digits that give its bits back."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import orjson

from vicinal.cli.console import printable
from vicinal.values.table import Array

Block: TypeAlias = Sequence[Array]
"""Rows, as arrays side by side: each is one column, or several of numbers. None and NaN are gaps."""

_CELLS_AT_ONCE = 2**17
_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?!([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\Z|\Z)|[\t\r]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def as_csv(names: Sequence[str], blocks: Iterable[Block]) -> Iterator[str]:
    yield ",".join(map(_csv_text, names)) + "\n"
    for block in _in_pieces(blocks, len(names)):
        parts = [_cells(part, _csv_text) for part in block]
        yield "\n".join(map(",".join, zip(*parts, strict=True))) + "\n"


def as_json(names: Sequence[str], blocks: Iterable[Block]) -> Iterator[str]:
    """An array of objects, one a line."""
    yield "["
    template = "{" + ",".join(_json_text(name).replace("%", "%%") + ":%s" for name in names) + "}"
    separator = "\n"
    for block in _in_pieces(blocks, len(names)):
        cells = [_cells(column, _json_text, gap="null") for column in _columns(block)]
        yield separator + ",\n".join(map(template.__mod__, zip(*cells, strict=True)))
        separator = ",\n"
    yield "\n]\n"


def as_table(names: Sequence[str], blocks: Iterable[Block]) -> Iterator[str]:
    """Aligned columns. They widen if a later piece needs it, so that nothing waits for the last row."""
    header = list(map(printable, names))
    widths, pending = list(map(len, header)), [header]
    for block in _in_pieces(blocks, len(names)):
        columns = _columns(block)
        cells = [_cells(column, printable) for column in columns]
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


def unguarded(text: str) -> str:
    """A CSV cell without the apostrophe that kept it from being a formula."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def _in_pieces(blocks: Iterable[Block], width: int) -> Iterator[Block]:
    step = _CELLS_AT_ONCE // width + 1
    for block in blocks:
        for start in range(0, len(block[0]), step):
            yield [part[start : start + step] for part in block]


def _columns(block: Block) -> list[Array]:
    return [column for part in block for column in (part.T if part.ndim == 2 else [part])]


def _cells(part: Array, show_text: Callable[[str], str], gap: str = "") -> list[str]:
    """The text for each row of an array, with commas between its columns."""
    if part.dtype.kind == "O":
        cells = part.tolist()
        shown = {
            cell: show_text(cell) if isinstance(cell, str) else _digits(cell, gap) for cell in set(cells)
        }
        return list(map(shown.__getitem__, cells))
    digits = _digits(np.ascontiguousarray(part, np.float64 if part.dtype.kind == "f" else None), gap)
    return digits[1:-1].split(",") if part.ndim == 1 else digits[2:-2].split("],[")


def _digits(numbers: object, gap: str) -> str:
    return orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY).decode().replace("null", gap)


def _json_text(text: str) -> str:
    return orjson.dumps(text).decode()


def _csv_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    text = "'" + text if _FORMULA.match(text) else text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
