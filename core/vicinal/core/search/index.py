"""A segment's rows, laid out for search, and the choice of a path for each metric."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from vicinal.core.machine.cpu import Cpu, chosen_cpu
from vicinal.core.machine.memory import copied
from vicinal.core.metrics.haversine import go_by_chords, in_space
from vicinal.core.metrics.pairwise import IN_ORDER, measure_table
from vicinal.core.rows.panels import Rows, rows_of
from vicinal.core.rows.scaling import UNSCALED, as_measured, scaling_under
from vicinal.core.search.cells import find_cells
from vicinal.core.search.duplicates import group_duplicates
from vicinal.core.search.exhaustive import Exhaustive
from vicinal.core.search.filters.bounds import Filter
from vicinal.core.search.filters.encodings import Encoding
from vicinal.core.search.filters.ladders import filters_for
from vicinal.core.search.frame import Frame, fit_frame
from vicinal.core.search.layout import Members, lay_out
from vicinal.core.search.scanner import Scanner
from vicinal.core.search.tiles import Encoder, encode_all, tiles_bytes
from vicinal.core.search.tree import building
from vicinal.core.search.tree.walking import Walker, can_walk
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

_MOST_SEARCHERS = 16  # Every p is a metric of its own.
_GLOBE_ROW_BYTES = 160
_TINY_ROWS, _TINY_CELLS = range(8, 513), 2**16


@dataclass(frozen=True)
class Paths:
    """What the engine may use. No choice changes an answer, and tests vary them all to show it."""

    cpu: Cpu = field(default_factory=chosen_cpu)
    filters: Callable[[Metric, tuple[int, int], Cpu], tuple[Filter, ...]] = filters_for
    tree_columns: int | None = None
    rows_per_cell: int = 512
    rows_per_segment: int = 2**24

    def suit_tree(self, values: Array, metric: Metric) -> bool:
        widest = building.most_columns(len(values)) if self.tree_columns is None else self.tree_columns
        return values.shape[1] <= widest and can_walk(metric)


def is_tiny(rows: int, columns: int) -> bool:
    """Whether measuring them all takes no longer than starting a search."""
    return rows < _TINY_ROWS.start or (rows in _TINY_ROWS and rows * columns <= _TINY_CELLS)


class Index:
    """The rows never change. What another metric needs is made when that metric is first asked for."""

    def __init__(
        self,
        values: Array,
        scaling: Array,
        metric: Metric,
        paths: Paths,
        job: Job,
        *,
        borrow: bool,
        loose: bool = False,
    ) -> None:
        """With `borrow`, it may keep `values` itself. A `loose` index prepares nothing for search."""
        self.is_loose, self.cpu = loose, paths.cpu
        self.count, self._scaling, self._paths = len(values), scaling, paths
        duplicates = None if loose else group_duplicates(rows_of(values, paths.cpu), job)
        if duplicates is not None:
            values, borrow = copied(values, duplicates[0], job), True
        self._tree: building.Tree | None = None
        self._cell_starts = np.array([0, len(values)])
        order: Array | None = None
        if not loose and paths.suit_tree(values, metric):
            order, self._tree = building.build_tree(as_measured(values, scaling), job)
        elif not loose:
            by = metric if metric.name == "cosine" else Metric()
            order, self._cell_starts = find_cells(values, scaling, by, paths.rows_per_cell, paths.cpu, job)
        # A fit reserves for one copy, which a second would exceed.
        with job.loan.borrowing(values.nbytes * (duplicates is not None and order is not None), "the fit"):
            self._values = values if borrow and order is None else copied(values, order, job)
        self.slots, self._members = lay_out(duplicates, order)

        self._globe: Index | None = None
        self._frames: dict[bool, Frame] = {}
        self._tiles: dict[tuple[Encoding, bool], Array] = {}
        self._searchers: dict[Metric, Scanner | Walker] = {}
        self._preparing: dict[int, threading.Lock] = {}
        if not loose and metric.function is None:
            self.searcher(metric, job)

    @property
    def bytes(self) -> int:
        arrays = [self._values, self.slots, *self._members, *list(self._tiles.values())]
        arrays += [frame.centers for frame in list(self._frames.values())]
        arrays += self._tree[:3] if self._tree else ()
        return sum(array.nbytes for array in arrays) + (self._globe.bytes if self._globe else 0)

    def values_at(self, positions: Array) -> Array:
        """Rows as they were sent."""
        return np.asarray(self._values[self._slots_of(positions)])

    def rows_under(self, metric: Metric) -> Rows:
        return rows_of(self._values, self._paths.cpu, scaling_under(metric, self._scaling))

    def among(self, positions: Array, metric: Metric, job: Job) -> "Index":
        """An index of some of the rows alone."""
        with job.loan.borrowing(self.bytes_to_index(len(positions)), "searching some of the rows"):
            values = copied(self._values, self._slots_of(positions), job)
            index = Index(values, self._scaling, metric, self._paths, job, borrow=True)
            job.loan.hold(index, index.bytes)
        return index

    def on_globe(self, job: Job) -> "Index | None":
        """The same rows as points in space. None unless they are places, and there is room."""
        size, what = self.count * _GLOBE_ROW_BYTES, "the model's first search under haversine"
        if self._globe is not None or self._values.shape[1] != 2 or size > job.loan.room() // 2:
            return self._globe
        with self._lock(), job.loan.borrowing(size, what):
            if self._globe is None and go_by_chords(degrees := as_measured(self._values, self._scaling)):
                points = in_space(degrees[self._slots_of(np.arange(self.count))])
                globe = Index(points, UNSCALED, Metric(), self._paths, job, borrow=True)
                with job.loan.growing(self, globe.bytes, what):
                    self._globe = globe
        return self._globe

    def bytes_to_index(self, rows: int) -> int:
        """The most that `among` takes: two copies of the rows, with their codes or their tree."""
        return rows * (3 * int(self._values[0].nbytes) + 256)

    def fill_table(
        self, queries: Array, positions: Array | None, metric: Metric, table: Array, job: Job, offset: int
    ) -> bool:
        """The distances to the rows at `positions`, or to all."""
        slots = self.slots if positions is None else self._slots_of(positions).astype(np.int32)
        scaling = scaling_under(metric, self._scaling)
        return measure_table(metric, queries, self._values, table, self.cpu, job, scaling, slots, offset)

    def measurer(self, positions: Array | None, metric: Metric) -> Exhaustive:
        """It measures every one of the rows at `positions`, or of all."""
        if positions is None:
            slots, members = np.arange(len(self._values)), self._members
        else:
            slots, members = self._slots_of(positions), Members(positions.astype(np.int32), IN_ORDER)
        scaling = scaling_under(metric, self._scaling)
        return Exhaustive(self._values, slots.astype(np.int32), scaling, members, metric, self.cpu)

    def searcher(self, metric: Metric, job: Job) -> Scanner | Walker:
        """For any metric but a user's own."""
        if (ready := self._searchers.get(metric)) is not None:
            return ready
        with self._lock():
            if metric not in self._searchers:
                if len(self._searchers) == _MOST_SEARCHERS:
                    self._searchers.popitem()
                self._searchers[metric] = self._prepare(metric, job)
            return self._searchers[metric]

    def _lock(self) -> threading.Lock:
        """One for each process, since a fork may find it held."""
        return self._preparing.setdefault(os.getpid(), threading.Lock())

    def _slots_of(self, positions: Array) -> Array:
        return self.slots[positions] if len(self.slots) else positions

    def _prepare(self, metric: Metric, job: Job) -> Scanner | Walker:
        rows, cpu = self.rows_under(metric), self._paths.cpu
        if self._tree is not None and can_walk(metric):
            return Walker(self._tree, rows, self._members, metric, cpu)
        on_sphere = metric.name == "cosine"
        if on_sphere not in self._frames:
            self._frames[on_sphere] = fit_frame(self._values, self._scaling, self._cell_starts, on_sphere)
        filters = self._paths.filters(metric, (len(self._values), rows.columns), cpu)
        tiles_of = partial(self._tiles_of, rows, job)
        return Scanner(rows, self._members, self._frames[on_sphere], metric, filters, tiles_of, cpu, job)

    def _tiles_of(self, rows: Rows, job: Job, encoding: Encoding, encoder: Encoder) -> Array:
        key = encoding, encoder.frame.on_sphere
        if key not in self._tiles:
            with job.loan.growing(self, tiles_bytes(encoder), "the model's first search under this metric"):
                self._tiles[key] = encode_all(encoder, rows, job)
        return self._tiles[key]
