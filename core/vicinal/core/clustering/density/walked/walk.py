"""Leading a leaf's rows to the leaves within their limits, nearest first.

Each lane has a limit, past which no row is of use to it; one below zero means that the lane is done.
Boxes bound distances as in `search.tree.walking`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.points import Points
from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner
from vicinal.core.machine.lanes import (
    I64,
    Value,
    Variable,
    least,
    lowest_lane,
    maximum,
    minimum,
    when,
)
from vicinal.core.machine.memory import aligned, copied
from vicinal.core.machine.routines import Doubles, Int, Longs, Real, routine
from vicinal.core.machine.threads import in_parallel, spans
from vicinal.core.metrics.definitions import DEFINITIONS, Pairs
from vicinal.core.metrics.measuring import Ruler
from vicinal.core.rows.panels import LANES, new_panels
from vicinal.core.search.tree.building import Tree, build_tree
from vicinal.core.search.tree.walking import past, take_nearest
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

DONE = -1.0
MIXED = -1
"""In place of a group: the rows under a node are not known to share one."""
PAUSE_NANOSECONDS = 2e7

_LEAVES_PER_TASK = 1024


class Walk(NamedTuple):
    """By slot: each row's position in `order`, and its float64 in `rows`. The integers are routines."""

    tree: Tree
    order: Array
    rows: Array
    ruler: Ruler
    measure_gaps: int
    take_nearest: int
    lanes_near: int
    farthest_limit: int


class Party(NamedTuple):
    """The rows that walk, and where they are.

    `box` has their lowest and highest corner. At each depth, `path` has a node and `gaps` the distances to
    the children that are yet to be seen. `table` has a row of distances for each row of the leaf at hand.
    """

    panel: Array
    box: Array
    limits: Array
    groups: Array
    path: Array
    gaps: Array
    table: Array
    state: Array


def plant(points: Points) -> Walk:
    rows, cpu, metric = points.measured(), points.paths.cpu, Metric(points.metric.name)
    order, tree = build_tree(rows, points.job, LANES)
    addresses = (
        routine(measure_gaps, cpu, metric),
        routine(take_nearest, cpu),
        routine(lanes_near, cpu, metric),
        routine(farthest_limit, cpu),
    )
    return Walk(tree, order, copied(rows, order, points.job), points.ruler, *addresses)


def each_leaf(
    walk: Walk, visit: Callable[[Party, int, int], int], job: Job, state_rows: int = 2, report: bool = True
) -> None:
    """`visit(party, start, stop)` takes some leaves, and returns where to go on.

    The tasks are the same for any number of threads.
    """
    columns, levels, leaves = walk.rows.shape[1], walk.tree.levels, len(walk.tree.starts) - 1

    def run(some: slice) -> None:
        lanes = aligned((1 + levels + LANES + state_rows, LANES), np.float64)
        lanes.fill(0)
        party = Party(
            panel=new_panels(1, columns)[0],
            box=np.empty((2, columns)),
            limits=lanes[0],
            groups=np.zeros(LANES, np.int64),
            path=np.empty(levels, np.int64),
            gaps=lanes[1 : 1 + levels],
            table=lanes[1 + levels : 1 + levels + LANES],
            state=lanes[1 + levels + LANES :],
        )
        start = some.start
        while (start := visit(party, start, some.stop)) < some.stop:
            job.check()
        if report:
            job.report(some.start, leaves)

    in_parallel(run, spans(leaves, _LEAVES_PER_TASK), job)


@inner
def gather(walk: Walk, party: Party, first: int, stop: int) -> None:
    """Make a party of a leaf's rows, whose limits are set. Its box holds those that are not done."""
    for lane in range(stop - first, LANES):
        party.limits[lane] = DONE
    for column in range(walk.rows.shape[1]):
        low, high = np.inf, -np.inf
        for lane in range(LANES):
            value = walk.rows[min(first + lane, stop - 1), column]
            party.panel[column, lane] = value
            low = min(low, value if party.limits[lane] >= 0 else np.inf)
            high = max(high, value if party.limits[lane] >= 0 else -np.inf)
        party.box[0, column], party.box[1, column] = low, high


@inner
def descend(walk: Walk, party: Party, node: int, depth: int) -> int:
    """Go into a node that is no leaf. Returns its depth."""
    party.path[depth + 1] = place = node - (len(walk.tree.starts) - 1)
    boxes, gaps = walk.tree.boxes[place], party.gaps[depth + 1]
    call(walk.measure_gaps, (party.box, walk.rows.shape[1], boxes, walk.ruler.p, gaps))
    return depth + 1


@inner
def next_node(walk: Walk, party: Party, depth: int, limit: float) -> tuple[int, int]:
    """The nearest child within the limit, here or further up, and its parent's depth: -1 if there is none."""
    while depth >= 0:
        first, stop = walk.tree.children[party.path[depth]], walk.tree.children[party.path[depth] + 1]
        lane = call(walk.take_nearest, (party.gaps[depth], stop - first, past(limit)))
        if lane >= 0:
            return first + lane, depth
        depth -= 1
    return -1, -1


@inner
def is_near(walk: Walk, party: Party, node: int, depth: int, group: int) -> bool:
    """Whether the node's box is within the limit of any lane that is outside the node's `group`."""
    place = party.path[depth]
    box = walk.tree.boxes[place, 0, 0, node - walk.tree.children[place] :]
    arguments = (party.panel, walk.rows.shape[1], box, walk.ruler.p, party.limits, party.groups, group)
    return call(walk.lanes_near, arguments) != 0


@inner
def measure_leaf(walk: Walk, party: Party, first: int, stop: int) -> float:
    """Fill the table. Returns about how many nanoseconds a visit to the leaf takes."""
    rows, columns = walk.rows[first], walk.rows.shape[1]
    call(
        walk.ruler.address,
        (rows, stop - first, columns, party.panel, LANES, walk.ruler.p, party.table, LANES),
    )
    return float(300 + LANES * LANES * columns * walk.ruler.cost)


@inner
def widest_limit(walk: Walk, party: Party) -> float:
    return float(party.limits[call(walk.farthest_limit, (party.limits,))])


def measure_gaps(
    cpu: Cpu, metric: Metric, box: Doubles, columns: Int, boxes: Doubles, p: Real, gaps: Doubles
) -> None:
    """The distance between the nearest points of one box and of each of 16."""

    def feature(column: Value) -> tuple[Value, Value]:
        low, high = ((boxes + (side * columns + column) * LANES).load(LANES) for side in (0, 1))
        ours = _clamped(low, box[column], box[columns + column])
        return ours, _clamped(ours, low, high)

    gaps.store(DEFINITIONS[metric.name](Pairs(feature, columns, LANES, p)))


def lanes_near(
    cpu: Cpu,
    metric: Metric,
    panel: Doubles,
    columns: Int,
    box: Doubles,
    p: Real,
    limits: Doubles,
    groups: Longs,
    group: Int,
) -> Value:
    def feature(column: Value) -> tuple[Value, Value]:
        ours = (panel + column * LANES).load(LANES)
        return ours, _clamped(ours, box[column * LANES], box[(columns + column) * LANES])

    limit = limits.load(LANES)
    near = Variable((groups.load(LANES).differs(group) & (limit >= 0)).mask())
    with when(near.value.differs(0)):
        is_within: Value = DEFINITIONS[metric.name](Pairs(feature, columns, LANES, p)) <= past(limit)
        near.value &= is_within.mask()
    return near.value


def farthest_limit(cpu: Cpu, limits: Doubles) -> Value:
    """Its lane. As bits, floats that are not negative sort as they do, and after those that are."""
    reversed_order = limits.of(I64).load(LANES) ^ -1
    return lowest_lane(reversed_order.equals(least(reversed_order)).mask())


def _clamped(value: Value, low: Value, high: Value) -> Value:
    return minimum(maximum(value, low), high)
