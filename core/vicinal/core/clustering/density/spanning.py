"""The minimum spanning tree under mutual reachability, and single linkage.

A row's *core distance* is that to its `min_samples`-th nearest row, itself included. An edge's height is
the largest of its length and its ends' core distances. With one sample, that is just its length.
"""

import numpy as np

from vicinal.core.clustering.density.copies import thinned
from vicinal.core.clustering.density.globe import on_globe
from vicinal.core.clustering.density.searched import lightest as searched
from vicinal.core.clustering.density.walked import lightest as walked
from vicinal.core.clustering.density.walked.choice import quick_walk
from vicinal.core.clustering.merges import Edges, cut, linkage_matrix
from vicinal.core.clustering.points import Points
from vicinal.core.metrics.haversine import kilometers
from vicinal.values.clustering import Clustering, Method


def single_linkage(points: Points, method: Method) -> Clustering:
    return cut(linkage_matrix(spanning_tree(points, 1)), method)


def spanning_tree(points: Points, min_samples: int) -> Edges:
    if globe := on_globe(points):
        ones, others, chords = spanning_tree(globe, min_samples)
        return Edges(ones, others, kilometers(chords))
    thin = thinned(points, max(min_samples, 2))
    if thin is None:
        return _grown(points, min_samples)
    ones, others, heights = _grown(points.among(thin.kept), min_samples)
    # A copy that was set aside joins at the height where its stand-in first does.
    first_heights = np.full(len(thin.kept), np.inf)
    for ends in (ones, others):
        np.minimum.at(first_heights, ends, heights)
    aside = np.delete(np.arange(points.count), thin.kept)
    return Edges(
        np.concatenate([thin.kept[ones], aside]),
        thin.kept[np.concatenate([others, thin.stand_ins[aside]])],
        np.concatenate([heights, first_heights[thin.stand_ins[aside]]]),
    )


def _grown(points: Points, min_samples: int) -> Edges:
    if walk := quick_walk(points, ties_show=min_samples == 1):
        return walked.spanning_tree(points, walk, min_samples)
    return searched.spanning_tree(points.without_tree(), min_samples)
