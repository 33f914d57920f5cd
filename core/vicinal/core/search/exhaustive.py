"""Searching by measuring every row: for a few rows, or under a user's metric, of which nothing is known."""

from dataclasses import dataclass

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import kernel
from vicinal.core.machine.threads import even_spans, in_parallel, spans
from vicinal.core.metrics.own import most_queries, most_rows
from vicinal.core.metrics.pairwise import measure_table
from vicinal.core.search.found import Found, stacked
from vicinal.core.search.layout import Members
from vicinal.core.search.masks import EVERY_ROW
from vicinal.core.search.merging import merged
from vicinal.core.search.nearest import Nearest, found_by, new_nearest, offer, settle
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

_OFFERED_AT_ONCE = 64
_PAIRS_AT_ONCE = 2**15
_CELLS_WORTH_A_THREAD = 2**21


@dataclass(frozen=True, eq=False)
class Exhaustive:
    """It searches the rows of `values` that `slots` names. `members` gives the positions of each in turn."""

    values: Array
    slots: Array
    scaling: Array
    members: Members
    metric: Metric
    cpu: Cpu

    def search(self, queries: Array, k: int, radius: float, job: Job) -> Found:
        count, columns = len(self.slots), self.values.shape[1]
        size = most_queries(columns)
        is_worth_threads = len(queries) * count * columns > _CELLS_WORTH_A_THREAD
        if is_worth_threads and len(queries) <= min(size, count // k // 16) and self.metric.function is None:
            shares = even_spans(count, count)
            return merged(
                in_parallel(lambda some: self._search(queries, some, k, radius, job), shares, job), k
            )
        batches = (even_spans if is_worth_threads or self.metric.function else spans)(len(queries), size)
        found = in_parallel(
            lambda some: self._search(queries[some], slice(0, count), k, radius, job), batches, job
        )
        return stacked(found, batches)

    def _search(self, queries: Array, share: slice, k: int, radius: float, job: Job) -> Found:
        nearest = new_nearest(len(queries), k, radius, self.members, EVERY_ROW, self.cpu)
        offered, offsets = np.empty(_OFFERED_AT_ONCE), np.empty(_OFFERED_AT_ONCE, np.int32)
        slots = self.slots[share]
        size = most_rows(*queries.shape) if self.metric.function else _PAIRS_AT_ONCE // len(queries)
        for block in spans(len(slots), size):
            table = np.empty((len(queries), block.stop - block.start))
            measure_table(self.metric, queries, self.values, table, self.cpu, job, self.scaling, slots[block])
            _collect(nearest, table, share.start + block.start, block.stop == len(slots), offered, offsets)
        return found_by(nearest)


@kernel
def _collect(
    nearest: Nearest, table: Array, first_slot: int, is_last: bool, offered: Array, offsets: Array
) -> None:
    for query in range(len(table)):
        count = 0
        for place in range(table.shape[1]):
            offered[count], offsets[count] = table[query, place], place
            count += table[query, place] <= nearest.worst[query]
            if count == len(offered) or (count and place + 1 == table.shape[1]):
                offer(nearest, query, offered, first_slot, offsets[:count])
                count = 0
        if is_last:
            settle(nearest, query)
