"""DBSCAN, with scikit-learn's labels: groups go by their first core row, and a border row joins the first."""

from dataclasses import replace

import numpy as np

from vicinal.core.clustering.density.copies import thinned
from vicinal.core.clustering.density.globe import on_globe
from vicinal.core.clustering.density.searched import reach as searched
from vicinal.core.clustering.density.walked import reach as walked
from vicinal.core.clustering.density.walked.choice import quick_walk
from vicinal.core.clustering.points import Points
from vicinal.core.metrics.haversine import longest_chord
from vicinal.values.clustering import LEAST_DENSE, Clustering, Method


def dbscan(points: Points, method: Method) -> Clustering:
    assert method.radius is not None
    if globe := on_globe(points):
        return dbscan(globe, replace(method, radius=longest_chord(method.radius)))
    min_samples = min(method.min_samples or LEAST_DENSE, points.count + 1)
    thin = thinned(points, min_samples)
    kept = points if thin is None else points.among(thin.kept)
    if walk := quick_walk(kept):
        labels, core = walked.dense_groups(kept, walk, method.radius, min_samples)
    else:
        labels, core = searched.dense_groups(kept.without_tree(), method.radius, min_samples)
    rows = np.s_[:] if thin is None else thin.stand_ins
    return Clustering(labels[rows], core=core[rows])
