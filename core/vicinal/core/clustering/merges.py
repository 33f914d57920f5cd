"""From a spanning tree's edges to SciPy's linkage matrix, and from that to groups."""

from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.forest import join_roots, root_of
from vicinal.core.clustering.numbering import by_first_appearance
from vicinal.core.machine.kernels import kernel
from vicinal.values.clustering import Clustering, Method
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array


class Edges(NamedTuple):
    """At each height, the group of one row merges with the group of another. Rows are int64 positions."""

    ones: Array
    others: Array
    heights: Array


def linkage_matrix(edges: Edges) -> Array:
    """Edges of equal height keep their order."""
    order, count = np.argsort(edges.heights, kind="stable"), len(edges.heights) + 1
    ones, others, heights = (each[order] for each in edges)
    if not np.isfinite(heights[-1:]).all():
        raise InvalidInput(
            f"the distance between the groups of rows {ones[-1]} and {others[-1]} is too large for float64: "
            "scale the values down"
        )
    merges = np.empty((count - 1, 4))
    merges[:, 2] = heights
    _name_merged(ones, others, np.arange(count), np.arange(count), np.ones(count, np.int64), merges)
    return merges


def cut(merges: Array, method: Method) -> Clustering:
    """The groups at the method's `n_clusters` or `height`."""
    count = len(merges) + 1
    made = count - method.n_clusters if method.n_clusters else int((merges[:, 2] <= method.height).sum())
    tops = np.arange(count + made)
    _hand_down(merges[:made], tops)
    return Clustering(by_first_appearance(tops[:count])[0], merges=merges)


@kernel
def _name_merged(
    ones: Array, others: Array, parents: Array, names: Array, sizes: Array, merges: Array
) -> None:
    for step in range(len(merges)):
        one, other = root_of(parents, ones[step]), root_of(parents, others[step])
        size = sizes[one] + sizes[other]
        merges[step, 0], merges[step, 1] = min(names[one], names[other]), max(names[one], names[other])
        root = join_roots(parents, one, other)
        merges[step, 3], sizes[root], names[root] = size, size, len(parents) + step


@kernel
def _hand_down(merges: Array, tops: Array) -> None:
    count = len(tops) - len(merges)
    for step in range(len(merges) - 1, -1, -1):
        tops[int(merges[step, 0])] = tops[int(merges[step, 1])] = tops[count + step]
