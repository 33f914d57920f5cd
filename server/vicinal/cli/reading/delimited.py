"""CSV, TSV and their like."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from vicinal.cli.reading.database import Database, Source, Unreadable
from vicinal.cli.reading.header import Record
from vicinal.cli.reading.layout import Layout
from vicinal.cli.reading.records import HEAD_RECORDS, RecordSheet, filled
from vicinal.cli.reading.sheet import Sheet
from vicinal.values.errors import InvalidInput

_LONGEST_CELL = 2_000_000  # DuckDB's longest line.


def open_delimited(path: Path, name: str, layout: Layout) -> Sheet:
    csv.field_size_limit(_LONGEST_CELL)
    if layout.encoding:
        copy = path.with_name("utf-8")
        with copy.open("w", encoding="utf-8") as file:
            file.writelines(_lines(path, name, layout, layout.encoding))
        path = copy
    delimiter = layout.delimiter or _sniff_delimiter(path, name, layout)
    records = partial(_records, path, name, layout, delimiter)
    # DuckDB would take each of several spaces for a separator.
    return RecordSheet(records, path, name, layout, None if delimiter == " " else delimiter)


def _lines(path: Path, name: str, layout: Layout, encoding: str = "utf-8-sig") -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield from file
    except UnicodeError:
        raise InvalidInput(
            f"{name} is not {layout.encoding or 'UTF-8'} text: name its encoding (such as cp1252 or "
            f"utf-16) with {layout.flag('encoding')}, or its format with {layout.flag('input-format')}"
        ) from None


def _records(path: Path, name: str, layout: Layout, delimiter: str) -> Iterator[Record]:
    skipped = layout.skip_lines or 0
    lines = islice(_lines(path, name, layout), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield from filled([(line, cells)])
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(
            f"line {line} of {name} has a quote that is not closed at the end of its cell ({error}): "
            f"correct it, or name the separator with {layout.flag('delimiter')}"
        ) from None


def _sniff_delimiter(path: Path, name: str, layout: Layout) -> str:
    """Take DuckDB's guess at the separator alone: its other guesses pass over rows without a word."""
    start = layout.skip_lines or 0
    head = [line.rstrip("\r\n") for line in islice(_lines(path, name, layout), start, start + HEAD_RECORDS)]
    sample = path.with_name("sample")
    sample.write_text("\n".join(head), encoding="utf-8")
    sniffer = """sniff_csv($path, quote = '"', escape = '"', comment = '', all_varchar = true,
                           ignore_errors = true, strict_mode = false, null_padding = true)"""
    try:
        [[guess]] = Database(path.parent, name).fetch("SELECT Delimiter", Source(sniffer, sample))
    except Unreadable:
        guess = ","
    # It favors the most columns, so it would cut at decimal commas.
    unquoted = re.sub(r'"[^"]*"', "", "\n".join(head)).split("\n")
    return max(["\t", ";", str(guess), ","], key=lambda mark: sum(mark in line for line in unquoted))
