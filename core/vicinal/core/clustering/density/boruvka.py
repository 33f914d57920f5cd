"""Borůvka's rounds: each group takes its lightest edge to another, until one group is left."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.forest import join_roots, root_of
from vicinal.core.clustering.merges import Edges
from vicinal.core.machine.kernels import kernel
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.table import Array

UNKNOWN = -1


class Frontier(NamedTuple):
    """What is known of each row's lightest edge out of its group, which is named by its first row.

    The edge leads to the row's target, at its height. With an `UNKNOWN` target, the height is a floor.
    `bounds` has the lightest known edge of each group, so only rows with a floor below that need a search.
    """

    groups: Array
    targets: Array
    heights: Array
    bounds: Array


def grow_tree(floors: Array, explore: Callable[[Frontier], None], job: Job) -> Edges:
    """`explore` must find out enough to settle the lightest edge of at least one group."""
    count = len(floors)
    frontier = Frontier(np.arange(count), np.full(count, UNKNOWN), floors.copy(), np.full(count, np.inf))
    edges = Edges(np.empty(count - 1, np.int64), np.empty(count - 1, np.int64), np.empty(count - 1))
    made, lightest = 0, np.empty(count, np.int64)
    while made < count - 1:
        job.check()
        explore(frontier)
        if made == (made := _merge(frontier, lightest, edges, made)):
            raise InvalidInput("a distance between the rows is too large for float64: scale the values down")
        job.report(math.log(count / (count - made)), math.log(count))
    # Among ties a cut takes the last edge first. This way it sheds lone rows before it parts large groups.
    return Edges(*(each[::-1] for each in edges))


@kernel
def _merge(frontier: Frontier, lightest: Array, edges: Edges, made: int) -> int:
    """Add the edges that are settled to the first `made`, and return how many there are then.

    Edges that would close a cycle are all equally light, so any one of them may be left out.
    """
    groups, targets, heights, bounds = frontier
    for row in range(len(groups)):
        group, is_known = groups[row], targets[row] != UNKNOWN
        if group == row or heights[row] < bounds[group] or (is_known and heights[row] == bounds[group]):
            lightest[group], bounds[group] = row, heights[row]
        if group != row:
            lightest[row] = UNKNOWN
    for row in lightest:
        if row != UNKNOWN and targets[row] != UNKNOWN:
            one, other = root_of(groups, row), root_of(groups, targets[row])
            if one != other:
                join_roots(groups, one, other)
                edges.ones[made], edges.others[made], edges.heights[made] = row, targets[row], heights[row]
                made += 1
    for row in range(len(groups)):
        groups[row], bounds[row] = groups[groups[row]], np.inf
    for row in range(len(groups)):
        if targets[row] != UNKNOWN:
            if groups[targets[row]] == groups[row]:
                targets[row] = UNKNOWN
            else:
                bounds[groups[row]] = min(bounds[groups[row]], heights[row])
    return made
