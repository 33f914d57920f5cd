"""The one view that every file format gives of its table."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypeAlias

from vicinal.values.errors import quoted
from vicinal.values.table import Array

Cells: TypeAlias = tuple[Array, list[Array]]

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
SPACES = " \t\xa0"


class Sheet(ABC):
    """A file's columns. Without a `header` they are named by position, from 1."""

    guards_formulas = False

    def __init__(self, name: str, header: Sequence[str] | None, width: int) -> None:
        self.name = name
        self.has_header = header is not None
        self.columns = [
            title.strip() or ("index" if place == 0 and "index" not in (header or ()) else str(place + 1))
            for place, title in enumerate(header or map(str, range(1, width + 1)))
        ]
        self.indexes = [place for place, title in enumerate(header or ()) if _is_index(title.strip(), place)]

    @abstractmethod
    def read(self, numbers: Sequence[int], verbatim: Sequence[int]) -> Cells:
        """The columns `numbers` as one table, and each of the columns `verbatim` as objects.

        A missing number is NaN, and any other cell that is not a finite number is infinite.
        A verbatim cell is text without its outer spaces, a value of the file's own type, or None (never NaN).
        """

    def codes(self) -> set[int]:
        """The columns that are seen to hold digits such as 00501, whose zeros a number would lose."""
        return set()

    def place(self, row: int) -> str:
        """Where a person would look for a row."""
        return f"record {row + 1}"

    def name_cell(self, row: int, column: int) -> str:
        return f"{self.place(row)}, column {quoted(self.columns[column])} of {self.name}"

    def advice(self, row: int, text: str) -> str | None:
        """How a mistaken layout could have put this text where a number belongs."""
        return None


def _is_index(title: str, place: int) -> bool:
    """Whether pandas or R left this column behind to name the rows."""
    return (place == 0 and not title) or title.startswith(("Unnamed: 0", "__index_level_"))


def composed(text: str) -> str:
    """An accented letter is the same whether it is stored as one character or two."""
    return unicodedata.normalize("NFC", text)


def as_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
