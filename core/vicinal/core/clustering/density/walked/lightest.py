"""The spanning tree, from each row's lightest edge out of its group."""

import math

import numpy as np

from vicinal.core.clustering.density.boruvka import UNKNOWN, Frontier, grow_tree
from vicinal.core.clustering.density.walked.folds import (
    Fold,
    fold_leaf,
    fold_rows,
    keep_nearest,
    lightest_edge,
)
from vicinal.core.clustering.density.walked.walk import (
    DONE,
    MIXED,
    PAUSE_NANOSECONDS,
    Party,
    Walk,
    each_leaf,
)
from vicinal.core.clustering.merges import Edges
from vicinal.core.clustering.points import Points
from vicinal.core.machine.kernels import kernel
from vicinal.core.machine.routines import routine
from vicinal.core.search.tree.building import Tree
from vicinal.values.table import Array

_MOST_KEPT_IN_LANES = 64  # Each insertion takes k steps, so past this a search is quicker.
_REMEMBERED_GROUPS = 64


def spanning_tree(points: Points, walk: Walk, min_samples: int) -> Edges:
    with points.job.stage(0, 0.3):
        cores = _core_distances(points, walk, min_samples)
    address, node_groups = (
        routine(lightest_edge, points.paths.cpu),
        np.empty(walk.tree.children[-1] + 1, np.int64),
    )

    def explore(frontier: Frontier) -> None:
        _find_shared_groups(walk.tree, frontier.groups, node_groups)
        fold = Fold(address, 1, cores, frontier.groups, node_groups)

        def visit(party: Party, start: int, stop: int) -> int:
            memory = np.full(_REMEMBERED_GROUPS, UNKNOWN), np.empty(_REMEMBERED_GROUPS)
            return _explore(walk, fold, party, start, stop, frontier, *memory)

        each_leaf(walk, visit, points.job, state_rows=3, report=False)

    with points.job.stage(0.3, 0.95):
        ones, others, heights = grow_tree(cores, explore, points.job)
    positions = walk.order.astype(np.int64)
    return Edges(positions[ones], positions[others], heights)


def _core_distances(points: Points, walk: Walk, k: int) -> Array:
    if k == 1:
        return np.zeros(points.count)
    cores = np.full(points.count, np.inf)
    if k <= _MOST_KEPT_IN_LANES:
        fold_rows(walk, Fold(routine(keep_nearest, points.paths.cpu), k), math.inf, cores, points.job, k)
    else:
        for block, found in points.neighbors(points.among(walk.order), k):
            cores[block] = found.distances[:, -1]
    return cores


@kernel
def _find_shared_groups(tree: Tree, groups: Array, node_groups: Array) -> None:
    leaves = len(tree.starts) - 1
    for node in range(len(node_groups)):
        if node < leaves:
            below = groups[tree.starts[node] : tree.starts[node + 1]]
        else:
            below = node_groups[tree.children[node - leaves] : tree.children[node - leaves + 1]]
        differences = 0
        for group in below:
            differences |= group ^ below[0]
        node_groups[node] = MIXED if differences else below[0]


@kernel
def _explore(
    walk: Walk,
    fold: Fold,
    party: Party,
    start: int,
    stop: int,
    frontier: Frontier,
    known_groups: Array,
    known_bounds: Array,
) -> int:
    """The edges found here tighten the bounds of some groups, but for this call alone.

    Shared among threads, bounds would make the choice among equal edges depend on timing.
    """
    groups, targets, heights, bounds = frontier
    spent = 0.0
    for leaf in range(start, stop):
        first, count, is_asking = (
            walk.tree.starts[leaf],
            walk.tree.starts[leaf + 1] - walk.tree.starts[leaf],
            False,
        )
        for lane in range(count):
            group, floor = groups[first + lane], heights[first + lane]
            place = group & (_REMEMBERED_GROUPS - 1)
            bound = known_bounds[place] if known_groups[place] == group else bounds[group]
            bound = bound if targets[first + lane] == UNKNOWN and floor < bound else DONE
            party.limits[lane], party.groups[lane], is_asking = bound, group, is_asking | (bound != DONE)
            party.state[0, lane], party.state[1, lane], party.state[2, lane] = floor, bound, UNKNOWN
        if not is_asking:
            continue
        spent += fold_leaf(walk, fold, party, leaf)
        for lane in range(count):
            height, group = party.state[1, lane], party.groups[lane]
            if height != DONE:
                heights[first + lane], targets[first + lane] = height, int(party.state[2, lane])
                place = group & (_REMEMBERED_GROUPS - 1)
                if known_groups[place] != group or height < known_bounds[place]:
                    known_groups[place], known_bounds[place] = group, height
        if spent > PAUSE_NANOSECONDS:
            return leaf + 1
    return stop
