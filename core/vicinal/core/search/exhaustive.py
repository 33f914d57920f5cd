"""Searching under a metric of the user's own. Nothing is known of it, so every row is measured."""

from dataclasses import dataclass

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import kernel
from vicinal.core.machine.threads import even_spans, in_parallel, spans
from vicinal.core.metrics.own import measure_block, most_queries, most_rows
from vicinal.core.search.found import Found, stacked
from vicinal.core.search.layout import Members
from vicinal.core.search.nearest import Nearest, found_by, new_nearest, offer, settle
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

_OFFERED_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Exhaustive:
    """`values` are the rows by slot."""

    values: Array
    scaling: Array
    members: Members
    metric: Metric
    cpu: Cpu

    def search(self, queries: Array, k: int, radius: float, job: Job) -> Found:
        slots, columns = self.values.shape

        def search_some(some: slice) -> Found:
            asked = queries[some]
            nearest = new_nearest(len(asked), k, radius, self.members, self.cpu)
            offered, offsets = np.empty(_OFFERED_AT_ONCE), np.empty(_OFFERED_AT_ONCE, np.int32)
            for block in spans(slots, most_rows(len(asked), columns)):
                job.check()
                table = measure_block(self.metric, asked, self.values[block], self.scaling)
                _collect(nearest, table, block.start, block.stop == slots, offered, offsets)
            return found_by(nearest)

        batches = even_spans(len(queries), most_queries(columns))
        return stacked(in_parallel(search_some, batches, job), batches)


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
