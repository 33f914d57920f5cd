"""The rows to cluster, under one metric."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vicinal.core.machine.room import room_for
from vicinal.core.metrics.measuring import Ruler, ruler_for
from vicinal.core.metrics.pairwise import measure_table
from vicinal.core.rows.panels import Rows, rows_of
from vicinal.core.rows.scaling import as_measured
from vicinal.core.search.blocks import nearest_blocks
from vicinal.core.search.found import Found
from vicinal.core.search.index import Index, Paths, is_tiny
from vicinal.core.search.masks import Mask
from vicinal.core.search.selection import Selection
from vicinal.values.errors import InvalidInput, LimitExceeded
from vicinal.values.job import Job
from vicinal.values.memory import size_text
from vicinal.values.metric import Metric
from vicinal.values.table import Array

_BYTES_WORTH_ASKING = 2**20  # Asking the system what is free takes longer than filling a smaller table.


@dataclass(frozen=True, eq=False)
class Points:
    """Rows are named by position, from 0 to `count`. Queries are float64, as `measured` gives them.

    `values` are the rows as they were sent. Their index is built when a search first needs it.
    """

    values: Array
    scaling: Array
    metric: Metric
    paths: Paths
    job: Job
    names: tuple[str, ...] | None = None

    @property
    def count(self) -> int:
        return len(self.values)

    @property
    def columns(self) -> int:
        return int(self.values.shape[1])

    @property
    def ruler(self) -> Ruler:
        return ruler_for(self.metric, self.paths.cpu)

    @property
    def rows(self) -> Rows:
        return rows_of(self.values, self.paths.cpu, self.scaling)

    def reserve(self, what: str, row_bytes: int) -> None:
        """Claim working memory until the call ends."""
        self.job.loan.reserve(self.count * row_bytes, f"{what} of {self.count:,} × {self.columns:,}")

    def room_for(self, size: int, what: str) -> AbstractContextManager[int]:
        """Gives the bytes that a table may take, and claims `size` if it is no more."""
        if size > min(_BYTES_WORTH_ASKING, room := self.job.loan.room()):
            return room_for(size, what, self.job.loan)
        self.job.loan.reserve(size, what)
        return nullcontext(room)

    @contextmanager
    def claiming(self, size: int, what: str, advice: str) -> Iterator[None]:
        """Like `room_for`, but it refuses a table that does not fit."""
        with self.room_for(size, what) as room:
            if size > room:
                raise LimitExceeded(
                    f"{what} holds a table of {size_text(size)}, and there is memory for {size_text(room)}"
                    f"{self.job.loan.ceiling}: {advice}"
                )
            yield

    def measured(self, some: slice | Array = slice(None)) -> Array:
        """A float64 copy of some rows, as the metric sees them."""
        return as_measured(self.values[some], self.scaling)

    def among(self, positions: Array) -> "Points":
        """Some of the rows, numbered afresh."""
        return self.holding(self.values[positions])

    def holding(self, values: Array) -> "Points":
        """Other rows in the same units, such as centers."""
        return Points(values, self.scaling, self.metric, self.paths, self.job)

    def without_tree(self) -> "Points":
        """The same rows, searched by a scan however few their columns."""
        return replace(self, paths=replace(self.paths, tree_columns=0))

    def search(self, queries: Array, k: int, radius: float = math.inf) -> Found:
        """The k nearest rows within the radius. A distance may be infinite."""
        return self._selection.search(queries, self.metric, min(k, self.count), radius, self.job)

    def neighbors(self, asking: "Points", k: int, radius: float = math.inf) -> Iterator[tuple[slice, Found]]:
        """`search` for each of the rows of `asking`, a block at a time, with reports of progress."""

        def search(some: slice | Array, k: int) -> Found:
            return self.search(asking.measured(some), k, radius)

        start = 0
        for found in nearest_blocks(search, asking.count, k, 8 * self.columns):
            yield slice(start, start := start + len(found.counts)), found
            self.job.report(start, asking.count)

    def measure(self, queries: Array, table: Array, start: int = 0) -> bool:
        """The distances from each query to every row from `start` on. Returns whether all are finite."""
        values = self.values[start:]
        return measure_table(self.metric, queries, values, table, self.paths.cpu, self.job, self.scaling)

    def fill_table(self, positions: Array, table: Array, start: int = 0) -> None:
        """The distances from some rows to every row from `start` on. One that is too large is refused."""
        if not self.measure(self.measured(positions), table, start):
            query, row = np.argwhere(np.isinf(table))[0]
            raise InvalidInput(
                f"the distance from row {positions[query]} to row {start + row} is too large for float64: "
                "scale the values down"
            )

    def distances_from(self, positions: Array, start: int = 0) -> Array:
        self.fill_table(positions, table := np.empty((len(positions), self.count - start)), start)
        return table

    @cached_property
    def _selection(self) -> Selection:
        loose = is_tiny(self.count, self.columns)
        index = Index(self.values, self.scaling, self.metric, self.paths, self.job, borrow=True, loose=loose)
        return Selection(index, Mask.full(self.count))
