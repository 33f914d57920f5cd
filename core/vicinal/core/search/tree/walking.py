"""Searching the tree, nearest box first.

A box's bound is the definition's distance to its nearest point. Each metric here grows with every
single gap, so no row in the box is nearer; the triangle inequality is not needed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner, kernel
from vicinal.core.machine.lanes import (
    I32,
    I64,
    Value,
    Variable,
    constant,
    first_lanes,
    lane_numbers,
    least,
    maximum,
    minimum,
    when,
    where,
)
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.routines import Doubles, Int, Real, routine
from vicinal.core.machine.threads import even_spans, in_parallel
from vicinal.core.metrics.definitions import DEFINITIONS, Pairs
from vicinal.core.metrics.measuring import Ruler, measure, ruler_for
from vicinal.core.rows.panels import CONSECUTIVE, LANES, Rows, new_panels, read_run
from vicinal.core.search.found import Found, nothing_found
from vicinal.core.search.layout import Members
from vicinal.core.search.nearest import Nearest, found_by, new_nearest, offer, settle
from vicinal.core.search.shortlist import MOST_OFFERED
from vicinal.core.search.tree.building import Tree
from vicinal.core.search.tree.splitting import split_points
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

# The definitions hold 12 digits, but for subnormal results. So a box can measure a little past its rows.
_MARGIN, _SUBNORMAL = 1 + 2.0**-30, 2.0**-1022
_PAUSE_NANOSECONDS = 2e7
_QUERIES_WORTH_SORTING = 512
_QUERIES_WORTH_A_THREAD = 32
_NEIGHBORS_PER_TASK = 2**16


def can_walk(metric: Metric) -> bool:
    """Cosine does not grow with each gap, Hamming seldom rejects a box, and a tiny p loses its digits."""
    return metric.name not in ("cosine", "hamming") and (metric.p or 1) >= 0.01


class _Route(NamedTuple):
    tree: Tree
    rows: Rows
    ruler: Ruler
    measure_boxes: int
    take_nearest: int


class Walker:
    """Searches a tree under one metric."""

    def __init__(self, tree: Tree, rows: Rows, members: Members, metric: Metric, cpu: Cpu) -> None:
        addresses = routine(measure_boxes, cpu, Metric(metric.name)), routine(take_nearest, cpu)
        self._route = _Route(tree, rows, ruler_for(metric, cpu), *addresses)
        self._members, self._cpu = members, cpu

    def search(self, queries: Array, k: int, radius: float, job: Job) -> Found:
        if len(queries) < _QUERIES_WORTH_A_THREAD:
            return self._walk(queries, k, radius, job)
        tasks: Sequence[slice | Array] = even_spans(len(queries), _NEIGHBORS_PER_TASK // min(k + 8, 256))
        if len(queries) >= _QUERIES_WORTH_SORTING:  # Queries that are close together share the cache.
            order, _ = split_points(queries, LANES, job)
            tasks = [order[some] for some in tasks]
        found = nothing_found(len(queries), k)
        in_parallel(lambda some: found.put(some, self._walk(queries[some], k, radius, job)), tasks, job)
        return found

    def _walk(self, queries: Array, k: int, radius: float, job: Job) -> Found:
        levels, nearest = (
            self._route.tree.levels,
            new_nearest(len(queries), k, radius, self._members, self._cpu),
        )
        path, bounds = np.empty(levels, np.int64), aligned((levels + 1, MOST_OFFERED), np.float64)
        panels, done = new_panels(MOST_OFFERED // LANES, queries.shape[1]), 0
        while (done := _walk(self._route, queries, done, nearest, path, bounds, panels)) < len(queries):
            job.check()
        return found_by(nearest)


def measure_boxes(
    cpu: Cpu, metric: Metric, query: Doubles, columns: Int, boxes: Doubles, p: Real, bounds: Doubles
) -> None:
    def feature(column: Value) -> tuple[Value, Value]:
        value = query[column].spread(LANES)
        low, high = ((boxes + (side * columns + column) * LANES).load(LANES) for side in (0, 1))
        return value, minimum(maximum(value, low), high)

    bounds.store(DEFINITIONS[metric.name](Pairs(feature, columns, LANES, p)))


def take_nearest(cpu: Cpu, distances: Doubles, count: Int, limit: Real) -> Value:
    """Strike out the least of the first `count` lanes and return it, or -1 if all are past the limit."""
    bounds, taken = distances.load(LANES), Variable(constant(-1, I64))
    is_open = first_lanes(LANES, count) & (bounds <= limit)
    with when(is_open.any()):
        # A box's lane goes in its lowest bits, so one minimum finds both. The order hardly suffers.
        keys = (bounds.view(I64) >> 32).to(I32) & -LANES | lane_numbers(LANES)
        lane = least(where(is_open, keys, 2**31 - 1)) & LANES - 1
        distances.store(where(lane_numbers(LANES).equals(lane), math.nan, bounds))
        taken.value = lane.to(I64)
    return taken.value


@kernel
def _walk(
    route: _Route, queries: Array, start: int, nearest: Nearest, path: Array, bounds: Array, panels: Array
) -> int:
    """Answer the queries from `start` on, until it is time to pause. Returns where to go on."""
    tree, columns = route.tree, route.rows.columns
    leaves, spent = len(tree.starts) - 1, 0.0
    for query in range(start, len(queries)):
        depth, child = -1, tree.children[-1]  # The root.
        while True:
            if child >= leaves:
                depth += 1
                path[depth] = child - leaves
                boxes = tree.boxes[child - leaves]
                call(route.measure_boxes, (queries[query], columns, boxes, route.ruler.p, bounds[depth]))
            else:
                _measure_leaf(route, queries[query], child, nearest, query, bounds[-1], panels)
            spent += 50 + 2 * LANES * columns * route.ruler.cost
            limit, lane = nearest.worst[query] * _MARGIN + _SUBNORMAL, -1
            while lane < 0 <= depth:
                first, stop = tree.children[path[depth]], tree.children[path[depth] + 1]
                lane = call(route.take_nearest, (bounds[depth], stop - first, limit))
                child, depth = first + lane, depth - (lane < 0)
            if lane < 0:
                break
        settle(nearest, query)
        if spent > _PAUSE_NANOSECONDS:
            return query + 1
    return len(queries)


@inner
def _measure_leaf(
    route: _Route, point: Array, leaf: int, nearest: Nearest, query: int, distances: Array, panels: Array
) -> None:
    start, stop = route.tree.starts[leaf], route.tree.starts[leaf + 1]
    read_run(route.rows, start, stop, panels)
    measure(route.ruler, point, panels, (stop - start + LANES - 1) & -LANES, distances)
    offer(nearest, query, distances, start, CONSECUTIVE[: stop - start])
