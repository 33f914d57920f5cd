"""The spanning tree, from each row's lightest edge out of its group."""

from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.density.boruvka import UNKNOWN, Frontier, grow_tree
from vicinal.core.clustering.density.searched.outside import Outside
from vicinal.core.clustering.merges import Edges
from vicinal.core.clustering.points import Points
from vicinal.values.table import Array

_LISTED = 16
_WAITING_PER_SETTLED = 8  # While the lists settle this share of the groups, the others can wait.


class _Lists(NamedTuple):
    """The edges to each row's nearest. Its other edges are no lighter than its floor."""

    targets: Array
    heights: Array
    floors: Array


def spanning_tree(points: Points, min_samples: int) -> Edges:
    with points.job.stage(0, 0.5):
        cores, lists = _list_nearest(points, min_samples)

    def explore(frontier: Frontier) -> None:
        _consult(lists, frontier)
        groups, targets, heights, bounds = frontier
        is_asking, sizes = heights < bounds[groups], np.bincount(groups)
        waiting = len(np.unique(groups[is_asking]))
        if waiting <= _WAITING_PER_SETTLED * (np.count_nonzero(sizes) - waiting):
            return
        is_asking &= groups != sizes.argmax()  # The others find their way to the largest group.
        heights[is_asking] = bounds[groups[is_asking]]
        outside = Outside(points, groups, heights, targets, cores if min_samples > 1 else None)
        outside.find(is_asking, np.arange(points.count))

    with points.job.stage(0.5, 1):
        return grow_tree(cores, explore, points.job)


def _list_nearest(points: Points, min_samples: int) -> tuple[Array, _Lists]:
    """The core distances too."""
    listed = min(_LISTED, points.count)
    targets, lengths = np.empty((points.count, listed), np.int32), np.empty((points.count, listed))
    cores = np.empty(points.count)
    for block, found in points.neighbors(points, max(listed, min_samples)):
        targets[block], lengths[block] = found.positions[:, :listed], found.distances[:, :listed]
        cores[block] = found.distances[:, min_samples - 1]
    heights = np.maximum(lengths, cores[:, np.newaxis])
    return cores, _Lists(targets, np.maximum(heights, cores[targets]), heights[:, -1].copy())


def _consult(lists: _Lists, frontier: Frontier) -> None:
    groups, targets, heights, bounds = frontier
    rows = np.flatnonzero((targets == UNKNOWN) & (heights <= lists.floors))
    edges = np.where(groups[lists.targets[rows]] == groups[rows, np.newaxis], np.inf, lists.heights[rows])
    lightest = edges.argmin(axis=1)
    least = edges[np.arange(len(rows)), lightest]
    is_known = (least <= lists.floors[rows]) & (least < np.inf)
    heights[rows] = np.minimum(least, lists.floors[rows])
    targets[rows[is_known]] = lists.targets[rows, lightest][is_known]
    np.minimum.at(bounds, groups[rows[is_known]], least[is_known])
