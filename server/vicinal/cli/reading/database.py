"""Reading through DuckDB."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import numpy as np

from vicinal.cli.console import progress
from vicinal.cli.reading.numbers import PLAIN, Notation
from vicinal.cli.reading.sheet import SPACES, Cells
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array

_CELLS_TURNED_AT_ONCE = 2**17
_MOST_SPELLED_APART = 1000  # Planning an expression for each column of text takes quadratic time.


class Unreadable(InvalidInput):
    """DuckDB refused a file."""


@dataclass(frozen=True)
class Source:
    """What follows FROM. It calls the file `$path`; no name or text of the user's is ever part of `sql`."""

    sql: str
    path: Path
    parameters: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Field:
    """A column as an SQL expression, and its type."""

    sql: str
    type: str = "VARCHAR"

    @property
    def is_number(self) -> bool:
        return self.type in ("BOOLEAN", "FLOAT", "DOUBLE") or self.type.endswith(("INT", "INTEGER"))

    def as_number(self, notation: Notation) -> str:
        if self.is_number:
            return f"coalesce({self.sql}::{'FLOAT' if self.type == 'FLOAT' else 'DOUBLE'}, 'nan')"
        return notation.sql(f"{self.sql}::VARCHAR")

    def verbatim(self) -> str:
        if self.type in ("FLOAT", "DOUBLE"):
            return f"if(isnan({self.sql}), NULL, {self.sql})"
        is_plain = self.is_number and "HUGE" not in self.type  # NumPy has no 128-bit integers.
        return self.sql if is_plain else f"nullif(trim({self.sql}::VARCHAR, '{SPACES}'), '')"


class Database:
    """DuckDB, kept from the network."""

    def __init__(self, scratch: Path, name: str) -> None:
        self.name, self._scratch = name, scratch

    def fetch(self, selection: str, source: Source) -> list[Array]:
        """The columns of a query. It runs on another thread, so that this one can draw and be stopped."""
        sql, parameters = f"{selection} FROM {source.sql}", {"path": str(source.path), **source.parameters}
        with (
            self._connect() as connection,
            ThreadPoolExecutor(1) as pool,
            progress(f"Reading {self.name}") as report,
        ):
            work = pool.submit(lambda: connection.execute(sql, parameters).fetchnumpy())
            try:
                while wait([work], timeout=0.1).not_done:
                    report(max(connection.query_progress(), 0), 100)
                return [_unmasked(np.asanyarray(column)) for column in work.result().values()]
            except duckdb.OutOfMemoryException:
                raise MemoryError from None
            except duckdb.Error as error:
                cause = (
                    str(error).splitlines()[0].split("Error: ", 1)[-1].replace(str(source.path), self.name)
                )
                raise Unreadable(f"cannot read {self.name}: {cause}") from None
            finally:
                connection.interrupt()

    def cells(
        self, source: Source, numbers: Sequence[Field], verbatim: Sequence[Field], notation: Notation = PLAIN
    ) -> Cells:
        """Fetch fields as `Sheet.read` describes."""
        if len(numbers) > _MOST_SPELLED_APART and not any(field.is_number for field in numbers):
            row = ", ".join(f"{field.sql}::VARCHAR" for field in numbers)
            [flat] = self.fetch(
                f"SELECT unnest(list_transform([{row}], lambda cell: {notation.sql('cell')}))", source
            )
            return flat.reshape(-1, len(numbers)), self.cells(source, [], verbatim)[1] if verbatim else []
        selected = [field.as_number(notation) for field in numbers] + [field.verbatim() for field in verbatim]
        selection = ", ".join(f"{sql} AS out{place}" for place, sql in enumerate(selected))
        columns = self.fetch(f"SELECT {selection}", source)
        table = _side_by_side(columns[: len(numbers)], len(columns[0]))
        return table, [column.astype(object, copy=False) for column in columns[len(numbers) :]]

    def _connect(self) -> duckdb.DuckDBPyConnection:
        """One for each query, since an open one holds on to the memory that reading took."""
        connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_file_cache": False,
                "python_enable_replacements": False,
                "temp_directory": str(self._scratch),
            }
        )
        return connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")


def _unmasked(column: Array) -> Array:
    return np.where(column.mask, np.array(None), column.data) if np.ma.isMaskedArray(column) else column


def _side_by_side(columns: Sequence[Array], rows: int) -> Array:
    """Stack columns, a cache-sized block of rows at a time."""
    if not columns:
        return np.empty((rows, 0))
    table = np.empty((rows, len(columns)), np.result_type(*{column.dtype for column in columns}))
    step = max(_CELLS_TURNED_AT_ONCE // len(columns), 1024)

    def fill(start: int) -> None:
        table[start : start + step] = np.array([column[start : start + step] for column in columns]).T

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill, range(0, rows, step)))
    return table
