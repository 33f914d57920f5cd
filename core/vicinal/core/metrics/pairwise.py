"""Whole tables of distances."""

from itertools import product

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, kernel, prefetch
from vicinal.core.machine.threads import in_parallel, spans
from vicinal.core.metrics.measuring import Ruler, ruler_for
from vicinal.core.metrics.own import fill_own_table
from vicinal.core.rows.panels import LANES, Rows, new_panels, read_run, read_slots, rows_of
from vicinal.core.rows.scaling import UNSCALED
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

IN_ORDER = np.empty(0, np.int32)

_PANEL_CELLS = 2**14  # The rows that are read at once stay in the L2 cache.
_BYTES_AHEAD = 1024  # Of each row that is gathered. The hardware follows on from there.
_QUERY_CELLS = 2**16
_TASK_NANOSECONDS = 4e6


def measure_table(
    metric: Metric,
    queries: Array,
    values: Array,
    table: Array,
    cpu: Cpu,
    job: Job,
    scaling: Array = UNSCALED,
    slots: Array = IN_ORDER,
    offset: int = 0,
) -> bool:
    """`fill_table` under any metric, a user's own included."""
    if metric.function is None:
        rows = rows_of(values, cpu, scaling)
        return fill_table(ruler_for(metric, cpu), queries, rows, slots, table, job, offset)
    part = table[:, offset : offset + (len(slots) or len(values))]
    return fill_own_table(metric, queries, values, scaling, slots, part, job)


def distances_between(ruler: Ruler, queries: Array, rows: Array, cpu: Cpu, job: Job) -> Array:
    """A small table for the engine's own use. It may hold infinities."""
    table = np.empty((len(queries), len(rows)))
    fill_table(ruler, queries, rows_of(rows, cpu), IN_ORDER, table, job)
    return table


def fill_table(
    ruler: Ruler, queries: Array, rows: Rows, slots: Array, table: Array, job: Job, offset: int = 0
) -> bool:
    """Measure float64 queries against the rows that `slots` names, or all `IN_ORDER`.

    The first row's distances go in the table's column `offset`. Returns whether every distance is finite.
    """
    panels = max(1, _PANEL_CELLS // (LANES * rows.columns))
    height = min(len(queries), max(16, min(256, _QUERY_CELLS // rows.columns)))
    row_cost = (height * ruler.cost + 0.3) * rows.columns + height
    width = max(1, int(_TASK_NANOSECONDS / row_cost) // LANES) * LANES

    def fill(task: tuple[slice, slice]) -> bool:
        down, across = task
        scratch = new_panels(panels, rows.columns)
        return _fill(
            ruler, queries[down], rows, slots, across.start, across.stop, scratch, table[down], offset
        )

    tasks = product(spans(len(queries), height), spans(len(slots) or len(rows.octets), width))
    return all(in_parallel(fill, tasks, job))


@kernel
def _fill(
    ruler: Ruler,
    queries: Array,
    rows: Rows,
    slots: Array,
    start: int,
    stop: int,
    panels: Array,
    table: Array,
    offset: int,
) -> bool:
    overflowed = 0
    for first in range(start, stop, len(panels) * LANES):
        last = min(first + len(panels) * LANES, stop)
        if len(slots):
            for row in range(first, last, LANES):
                for coming in slots[row + LANES : row + 2 * LANES]:
                    for line in range(0, min(rows.octets.shape[1], _BYTES_AHEAD), 64):
                        prefetch(rows.octets[coming, line:])
                read_slots(rows, slots[row:last], panels[(row - first) // LANES])
        else:
            read_run(rows, first, last, panels)
        corner, stride = table[0, offset + first :], table.shape[1]
        arguments = (queries, len(queries), rows.columns, panels, last - first, ruler.p, corner, stride)
        overflowed |= call(ruler.address, arguments)
    return not overflowed
