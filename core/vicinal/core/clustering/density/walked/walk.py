"""Leading a leaf's rows to the leaves within their limits, nearest first.

Each lane has a limit, past which no row is of use to it; one below zero means that the lane is done.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.density.walked.boxes import farthest_limit, lanes_near, measure_gaps, places_of
from vicinal.core.clustering.points import Points
from vicinal.core.machine.kernels import call, inner
from vicinal.core.machine.memory import aligned, copied
from vicinal.core.machine.routines import routine
from vicinal.core.machine.threads import in_parallel, spans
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

_TASKS, _LEAST_LEAVES_PER_TASK, _MOST_LEAVES_PER_TASK = 8, 48, 1024


class Walk(NamedTuple):
    """By slot: each row's position in `order`, its float64 in `rows`, and where the tree has it in `places`.

    The integers are the addresses of routines.
    """

    tree: Tree
    order: Array
    rows: Array
    places: Array
    ruler: Ruler
    measure_gaps: int
    take_nearest: int
    lanes_near: int
    farthest_limit: int


class Party(NamedTuple):
    """The rows that walk, and where they are.

    `panels` has the rows and then their places, and `box` the lowest and highest corner of those.
    At each depth, `path` has a node and `gaps` the distances to the children that are yet to be seen.
    `table` has a row of distances for each row of the leaf at hand.
    """

    panels: Array
    box: Array
    limits: Array
    groups: Array
    path: Array
    gaps: Array
    table: Array
    state: Array


def plant(points: Points) -> Walk:
    rows, cpu, metric = points.measured(), points.paths.cpu, Metric(points.metric.name)
    places = places_of(rows, metric)
    order, tree = build_tree(places, points.job, LANES)
    addresses = (
        routine(measure_gaps, cpu, metric),
        routine(take_nearest, cpu),
        routine(lanes_near, cpu, metric),
        routine(farthest_limit, cpu),
    )
    by_slot = copied(rows, order, points.job)
    places = by_slot if places is rows else copied(places, order, points.job)
    return Walk(tree, order, by_slot, places, points.ruler, *addresses)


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
            panels=new_panels(2, columns),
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

    size = min(max(leaves // _TASKS + 1, _LEAST_LEAVES_PER_TASK), _MOST_LEAVES_PER_TASK)
    in_parallel(run, spans(leaves, size), job)


@inner
def gather(walk: Walk, party: Party, first: int, stop: int) -> None:
    """Make a party of a leaf's rows, whose limits are set. Its box holds those that are not done."""
    for lane in range(stop - first, LANES):
        party.limits[lane] = DONE
    for column in range(walk.rows.shape[1]):
        low, high = np.inf, -np.inf
        for lane in range(LANES):
            slot = min(first + lane, stop - 1)
            party.panels[0, column, lane] = walk.rows[slot, column]
            party.panels[1, column, lane] = value = walk.places[slot, column]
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
    arguments = (party.panels[1], walk.rows.shape[1], box, walk.ruler.p, party.limits, party.groups, group)
    return call(walk.lanes_near, arguments) != 0


@inner
def measure_leaf(walk: Walk, party: Party, first: int, stop: int) -> float:
    """Fill the table. Returns about how many nanoseconds a visit to the leaf takes."""
    rows, columns = walk.rows[first], walk.rows.shape[1]
    call(
        walk.ruler.address,
        (rows, stop - first, columns, party.panels, LANES, walk.ruler.p, party.table, LANES),
    )
    return float(300 + LANES * LANES * columns * walk.ruler.cost)


@inner
def widest_limit(walk: Walk, party: Party) -> float:
    return float(party.limits[call(walk.farthest_limit, (party.limits,))])
