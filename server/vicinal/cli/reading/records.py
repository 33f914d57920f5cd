"""A table whose cells are all text: a delimited file or a worksheet."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from vicinal.cli.console import counted
from vicinal.cli.reading.csv_file import CsvFile, from_line
from vicinal.cli.reading.database import Database, Field, Unreadable
from vicinal.cli.reading.header import Record, split_header
from vicinal.cli.reading.layout import Layout
from vicinal.cli.reading.numbers import NUMBER, PLAIN, THIN_SPACES, TWO_READINGS, Notation, notation_of
from vicinal.cli.reading.sheet import SPACES, Cells, Sheet
from vicinal.values.errors import InvalidInput, quoted

HEAD_RECORDS = 200

_CODE = re.compile(r"\n0(?!0*\n)[0-9]{2,}\n")


def filled(lines: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Record]:
    """The numbered rows that are not empty, without the spaces around their cells."""
    for line, cells in lines:
        if any(trimmed := [cell.strip(SPACES) for cell in cells]):
            yield Record(line, trimmed)


class RecordSheet(Sheet):
    """`records()` defines the table and knows its lines; DuckDB reads the same rows much faster.

    DuckDB gets the file at `path` if `delimiter` is given and every line keeps strictly to it.
    Otherwise it gets a tidy copy of the records.
    """

    guards_formulas = True

    def __init__(
        self,
        records: Callable[[], Iterator[Record]],
        path: Path,
        name: str,
        layout: Layout,
        delimiter: str | None,
    ) -> None:
        self._records, self._layout, self._delimiter = records, layout, delimiter
        head = list(islice(records(), HEAD_RECORDS))
        header, self._head = split_header(head, name, layout)
        self._top = header or self._head[0]
        width = len(self._top.cells)
        while not any(any(cells[width - 1 : width]) for _, cells in [self._top, *self._head]):
            width -= 1  # A separator at the end of each line makes no column.
        self._file = self._tidy = CsvFile(path.with_name("tidy"), width)
        # DuckDB takes the first line break that it sees, even in quotes, for the end of every line.
        if delimiter is not None and not any("\n" in cell or "\r" in cell for cell in self._top.cells):
            self._file = CsvFile(from_line(path, self._top.line), width, delimiter, header is not None)
        super().__init__(name, header and header.cells[:width], width)
        self._database = Database(path.parent, name)
        for record in self._head:
            self._require_width(record)

    def read(self, numbers: Sequence[int], verbatim: Sequence[int]) -> Cells:
        notation = self._notation(numbers)
        if self._file is not self._tidy:
            try:
                return self._read_plain(numbers, verbatim, notation) or self._read_text(
                    numbers, verbatim, notation
                )
            except Unreadable:
                self._file = self._tidy
        if not self._tidy.path.exists():
            with self._tidy.path.open("w", encoding="utf-8", newline="") as file:
                rows = map(self._require_width, self._body())
                csv.writer(file).writerows(chain([["c"] * len(self.columns)], rows))
        return self._read_text(numbers, verbatim, notation)

    def codes(self) -> set[int]:
        columns = enumerate(zip(*(cells for _, cells in self._head), strict=False))
        return {place for place, cells in columns if _CODE.search("\n" + "\n".join(cells) + "\n")}

    def place(self, row: int) -> str:
        return f"line {next(islice(self._body(), row, None)).line}"

    def advice(self, row: int, text: str) -> str | None:
        flag = self._layout.flag
        if NUMBER.fullmatch(text) and ("," in text or "." in text):
            return f"name the decimal mark with {flag('decimal')} '.' or {flag('decimal')} ','"
        if len(self.columns) == 1 and any(map(NUMBER.search, text.split())):
            return f"if the line holds several cells, name what parts them with {flag('delimiter')}"
        if row == 0 and len(self._head) > 1 and not any(map(NUMBER.fullmatch, self._head[0].cells)):
            line = self._head[0].line
            return f"remove a line of units; if this one is the header, say {flag('skip-lines')} {line - 1}"
        return None

    def _notation(self, numbers: Sequence[int]) -> Notation:
        if self._layout.decimal:
            return Notation(self._layout.decimal, grouped=True)
        cells = [cells[column] for _, cells in self._head for column in numbers]
        if self._delimiter != ";" and not any(mark in "".join(cells) for mark in "," + THIN_SPACES):
            return PLAIN  # As below, but without a second's wait for a wide file.
        spelled = list(filter(NUMBER.fullmatch, cells))
        if notation := notation_of(spelled):
            return notation
        # Semicolons come from the places where a point groups thousands.
        if self._delimiter == ";" and (doubt := next(filter(TWO_READINGS.fullmatch, spelled), None)):
            line = next(line for line, cells in self._head if doubt in cells)
            raise InvalidInput(
                f"{quoted(doubt)} on line {line} of {self.name} has two readings: {self.advice(0, doubt)}"
            )
        return PLAIN

    def _read_text(self, numbers: Sequence[int], verbatim: Sequence[int], notation: Notation) -> Cells:
        return self._database.cells(self._file.as_text(), _fields(numbers), _fields(verbatim), notation)

    def _read_plain(
        self, numbers: Sequence[int], verbatim: Sequence[int], notation: Notation
    ) -> Cells | None:
        """What `_read_text` gives, sooner; or None unless all numbers are plain and no row is empty."""
        if not numbers or notation.grouped or set(numbers) & set(verbatim) or self._file.joins_digits():
            return None
        source = self._file.with_numbers(set(numbers), notation.decimal)
        try:
            table, texts = self._database.cells(source, _fields(numbers, "DOUBLE"), _fields(verbatim))
        except Unreadable:
            return None
        return None if np.isnan(table[np.isnan(table[:, 0])]).all(axis=1).any() else (table, texts)

    def _body(self) -> Iterator[Record]:
        return (record for record in self._records() if record.line >= self._top.line + self.has_header)

    def _require_width(self, record: Record) -> list[str]:
        width, flag = len(self.columns), self._layout.flag
        if len(record.cells) < width or any(record.cells[width:]):
            raise InvalidInput(
                f"line {record.line} of {self.name} has {counted(len(record.cells), 'cell')}, but line "
                f"{self._top.line} has {width}: correct it, name the separator with {flag('delimiter')}, "
                f"or pass over what stands above the header with {flag('skip-lines')}"
            )
        return record.cells[:width]


def _fields(columns: Sequence[int], kind: str = "VARCHAR") -> list[Field]:
    return [Field(f"c{column}", kind) for column in columns]
