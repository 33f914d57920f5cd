"""k-medoids: the rows that the others lie nearest to, under any metric."""

import math
from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.centers import require_finite
from vicinal.core.clustering.numbering import by_first_appearance
from vicinal.core.clustering.points import Points
from vicinal.core.clustering.seeding import require_distinct, seeding_bytes, spread_out
from vicinal.core.clustering.swaps import improved
from vicinal.core.machine.room import room_for
from vicinal.core.machine.threads import spans
from vicinal.values.clustering import Clustering, Method
from vicinal.values.errors import LimitExceeded
from vicinal.values.memory import size_text
from vicinal.values.table import Array

_BAND = 512
_LEAST_RETRIES, _MOST_RETRIES = 1, 30
_CELLS_FOR_RETRIES = 2**27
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
    with room_for(size := 8 * points.count**2, "the table of distances", points.job.loan) as room:
        if size > room:
            return None
        table = np.empty((points.count, points.count))
        for band in spans(points.count, _BAND):
            points.fill_table(np.arange(band.start, band.stop), table[band])
            points.job.report(band.stop, points.count)
        return table


def _from_table(points: Points, table: Array, groups: int, random: np.random.Generator) -> Array:
    """Swaps end where no single one helps. To get past that, half the medoids are drawn again."""
    retries = min(max(_CELLS_FOR_RETRIES // table.size, _LEAST_RETRIES), _MOST_RETRIES) if groups > 1 else 0
    best, least, kept = np.empty(0, np.int64), math.inf, 0
    for done in range(1 + retries):
        with points.job.stage(done / (retries + 2), (done + 1) / (retries + 2)):
            start = spread_out(points, table.__getitem__, groups, 1, random, random.permutation(best)[:kept])
            medoids, cost = improved(table, start, points.job)
        if cost <= least:
            best, least, kept = medoids, cost, groups // 2
    return best


def _from_samples(points: Points, groups: int, random: np.random.Generator) -> _Choice:
    """Improve the best medoids so far on each of a few samples, and judge the results on all rows."""
    size = min(max(_LEAST_SAMPLE, _ROWS_PER_MEDOID * groups), points.count)
    with room_for(needed := 8 * size**2, "a sample's table of distances", points.job.loan) as room:
        if needed > room:
            raise LimitExceeded(
                f"kmedoids with {groups:,} groups holds a table of {size_text(needed)} for a sample "
                f"of {size:,} rows, and there is memory for {size_text(room)}"
                f"{points.job.loan.ceiling}: ask for fewer, or use kmeans"
            )
        table, stages = np.empty((size, size)), np.linspace(0, 1, _SAMPLES + 2)
        with points.job.stage(*stages[:2]):
            best = _judged(points, spread_out(points, points.distances_from, groups, 1, random))
        for done in range(1, _SAMPLES + 1):
            others = np.setdiff1d(np.arange(points.count), best.medoids, assume_unique=True)
            sample = np.concatenate([best.medoids, random.choice(others, size - groups, replace=False)])
            with points.job.stage(*stages[done : done + 2]):
                points.among(sample).fill_table(np.arange(size), table)
                medoids, _ = improved(table, np.arange(groups), points.job)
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
