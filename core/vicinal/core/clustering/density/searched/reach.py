"""DBSCAN from a short list of each row's neighbors.

A row whose list is full is *crowded*. Every link with an end that is not crowded is in that end's list,
so only links between crowded rows of different groups remain to be looked for.
"""

import numpy as np

from vicinal.core.clustering.density.boruvka import UNKNOWN
from vicinal.core.clustering.density.searched.outside import Outside
from vicinal.core.clustering.forest import flatten, unite_pairs
from vicinal.core.clustering.numbering import by_first_appearance
from vicinal.core.clustering.points import Points
from vicinal.values.clustering import NOISE
from vicinal.values.table import Array

_LISTED = 16
_SAMPLED_SHARES = (64, 8)
_PROBES = 128
_LEAST_SAMPLE = 256


def dense_groups(points: Points, radius: float, min_samples: int) -> tuple[Array, Array]:
    """Each row's label, and whether it is core."""
    with points.job.stage(0, 0.7):
        counts, lists, is_crowded = _list_neighbors(points, radius, min_samples)
    is_core, parents = counts >= min_samples, np.arange(points.count)
    for neighbors in lists.T:
        rows = np.flatnonzero(is_core & is_core[neighbors])
        unite_pairs(parents, rows, neighbors[rows].astype(np.int64))
    with points.job.stage(0.7, 0.9):
        _link_crowded(points, radius, np.flatnonzero(is_crowded & is_core), parents)
    labels, first_roots = by_first_appearance(np.where(is_core, parents, NOISE))
    if len(first_roots):
        offers = np.where(is_core, labels, points.count)
        least = offers[lists].min(axis=1)
        unlisted = np.flatnonzero(is_crowded & ~is_core)
        with points.job.stage(0.9, 1):
            least[unlisted] = _least_within(points, unlisted, radius, min_samples, offers)
        labels = np.where(least < points.count, least, NOISE)
    return labels, is_core


def _list_neighbors(points: Points, radius: float, min_samples: int) -> tuple[Array, Array, Array]:
    """How many neighbors were found, some of them (padded with the row itself), and which rows have more.

    Any neighbors will do, so where rows are dense, most are listed from a sample.
    """
    every, k = np.arange(points.count), min(max(_LISTED, min_samples), points.count)
    counts, lists = (
        np.zeros(points.count, np.int64),
        np.repeat(every.astype(np.int32), _LISTED).reshape(-1, _LISTED),
    )

    def list_from(among: Points, rows: Array, asking: Array, k: int) -> Array:
        """Returns those that found fewer than k."""
        for block, found in among.neighbors(points.among(asking), k, radius):
            ours, some = asking[block], found.trimmed(_LISTED)
            theirs = rows[np.where(some.filled(), some.positions, 0)]
            counts[ours] = found.counts
            lists[ours, : theirs.shape[1]] = np.where(some.filled(), theirs, ours[:, np.newaxis])
        return np.asarray(asking[counts[asking] < k])

    shuffled, unsure, enough = np.random.default_rng(0).permutation(every), every, max(min_samples, 4)
    for share in _SAMPLED_SHARES:
        rows = np.sort(shuffled[: points.count // share])
        if len(rows) >= max(enough, _LEAST_SAMPLE) and len(unsure):
            sample, probes = points.among(rows), unsure[:: len(unsure) // _PROBES + 1]
            with points.job.stage(0, 1 / share):
                if (
                    sample.search(points.measured(probes), enough, radius).counts == enough
                ).mean() > 2 / share:
                    unsure = list_from(sample, rows, unsure, enough)
    list_from(points, every, unsure, k)
    is_crowded = np.ones(points.count, bool)
    is_crowded[unsure] = counts[unsure] >= _LISTED
    return counts, lists, is_crowded


def _link_crowded(points: Points, radius: float, rows: Array, parents: Array) -> None:
    """A row that finds no other group need not ask again. The groups of those that do merge."""
    is_asking, one_way = np.ones(points.count, bool), True
    flatten(parents)
    while len(rows) and is_asking.any():
        heights, targets = np.full(points.count, np.nextafter(radius, np.inf)), np.full(points.count, UNKNOWN)
        Outside(points, parents, heights, targets, one_way=one_way).find(is_asking, rows)
        is_asking, one_way = targets != UNKNOWN, False
        unite_pairs(parents, np.flatnonzero(is_asking), targets[is_asking])
        flatten(parents)


def _least_within(points: Points, asking: Array, radius: float, k: int, offers: Array) -> Array:
    """The least offer of the rows within the radius, of which there are at most k."""
    least = np.empty(len(asking), np.int64)
    for block, found in points.neighbors(points.among(asking), min(k, points.count), radius):
        least[block] = offers[np.where(found.filled(), found.positions, asking[block, np.newaxis])].min(
            axis=1
        )
    return least
