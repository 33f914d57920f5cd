"""k-medoids: the rows that the others lie nearest to, under any metric."""

import math
from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.centers import require_finite
from vicinal.core.clustering.numbering import by_first_appearance
from vicinal.core.clustering.points import Points
from vicinal.core.clustering.seeding import require_distinct, seeding_bytes, spread_out
from vicinal.core.clustering.swaps import improved
from vicinal.core.machine.threads import spans
from vicinal.values.clustering import Clustering, Method
from vicinal.values.table import Array

_CELLS_PER_BAND = 2**22
_LEAST_RETRIES, _MOST_RETRIES = 1, 8
_CELLS_FOR_RETRIES = 2**21
_SAMPLES = 5
_LEAST_SAMPLE = 4000
_ROWS_PER_MEDOID = 10


class _Choice(NamedTuple):
    medoids: Array
    labels: Array
    cost: float


def kmedoids(points: Points, method: Method) -> Clustering:
    groups, random = method.n_clusters, np.random.default_rng(method.seed or 0)
    assert groups is not None
    require_distinct(points, groups)
    points.reserve("kmedoids", seeding_bytes(groups))
    with points.job.stage(0, 0.4):
        table = _whole_table(points)
    with points.job.stage(0.4 if table is not None else 0, 1):
        if table is None:
            best = _from_samples(points, groups, random)
        else:
            best = _judged(points, _from_table(points, table, groups, random))
    require_finite(np.array(best.cost), "the sum of distances to the medoids")
    labels, order = by_first_appearance(best.labels)
    medoids = best.medoids[order]
    centers = points.values[medoids].astype(np.float64)
    return Clustering(labels, centers=centers, medoids=medoids, cost=best.cost, sampled=table is None)


def _whole_table(points: Points) -> Array | None:
    """None if it would not fit."""
    with points.room_for(size := 8 * points.count**2, "the table of distances") as room:
        return _filled(points, np.empty((points.count, points.count))) if size <= room else None


def _filled(points: Points, table: Array) -> Array:
    """A line has the distances to one row. Only a metric of one's own may differ the other way."""
    for band in spans(points.count, _CELLS_PER_BAND // points.count):
        rows = np.arange(band.start, band.stop)
        if points.metric.function is None:
            points.fill_table(rows, table[band])
        else:
            table[:, band] = points.distances_from(rows).T
        points.job.report(band.stop, points.count)
    return table


def _from_table(points: Points, table: Array, groups: int, random: np.random.Generator) -> Array:
    """Swaps end where no single one helps. To get past that, half the medoids are drawn again."""
    retries = min(max(_CELLS_FOR_RETRIES // table.size, _LEAST_RETRIES), _MOST_RETRIES) if groups > 1 else 0
    best, least = np.empty(0, np.int64), math.inf
    for done in range(1 + retries):
        # In the same order, the first candidates would lead every start to the same end.
        order = _shuffled(points.count, random.permutation(best)[: groups // 2], random)
        with points.job.stage(done / (retries + 2), (done + 1) / (retries + 2)):
            medoids, cost = improved(table, order, groups, points.paths.cpu, points.job)
        if cost <= least:
            best, least = medoids, cost
    return best


def _shuffled(count: int, kept: Array, random: np.random.Generator) -> Array:
    """The rows that are `kept`, and then the others at random."""
    is_free = np.ones(count, bool)
    is_free[kept] = False
    return np.concatenate([kept, random.permutation(np.flatnonzero(is_free))])


def _from_samples(points: Points, groups: int, random: np.random.Generator) -> _Choice:
    """Improve the best medoids so far on each of a few samples, and judge the results on all rows."""
    size = min(max(_LEAST_SAMPLE, _ROWS_PER_MEDOID * groups), points.count)
    what = f"kmedoids with {groups:,} groups, on a sample of {size:,} rows,"
    with points.claiming(8 * size**2, what, "ask for fewer, or use kmeans"):
        table, stages = np.empty((size, size)), np.linspace(0, 1, _SAMPLES + 2)
        with points.job.stage(*stages[:2]):
            best = _judged(points, spread_out(points, groups, 1, random))
        for done in range(1, _SAMPLES + 1):
            sample = _shuffled(points.count, best.medoids, random)[:size]
            with points.job.stage(*stages[done : done + 2]):
                with points.job.stage(0, 0.4):
                    _filled(points.among(sample), table)
                with points.job.stage(0.4, 0.9):
                    medoids, _ = improved(table, np.arange(size), groups, points.paths.cpu, points.job)
                best = min(best, _judged(points, sample[medoids]), key=lambda choice: choice.cost)
        return best


def _judged(points: Points, medoids: Array) -> _Choice:
    """Each row goes to its nearest medoid, and each medoid to itself, even if another is as near."""
    medoids, labels, gaps = np.sort(medoids), np.empty(points.count, np.int64), np.empty(points.count)
    for block, found in points.among(medoids).neighbors(points, 1):
        labels[block], gaps[block] = found.positions[:, 0], found.distances[:, 0]
    labels[medoids] = np.arange(len(medoids))
    with np.errstate(over="ignore"):
        return _Choice(medoids, labels, float(gaps.sum()))
