"""Giving a type to ids, tags and labels, which a file may hold only as text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vicinal.cli.reading.columns import Choice, Roles
from vicinal.cli.reading.numbers import NUMBER
from vicinal.cli.reading.rows import Rows, read_rows
from vicinal.cli.reading.sheet import Sheet, as_text
from vicinal.values.changes import StoredRows
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import Array

BOOLEANS = {"true": True, "false": False}
WHOLE = re.compile(r"[-+]?[0-9]{1,400}")

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")  # Only those that are written back as they were typed.
_CODE = re.compile(r"\+.*|-?0[0-9].*|-?[0-9]{19,}")  # Such as 007, or a number to call.


@dataclass(frozen=True, eq=False)
class Keys:
    """The rows' ids, labels and tags, in the types that the model gets."""

    ids: list[object] | None
    labels: list[object] | None
    tags: dict[str, list[object]]


def read_stored(
    sheet: Sheet, choice: Choice, roles: Roles, categories: bool, like: StoredRows | None = None
) -> tuple[Rows, Keys]:
    """Rows to store. Their keys take the types of those `like` them, or else the types that they look."""
    rows = read_rows(sheet, choice, roles, categories)
    if not len(rows.table):
        raise InvalidInput(f"{sheet.name} has no {'complete ' if rows.total else ''}rows")

    def typed(column: int, held: Array | None, guess: Callable[[Sequence[str]], str]) -> list[object]:
        cells = rows.texts[column].tolist()
        texts = cells if isinstance(cells[0], str) else list(map(as_text, cells))
        return _as_kind(
            guess(texts) if held is None else held.dtype.kind, texts, sheet, column, rows.positions
        )

    ids, labels = None, rows.labels
    if choice.id is not None:
        ids = typed(choice.id, like.ids if like else None, _kind_of_ids)
        _require_distinct(ids, sheet, choice.id, rows.positions)
    if choice.label is not None and like is not None:
        labels = typed(choice.label, like.labels, _kind_of_tags)
    tags = {
        name: typed(place, like.tags.get(name) if like else None, _kind_of_tags)
        for name, place in choice.tags.items()
    }
    return rows, Keys(ids, labels, tags)


def _as_kind(kind: str, texts: Sequence[str], sheet: Sheet, column: int, rows: Array) -> list[object]:
    """A column's texts in those rows, as the `kind` of NumPy type that holds them."""
    values: list[object]
    if kind == "O":
        return list(texts)
    if kind == "b":
        values = [BOOLEANS.get(text.lower()) for text in texts]
    elif all(map(WHOLE.fullmatch, texts)):
        return list(map(int, texts))
    else:
        numbers = sheet.read([column], [])[0][rows, 0]  # The file knows its own decimal mark.
        if (np.abs(numbers) < 2**53).all() and (numbers == numbers.round()).all():
            return list(map(int, numbers.tolist()))
        values = np.where(np.isfinite(numbers), numbers, np.array(None)).tolist()
    if None in values:
        place = values.index(None)
        raise InvalidInput(
            f"{sheet.name_cell(int(rows[place]), column)} is {quoted(texts[place])}, "
            f"but the model has {'true or false' if kind == 'b' else 'numbers'} there"
        )
    return values


def _require_distinct(ids: list[object], sheet: Sheet, column: int, rows: Array) -> None:
    if len(set(ids)) == len(ids):
        return
    seen: dict[object, int] = {}
    for row, id_ in zip(rows.tolist(), ids, strict=True):
        if (first := seen.setdefault(id_, row)) != row:
            raise InvalidInput(
                f"{sheet.name_cell(row, column)} repeats the id {quoted(id_)} of {sheet.place(first)}: "
                "--id needs a column with a different value in each row"
            )


def _kind_of_ids(texts: Sequence[str]) -> str:
    return "i" if all(map(_INTEGER.fullmatch, texts)) and max(map(abs, map(int, texts))) < 2**63 else "O"


def _kind_of_tags(texts: Sequence[str]) -> str:
    distinct = set(texts)
    if all(text.lower() in BOOLEANS for text in distinct):
        return "b"
    return "f" if all(map(_is_quantity, distinct)) else "O"


def _is_quantity(text: str) -> bool:
    """A date such as 1.2.2024 has two of the same mark."""
    return bool(NUMBER.fullmatch(text)) and not _CODE.fullmatch(text) and max(map(text.count, ".,")) < 2
