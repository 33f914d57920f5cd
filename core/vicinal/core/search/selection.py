"""Searching the eligible rows of an index, in the cheapest of three ways.

Where most rows are eligible, the index is searched under the mask. Where few are, they are gathered:
a few queries measure them all, and many get an index of those rows alone.
"""

import math
from functools import cached_property

import numpy as np

from vicinal.core.metrics.haversine import go_by_chords, haversine
from vicinal.core.metrics.measuring import ruler_for
from vicinal.core.search.found import Found, stacked
from vicinal.core.search.globe import search_globe
from vicinal.core.search.index import Index
from vicinal.core.search.masks import Mask
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

# Rough nanoseconds, on one thread. They only choose a way, and every way gives the same answer.
_GATHERING_A_CELL, _COLLECTING_A_PAIR = 0.5, 1.0
_INDEXING, _INDEXING_A_ROW, _INDEXING_A_CELL = 1e6, 100, 2.0
_PLACES_WORTH_A_TREE = 500


class Selection:
    def __init__(self, index: Index, mask: Mask) -> None:
        self._index, self._mask = index, mask
        self._is_whole = mask.eligible == index.count
        self._own_index: Index | None = None

    def search(self, queries: Array, metric: Metric, k: int, radius: float, job: Job) -> Found:
        if metric.name != "cosine" or np.count_nonzero(has_direction := queries.any(axis=1)) == len(queries):
            return self._search(queries, metric, k, radius, job)
        # A query of zeros is equally far from every row. No bound rejects a tie, but the first rows win it.
        usual, zeros = np.flatnonzero(has_direction), np.flatnonzero(~has_direction)
        found = [self._index.measurer(self._mask.positions(k), metric).search(queries[zeros], k, radius, job)]
        if len(usual):
            found.append(self._search(queries[usual], metric, k, radius, job))
        return stacked(found, [zeros, usual][: len(found)])

    def _search(self, queries: Array, metric: Metric, k: int, radius: float, job: Job) -> Found:
        index, (count, columns), eligible = self._index, queries.shape, self._mask.eligible
        if metric.function is not None:
            return self._search_under_own(queries, metric, k, radius, job)
        if self._is_whole and not index.is_loose:
            return index.searcher(metric, job).search(queries, k, radius, job)
        pair = ruler_for(metric, index.cpu).cost * columns + _COLLECTING_A_PAIR
        measuring = eligible * (_GATHERING_A_CELL * columns + count * pair)
        indexing = _INDEXING + eligible * (_INDEXING_A_ROW + _INDEXING_A_CELL * columns)
        if index.bytes_to_index(eligible) > job.loan.room():
            indexing = math.inf
        apart = _INDEXING / 10 if self._own_index else indexing
        if not index.is_loose:
            searcher, share = index.searcher(metric, job), eligible / index.count
            apart += searcher.cost(count, k, 1, share)
            if searcher.cost(count, k, share) <= min(measuring, apart):
                return searcher.search(queries, k, radius, job, self._mask.words)
        if measuring <= apart:
            return index.measurer(self._positions, metric).search(queries, k, radius, job)
        self._own_index = self._own_index or index.among(self._positions, metric, job)
        found = self._own_index.searcher(metric, job).search(queries, k, radius, job)
        return found._replace(positions=self._positions.take(found.positions, mode="clip"))

    def _search_under_own(self, queries: Array, metric: Metric, k: int, radius: float, job: Job) -> Found:
        def measuring_all(queries: Array, k: int, radius: float) -> Found:
            measurer = self._index.measurer(None if self._is_whole else self._positions, metric)
            return measurer.search(queries, k, radius, job)

        is_worth_a_tree = metric.function is haversine and self._mask.eligible >= _PLACES_WORTH_A_TREE
        if not (is_worth_a_tree and go_by_chords(queries) and (globe := self._index.on_globe(job))):
            return measuring_all(queries, k, radius)
        in_space = Selection(globe, self._mask)

        def by_chord(points: Array, k: int, radius: float) -> Found:
            return in_space.search(points, Metric(), min(k, self._mask.eligible), radius, job)

        return search_globe(by_chord, measuring_all, queries, k, radius)

    def fill_table(self, queries: Array, metric: Metric, table: Array, job: Job, offset: int) -> bool:
        positions = None if self._is_whole else self._positions
        return self._index.fill_table(queries, positions, metric, table, job, offset)

    @cached_property
    def _positions(self) -> Array:
        return self._mask.positions()
