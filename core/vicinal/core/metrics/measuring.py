"""Running a definition over queries and panels of rows."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner
from vicinal.core.machine.lanes import I64, Value, Variable, constant, joined, span, when
from vicinal.core.machine.routines import Doubles, Int, Real, routine
from vicinal.core.metrics.definitions import DEFINITIONS, Pairs
from vicinal.core.rows.panels import LANES, padded
from vicinal.values.errors import InvalidInput
from vicinal.values.metric import Metric
from vicinal.values.table import Array


class Ruler(NamedTuple):
    """A metric as kernels take it. `cost` is roughly the nanoseconds for one feature of one pair."""

    address: int
    p: float
    cost: float


@lru_cache
def ruler_for(metric: Metric, cpu: Cpu) -> Ruler:
    address = routine(measure_panels, cpu, Metric(metric.name))
    return Ruler(address, metric.p or 0.0, 0.1 if metric.p is None else 8.0)


def too_large(query: int, row: int) -> InvalidInput:
    return InvalidInput(
        f"the distance from query {query} to row {row} is too large for float64: scale the values down"
    )


@inner
def measure(ruler: Ruler, query: Array, panels: Array, rows: int, distances: Array) -> None:
    """The distances from one query to the first `rows` rows in the panels."""
    call(ruler.address, (query, 1, len(query), panels, rows, ruler.p, distances, 0))


def measure_panels(
    cpu: Cpu,
    metric: Metric,
    queries: Doubles,
    count: Int,
    columns: Int,
    panels: Doubles,
    rows: Int,
    p: Real,
    table: Doubles,
    stride: Int,
) -> Value:
    """Fill `count` × `rows` cells of a table. Returns whether any is infinite."""
    overflowed = Variable(constant(0, I64))

    def measure_queries(first: Value, height: int) -> None:
        def feature(row: Value | int, column: Value) -> tuple[Value, Value]:
            asked = [queries[(first + query) * columns + column].spread(LANES) for query in range(height)]
            stored = (panels + (row * padded(columns) + column * LANES)).load(LANES)
            return joined(asked), joined([stored] * height)

        # Where a definition has no use for these, the compiler drops them.
        squares = Pairs(partial(feature, 0), columns, height * LANES, p).query_squares()
        for row in span(0, rows, LANES):
            pairs = Pairs(partial(feature, row), columns, height * LANES, p, squares)
            distances = DEFINITIONS[metric.name](pairs)
            overflowed.value |= distances.equals(math.inf).mask()
            for query, part in enumerate(distances.parts(height)):
                cells = table + ((first + query) * stride + row)
                with when(rows - row >= LANES):
                    cells.store(part)
                with when(rows - row < LANES):
                    cells.store(part, rows - row)

    # Each sum waits on its last addition, so several queries go at once if there are registers for them.
    height = 4 if cpu.wide and metric.name != "minkowski" else 1
    grouped = count & -height
    for first in span(0, grouped, height):
        measure_queries(first, height)
    if height > 1:
        for first in span(grouped, count):
            measure_queries(first, 1)
    return overflowed.value
