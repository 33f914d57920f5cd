"""k-means, by Lloyd's rounds: give each row to its nearest center, and move each center to its rows' mean."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.assigning import ROW_BYTES, Assigner
from vicinal.core.clustering.centers import gaps_to, group_means, require_finite, root_cost, squared_cost
from vicinal.core.clustering.numbering import by_first_appearance
from vicinal.core.clustering.points import Points
from vicinal.core.clustering.seeding import require_distinct, seeding_bytes, spread_out
from vicinal.values.clustering import Clustering, Method
from vicinal.values.table import Array

_MAX_ITERATIONS = 300
_SEEDING_SHARE = 0.3


class _Run(NamedTuple):
    labels: Array
    centers: Array
    gaps: Array


def kmeans(points: Points, method: Method, assigning: type[Assigner] = Assigner) -> Clustering:
    best = min(_runs(points, method, assigning), key=lambda run: root_cost(run.gaps))
    labels, order = by_first_appearance(best.labels)
    return Clustering(labels, centers=best.centers[order], cost=squared_cost(best.gaps))


def _runs(points: Points, method: Method, assigning: type[Assigner]) -> Iterator[_Run]:
    groups, rounds, restarts = (
        method.n_clusters,
        method.max_iterations or _MAX_ITERATIONS,
        method.restarts or 1,
    )
    assert groups is not None
    require_distinct(points, groups)
    points.reserve("kmeans", assigning.CELL_BYTES * points.columns + ROW_BYTES + seeding_bytes(groups))
    if method.init is not None:
        centers = method.init.aligned(points.columns, points.names, "init centers").astype(np.float64)
        require_finite(points.holding(centers).measured(), "an init center, once standardized,")
        yield _lloyd(points, assigning(points), centers, rounds)
        return
    assigner, random = assigning(points), np.random.default_rng(method.seed or 0)
    for start in range(restarts):
        with points.job.stage(start / restarts, (start + _SEEDING_SHARE) / restarts):
            chosen = spread_out(points, groups, 2, random)
        with points.job.stage((start + _SEEDING_SHARE) / restarts, (start + 1) / restarts):
            run = _lloyd(points, assigner, points.values[chosen].astype(np.float64), rounds)
        yield run


def _lloyd(points: Points, assigner: Assigner, centers: Array, rounds: int) -> _Run:
    labels = _assign_leaving_none_empty(points, assigner, centers)
    for done in range(rounds):
        points.job.report(done, rounds)
        centers, _ = group_means(points, labels, len(centers))
        before, labels = labels, _assign_leaving_none_empty(points, assigner, centers)
        if np.array_equal(before, labels):
            break
    return _Run(labels, centers, gaps_to(points, centers, labels))


def _assign_leaving_none_empty(points: Points, assigner: Assigner, centers: Array) -> Array:
    """A center that gets no row moves to one of the rows that are farthest from theirs.

    There are enough distinct rows, so the farthest is on no center, and from then on it keeps one.
    """
    while True:
        labels = assigner.nearest(centers)
        if not len(empty := np.flatnonzero(np.bincount(labels, minlength=len(centers)) == 0)):
            return labels
        gaps, rows = np.unique(gaps_to(points, centers, labels), return_index=True)
        farthest = rows[gaps > 0][::-1][: len(empty)]
        centers[empty[: len(farthest)]] = points.values[farthest]
