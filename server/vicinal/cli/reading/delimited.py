"""CSV, TSV and their like."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from vicinal.cli.reading.csv_file import LONGEST_LINE
from vicinal.cli.reading.header import Record
from vicinal.cli.reading.layout import Layout
from vicinal.cli.reading.records import HEAD_RECORDS, RecordSheet, filled
from vicinal.cli.reading.sheet import Sheet
from vicinal.values.errors import InvalidInput


def open_delimited(path: Path, name: str, layout: Layout) -> Sheet:
    csv.field_size_limit(LONGEST_LINE)
    if layout.encoding:
        copy = path.with_name("utf-8")
        with copy.open("w", encoding="utf-8") as file:
            file.writelines(_lines(path, name, layout, layout.encoding))
        path = copy
    delimiter = layout.delimiter or _likely_delimiter(path, name, layout)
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


def _likely_delimiter(path: Path, name: str, layout: Layout) -> str:
    """The one that most lines have. A comma loses a tie, since it may be a decimal mark."""
    start = layout.skip_lines or 0
    head = "\n".join(
        line.rstrip("\r\n") for line in islice(_lines(path, name, layout), start, start + HEAD_RECORDS)
    )
    unquoted = re.sub(r'"[^"]*"', "", head).split("\n")
    return max("\t;|,", key=lambda mark: sum(mark in line for line in unquoted))
