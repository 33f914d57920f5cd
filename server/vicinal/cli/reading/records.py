"""A table whose cells are all text: a delimited file or a worksheet."""

import csv
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from vicinal.cli.console import counted
from vicinal.cli.reading.database import Database, DatabaseSheet, Field, Source, Unreadable
from vicinal.cli.reading.header import Record, split_header
from vicinal.cli.reading.layout import Layout
from vicinal.cli.reading.numbers import NUMBER, TWO_READINGS, Notation, notation_of
from vicinal.cli.reading.sheet import SPACES
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import Array

HEAD_RECORDS = 200


def filled(lines: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Record]:
    """The numbered rows that are not empty, without the spaces around their cells."""
    for line, cells in lines:
        if any(trimmed := [cell.strip(SPACES) for cell in cells]):
            yield Record(line, trimmed)


class RecordSheet(DatabaseSheet):
    """`records()` defines the table and knows its lines; DuckDB reads the same rows much faster.

    DuckDB gets the file at `path` if `delimiter` is given and every line keeps strictly to it.
    Otherwise it gets a tidy copy of the records.
    """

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
        fields = [Field(f"c{place}") for place in range(width)]
        self._tidy = _csv_source(path.with_name("tidy"), width, ",", has_header=True)
        source = self._tidy
        # DuckDB takes the first line break that it sees, even in quotes, for the end of every line.
        if delimiter is not None and not any("\n" in cell or "\r" in cell for cell in self._top.cells):
            source = _csv_source(_from_line(path, self._top.line), width, delimiter, header is not None)
        super().__init__(Database(path.parent, name), source, header and header.cells[:width], fields)
        for record in self._head:
            self._require_width(record)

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
        spelled = list(filter(NUMBER.fullmatch, cells))
        if notation := notation_of(spelled):
            return notation
        # Semicolons come from the places where a point groups thousands.
        if self._delimiter == ";" and (doubt := next(filter(TWO_READINGS.fullmatch, spelled), None)):
            line = next(line for line, cells in self._head if doubt in cells)
            raise InvalidInput(
                f"{quoted(doubt)} on line {line} of {self.name} has two readings: {self.advice(0, doubt)}"
            )
        return Notation()

    def _select(self, selection: str) -> list[Array]:
        if self._source is not self._tidy:
            try:
                return super()._select(selection)
            except Unreadable:
                self._source = self._tidy
        if not self._tidy.path.exists():
            with self._tidy.path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(
                    chain([["c"] * len(self.columns)], map(self._require_width, self._body()))
                )
        return super()._select(selection)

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


def _csv_source(path: Path, width: int, delimiter: str, has_header: bool) -> Source:
    """The rows that are not empty, as text in the columns c0, c1 and so on."""
    names = [f"c{place}" for place in range(width)]
    sql = f"""
        read_csv($path, columns = $columns, delim = $delimiter, header = {has_header},
                 quote = '"', escape = '"', auto_detect = false, strict_mode = true,
                 hive_partitioning = false)
        WHERE if(trim(c0, '{SPACES}') <> '', true, trim(concat({", ".join(names)}), '{SPACES}') <> '')
    """
    return Source(sql, path, {"columns": dict.fromkeys(names, "VARCHAR"), "delimiter": delimiter})


def _from_line(path: Path, line: int) -> Path:
    """The text from `line` on. DuckDB's own skipping counts records, and could pass over data."""
    if line == 1:
        return path
    rest = path.with_name("rest")
    # Latin-1 passes every byte through.
    with (
        path.open(encoding="latin-1", newline="") as whole,
        rest.open("w", encoding="latin-1", newline="") as copy,
    ):
        for _ in range(line - 1):
            whole.readline()
        shutil.copyfileobj(whole, copy)
    return rest
