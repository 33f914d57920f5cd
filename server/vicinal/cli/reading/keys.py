"""Giving a type to ids, tags and labels, which a file may hold only as text."""

import re
from collections.abc import Sequence

import numpy as np

from vicinal.cli.reading.numbers import NUMBER
from vicinal.cli.reading.sheet import Sheet
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import Array

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")  # Only those that are written back as they were typed.
_CODE = re.compile(r"\+.*|-?0[0-9].*|-?[0-9]{19,}")  # Such as 007, or a number to call.
_BOOLEANS = {"true": True, "false": False}


def read_keys(sheet: Sheet, column: int, cells: Array, rows: Array, kind: str) -> list[object]:
    """A column's cells in those rows, as the `kind` of NumPy type that holds them."""
    texts = list(map(as_text, cells))
    if kind == "O":
        return list(texts)
    values = [parsed(text, kind) for text in texts]
    if kind != "b" and not all(isinstance(value, int) for value in values):
        numbers = sheet.read([column], [])[0][rows, 0].tolist()  # The file knows its own decimal mark.
        values = [number if np.isfinite(number) else None for number in numbers]
        if all(number.is_integer() and abs(number) < 2**53 for number in numbers):
            values = list(map(int, numbers))
    if None in values:
        place = values.index(None)
        raise InvalidInput(
            f"{sheet.name_cell(int(rows[place]), column)} is {quoted(texts[place])}, "
            f"but the model has {'true or false' if kind == 'b' else 'numbers'} there"
        )
    return list(values)


def kind_of_ids(cells: Array) -> str:
    are_integers = (_INTEGER.fullmatch(text) and abs(int(text)) < 2**63 for text in map(as_text, cells))
    return "i" if all(are_integers) else "O"


def kind_of_tags(cells: Array) -> str:
    texts: Sequence[str] = list(map(as_text, set(cells)))
    if all(text.lower() in _BOOLEANS for text in texts):
        return "b"
    return "f" if all(_is_quantity(text) for text in texts) else "O"


def parsed(text: str, kind: str) -> object:
    """The value of that kind which the text spells, or None."""
    if kind == "O":
        return text
    if kind == "b":
        return _BOOLEANS.get(text.lower())
    try:
        return int(text) if re.fullmatch(r"[-+]?[0-9]+", text) else float(text)
    except ValueError:
        return None


def as_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _is_quantity(text: str) -> bool:
    """A date such as 1.2.2024 has two of the same mark."""
    return bool(NUMBER.fullmatch(text)) and not _CODE.fullmatch(text) and max(map(text.count, ".,")) < 2
