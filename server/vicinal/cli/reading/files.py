"""Opening a file of any format."""

import gzip
import os
import shutil
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from vicinal.cli.reading.layout import FORMATS, Layout
from vicinal.cli.reading.npy import NpySheet
from vicinal.cli.reading.sheet import Sheet
from vicinal.values.errors import InvalidInput

STANDARD_INPUT = "-"


@contextmanager
def open_sheet(file: str, layout: Layout, role: str = "rows") -> Iterator[Sheet]:
    """The table in `file`. Its `role` is "rows" or "queries"."""
    name = "standard input" if file == STANDARD_INPUT else file
    suffix = Path(file.lower().removesuffix(".gz")).suffix
    kind = layout.input_format or next((kind for kind in FORMATS if suffix in FORMATS[kind]), "csv")
    with TemporaryDirectory(prefix="vicinal-") as scratch:
        # Readers get a name of our own, which cannot be taken for a pattern or an address.
        path = Path(scratch, "input")
        try:
            _stage(file, path)
        except (OSError, EOFError, zlib.error) as error:
            raise InvalidInput(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
        match kind:  # Each reader loads a library of its own.
            case "npy":
                yield NpySheet(path, name, role)
            case "parquet":
                from vicinal.cli.reading.typed import open_parquet

                yield open_parquet(path, name)
            case "jsonl":
                from vicinal.cli.reading.typed import open_json

                yield open_json(path, name)
            case "excel":
                from vicinal.cli.reading.workbook import open_workbook

                yield open_workbook(path, name, layout)
            case _:
                from vicinal.cli.reading.delimited import open_delimited

                yield open_delimited(path, name, layout)


@contextmanager
def open_lines(lines: Sequence[str], name: str, layout: Layout) -> Iterator[Sheet]:
    """The table in some comma-separated lines without a header."""
    from vicinal.cli.reading.delimited import open_delimited

    with TemporaryDirectory(prefix="vicinal-") as scratch:
        path = Path(scratch, "input")
        path.write_bytes(os.fsencode("\n".join(lines)))
        yield open_delimited(path, name, replace(layout, delimiter=layout.delimiter or ",", header=False))


def _stage(file: str, path: Path) -> None:
    """Make the file's bytes readable at `path`, as often as needed."""
    if file == STANDARD_INPUT:
        _copy(sys.stdin.buffer, path)
        return
    with Path(file).open("rb") as stream:
        if file.lower().endswith(".gz"):
            _copy(gzip.GzipFile(fileobj=stream), path)
        elif (real := Path(file).resolve()).is_file():
            path.symlink_to(real)
        else:
            _copy(stream, path)


def _copy(stream: BinaryIO | gzip.GzipFile, path: Path) -> None:
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
