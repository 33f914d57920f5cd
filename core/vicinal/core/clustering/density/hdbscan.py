"""HDBSCAN: the clusters that last longest as the spanning tree's edges are cut, highest first.

Density is 1 / height. Edges of equal height are cut together, as Campello, Moulavi and Sander define it,
so the groups depend neither on the order of the rows nor on which of several lightest trees was found.
"""

from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.density.spanning import spanning_tree
from vicinal.core.clustering.merges import linkage_matrix
from vicinal.core.clustering.numbering import by_first_appearance
from vicinal.core.clustering.points import Points
from vicinal.core.machine.kernels import kernel
from vicinal.values.clustering import LEAST_DENSE, NOISE, Clustering, Method
from vicinal.values.table import Array

_STILL_IN = -1.0


class _Clusters(NamedTuple):
    """Cluster 0 holds every row, and each other comes after its parent. It ends at its `deaths` density."""

    parents: Array
    births: Array
    deaths: Array
    stabilities: Array


def hdbscan(points: Points, method: Method) -> Clustering:
    size = method.min_cluster_size or LEAST_DENSE
    return stable_groups(linkage_matrix(spanning_tree(points, method.min_samples or size)), size)


def stable_groups(merges: Array, min_cluster_size: int) -> Clustering:
    count = len(merges) + 1
    most = 2 * (count // min_cluster_size) + 1
    clusters = _Clusters(np.zeros(most, np.int64), np.zeros(most), np.zeros(most), np.zeros(most))
    homes, exits = np.zeros(2 * count - 1, np.int64), np.full(2 * count - 1, _STILL_IN)
    made = _condense(merges, min_cluster_size, np.zeros(count - 1, np.int64), homes, exits, clusters)
    chosen = np.full(made, NOISE)
    _choose(clusters, np.zeros(made), chosen)
    groups, exits = chosen[homes[:count]], exits[:count]
    deaths = clusters.deaths[groups]
    probabilities = np.divide(exits, deaths, out=np.ones(count), where=exits < deaths)
    return Clustering(by_first_appearance(groups)[0], probabilities=np.where(groups < 0, 0, probabilities))


@kernel
def _condense(
    merges: Array, least: int, large_parts: Array, homes: Array, exits: Array, clusters: _Clusters
) -> int:
    """Find the cluster that each row or merge was last in, and the density at which it left.

    `large_parts` counts the parts of at least `least` rows that a merge's height cuts it into. Two or more
    are new clusters, and a lone one carries the cluster on. Returns the number of clusters.
    """
    count, made = len(merges) + 1, 1
    for step in range(len(merges)):
        for side in range(2):
            below = int(merges[step, side]) - count
            if below >= 0:
                is_tied = merges[below, 2] == merges[step, 2]
                large_parts[step] += large_parts[below] if is_tied else int(merges[below, 3] >= least)
    for step in range(len(merges) - 1, -1, -1):
        home, density = homes[count + step], 1 / merges[step, 2]
        for side in range(2):
            part = int(merges[step, side])
            homes[part], exits[part] = home, exits[count + step]
            size = merges[part - count, 3] if part >= count else 1.0
            if part >= count and merges[part - count, 2] == merges[step, 2]:
                large_parts[part - count] = large_parts[step]
            elif exits[part] == _STILL_IN and (size < least or large_parts[step] > 1):
                clusters.deaths[home] = density
                if density > clusters.births[home]:  # Both can be infinite.
                    clusters.stabilities[home] += size * (density - clusters.births[home])
                if size < least:
                    exits[part] = density
                else:
                    homes[part], clusters.parents[made], clusters.births[made] = made, home, density
                    made += 1
    return made


@kernel
def _choose(clusters: _Clusters, best_within: Array, chosen: Array) -> None:
    """Give each cluster the highest above it, if any, that is as stable as the best choice within it."""
    for cluster in range(len(chosen) - 1, 0, -1):
        if clusters.stabilities[cluster] >= best_within[cluster]:
            chosen[cluster], best_within[cluster] = cluster, clusters.stabilities[cluster]
        best_within[clusters.parents[cluster]] += best_within[cluster]
    for cluster in range(1, len(chosen)):
        if chosen[clusters.parents[cluster]] != NOISE:
            chosen[cluster] = chosen[clusters.parents[cluster]]
