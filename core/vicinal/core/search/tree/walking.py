"""Searching the tree, nearest box first.

A box's bound is the definition's distance to its nearest point. Each metric here grows with every
single gap, so no row in the box is nearer; the triangle inequality is not needed.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner, kernel, plain_or_inner, prefetch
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
from vicinal.core.search.found import NO_POSITION, Found, nothing_found
from vicinal.core.search.layout import Members
from vicinal.core.search.masks import EVERY_ROW
from vicinal.core.search.nearest import Nearest, new_nearest, offer, settle
from vicinal.core.search.shortlist import MOST_OFFERED
from vicinal.core.search.tree.building import LEAF_SIZE, Tree
from vicinal.core.search.tree.splitting import split_points
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

# The definitions hold 12 digits, but for subnormal results. So a box can measure a little past its rows.
_MARGIN, _SUBNORMAL = 1 + 2.0**-30, 2.0**-1022
# So does Hamming, but it seldom rejects a box.
_GROW_WITH_EACH_GAP = ("euclidean", "manhattan", "chebyshev", "canberra", "minkowski")
_PAUSE_NANOSECONDS = 2e7
_QUERIES_WORTH_A_THREAD = 32
_QUERIES_PER_TASK = 2**12


@plain_or_inner
def past(limit: Any) -> Any:
    """A box that measures farther than this holds no row within the limit."""
    return limit * _MARGIN + _SUBNORMAL


def can_walk(metric: Metric) -> bool:
    """A tiny p loses the digits that the margin relies on."""
    return metric.name in _GROW_WITH_EACH_GAP and (metric.p or 1) >= 0.01


class _Route(NamedTuple):
    tree: Tree
    rows: Rows
    ruler: Ruler
    measure_boxes: int
    take_nearest: int


class _Scratch(NamedTuple):
    """The nodes from the root down to the present one, their children's bounds, then a leaf's distances."""

    path: Array
    bounds: Array
    panels: Array


class Walker:
    """Searches a tree under one metric."""

    def __init__(self, tree: Tree, rows: Rows, members: Members, metric: Metric, cpu: Cpu) -> None:
        addresses = routine(measure_boxes, cpu, Metric(metric.name)), routine(take_nearest, cpu)
        self._route = _Route(tree, rows, ruler_for(metric, cpu), *addresses)
        self._members, self._cpu = members, cpu

    def cost(self, queries: int, k: int, eligible: float, size: float = 1) -> float:
        """As `Scanner.cost`. A walk passes over the masked rows among those that it needs."""
        rows = self._route.rows
        measured = min((k + LEAF_SIZE) * 1.6**rows.columns / eligible, size * len(rows.octets))
        return queries * measured * (2 + rows.columns * (0.3 + self._route.ruler.cost))

    def search(self, queries: Array, k: int, radius: float, job: Job, eligible: Array = EVERY_ROW) -> Found:
        found, levels = nothing_found(len(queries), k), self._route.tree.levels

        def walk(turns: Array) -> None:
            nearest = new_nearest(1, k, radius, self._members, eligible, self._cpu)
            panels = new_panels(MOST_OFFERED // LANES, queries.shape[1])
            scratch = _Scratch(
                np.empty(levels, np.int64), aligned((levels + 1, MOST_OFFERED), np.float64), panels
            )
            while len(turns := turns[_walk(self._route, queries, turns, radius, nearest, scratch, found) :]):
                job.check()

        if len(queries) < _QUERIES_WORTH_A_THREAD:
            walk(np.arange(len(queries), dtype=np.int32))
        else:
            order, _ = split_points(queries, LANES, job)  # Queries that are close together share the cache.
            in_parallel(walk, [order[some] for some in even_spans(len(queries), _QUERIES_PER_TASK)], job)
        return found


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
    route: _Route,
    queries: Array,
    turns: Array,
    radius: float,
    nearest: Nearest,
    scratch: _Scratch,
    found: Found,
) -> int:
    """Answer the queries that `turns` names, until it is time to pause. Returns how many it did."""
    box_cost, spent = 50 + 2 * LANES * route.rows.columns * route.ruler.cost, 0.0
    for turn, query in enumerate(turns):
        coming = turns[min(turn + 1, len(turns) - 1)]
        prefetch(queries[coming])
        prefetch(found.distances[coming])
        prefetch(found.positions[coming])
        nearest.counts[0], nearest.worst[0], nearest.last[0] = 0, radius, NO_POSITION
        spent += box_cost * _descend(route, queries[query], nearest, scratch)
        settle(nearest, 0)
        found.counts[query] = nearest.counts[0]
        for place in range(nearest.counts[0]):
            found.distances[query, place] = nearest.distances[0, place]
            found.positions[query, place] = nearest.positions[0, place]
        if spent > _PAUSE_NANOSECONDS:
            return turn + 1
    return len(turns)


@inner
def _descend(route: _Route, point: Array, nearest: Nearest, scratch: _Scratch) -> int:
    """Returns how many nodes and leaves it opened."""
    tree, (path, bounds, panels) = route.tree, scratch
    leaves, depth, child, opened = len(tree.starts) - 1, -1, tree.children[-1], 0
    while True:
        opened += 1
        if child >= leaves:
            depth += 1
            path[depth] = child - leaves
            call(
                route.measure_boxes,
                (point, len(point), tree.boxes[path[depth]], route.ruler.p, bounds[depth]),
            )
        else:
            start, stop = tree.starts[child], tree.starts[child + 1]
            prefetch(nearest.members.positions[start:])
            prefetch(nearest.members.positions[stop - 1 :])
            read_run(route.rows, start, stop, panels)
            measure(route.ruler, point, panels, (stop - start + LANES - 1) & -LANES, bounds[-1])
            offer(nearest, 0, bounds[-1], start, CONSECUTIVE[: stop - start])
        limit, lane = past(nearest.worst[0]), -1
        while lane < 0:
            if depth < 0:
                return opened
            first, last = tree.children[path[depth]], tree.children[path[depth] + 1]
            lane = call(route.take_nearest, (bounds[depth], last - first, limit))
            child, depth = first + lane, depth - (lane < 0)
