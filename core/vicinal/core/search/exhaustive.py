"""Searching under a metric of the user's own. Nothing is known of it, so every row is measured."""

from dataclasses import dataclass

from vicinal.core.machine.kernels import kernel
from vicinal.core.machine.threads import even_spans, in_parallel, spans
from vicinal.core.metrics.own import measure_block, most_queries, most_rows
from vicinal.core.search.found import Found, stacked
from vicinal.core.search.layout import Members
from vicinal.core.search.nearest import Nearest, found_by, new_nearest, offer, settle
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array


@dataclass(frozen=True, eq=False)
class Exhaustive:
    """`values` are the rows by slot."""

    values: Array
    scaling: Array
    members: Members
    metric: Metric

    def search(self, queries: Array, k: int, radius: float, job: Job) -> Found:
        slots, columns = self.values.shape

        def search_some(some: slice) -> Found:
            asked = queries[some]
            nearest = new_nearest(len(asked), k, radius, self.members)
            for block in spans(slots, most_rows(len(asked), columns)):
                job.check()
                table = measure_block(self.metric, asked, self.values[block], self.scaling)
                _collect(nearest, table, block.start, block.stop == slots)
            return found_by(nearest)

        batches = even_spans(len(queries), most_queries(columns))
        return stacked(in_parallel(search_some, batches, job), batches)


@kernel
def _collect(nearest: Nearest, table: Array, first_slot: int, is_last: bool) -> None:
    for query in range(len(table)):
        for place in range(table.shape[1]):
            if table[query, place] <= nearest.worst[query]:
                offer(nearest, query, table[query, place], first_slot + place)
        if is_last:
            settle(nearest, query)
