"""The command line's loading of a large file, against the reader that it stands on."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np

from benchmarks.harness import Case, Figure, Side, Target, alternate, require
from vicinal.cli.reading.columns import Roles, choose_for_fit
from vicinal.cli.reading.files import open_sheet
from vicinal.cli.reading.layout import Layout
from vicinal.cli.reading.rows import read_rows
from vicinal.values.table import Array

ROWS, COLUMNS = 1_650_000, 32


def csv() -> Iterator[Figure]:
    with TemporaryDirectory() as folder, duckdb.connect() as reader:
        path = Path(folder, "rows.csv")
        cells = ", ".join(f"hash(range, {column}) / 2**64 AS c{column}" for column in range(COLUMNS))
        reader.sql(f"SELECT {cells} FROM range({ROWS})").write_csv(str(path))

        def load() -> Array:
            with open_sheet(str(path), Layout()) as sheet:
                return read_rows(sheet, choose_for_fit(sheet, Roles()), Roles()).table.values

        def bare() -> dict[str, Any]:
            return reader.execute("SELECT * FROM read_csv(?)", [str(path)]).fetchnumpy()

        ours, peer = alternate(Side("Vicinal", load), Side("DuckDB, to NumPy columns", bare))
        require(np.array_equal(ours.answer.T, list(peer.answer.values())), "the cells are not DuckDB's")
        work = f"a CSV file of {path.stat().st_size / 1e9:.1f} GB, {ROWS:,} × {COLUMNS}"
    yield Figure(work, ours.seconds, peer.side.name, peer.seconds, Target("within", 1.5))


CASES = [Case("files/csv", csv)]
