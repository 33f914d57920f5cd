"""k-means and DBSCAN over shards. The front keeps a few numbers for each row, and sees rows in blocks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from vicinal.core.clustering.assigning import Assigner
from vicinal.core.clustering.centers import sums_bytes
from vicinal.core.clustering.forest import flatten, unite_pairs
from vicinal.core.clustering.kmeans import kmeans
from vicinal.core.clustering.numbering import by_first_appearance
from vicinal.core.clustering.points import Points
from vicinal.core.search.blocks import nearest_blocks, radius_blocks, working_bytes
from vicinal.core.search.found import Found
from vicinal.server.shards.rows import ShardedRows
from vicinal.values.clustering import LEAST_DENSE, NOISE, Clustering, Method
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array

_DBSCAN_ROW_BYTES = 64


class FarValues:
    """Stands for an array of all the rows, and fetches those that are asked for."""

    def __init__(self, rows: ShardedRows, positions: Array) -> None:
        self.rows, self.positions = rows, positions
        blank = self[:0]
        self.shape, self.dtype = (len(positions), blank.shape[1]), blank.dtype

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, some: slice | Array) -> Array:
        return self.rows.indexed_at(self.positions[some])


@dataclass(frozen=True, eq=False)
class FarPoints(Points):
    """Points whose `values` are `FarValues`. The shards do the searching and measuring."""

    @property
    def far(self) -> FarValues:
        return cast(FarValues, self.values)

    def search(self, queries: Array, k: int, radius: float = math.inf) -> Found:
        found = self.far.rows.search(queries, self.metric, k, radius, self.job)
        return found._replace(positions=np.searchsorted(self.far.positions, found.positions))

    def measure(self, queries: Array, table: Array, start: int = 0) -> bool:
        assert not start
        return self.far.rows.fill_table(queries, self.metric, table, self.job)


class _FarAssigner(Assigner):
    CELL_BYTES = 0

    def __init__(self, points: Points) -> None:
        self._points = points

    def nearest(self, centers: Array) -> Array:
        points = cast(FarPoints, self._points)
        return points.far.rows.nearest_centers(centers, points.scaling, points.job)


def require_shardable(method: Method) -> None:
    if method.name not in ("kmeans", "dbscan"):
        raise InvalidInput(
            f"{method.name} does not work on a sharded model: use kmeans or dbscan, "
            "or fit a sample without shards"
        )


def far_groups(points: Points, method: Method) -> Clustering:
    if method.name == "dbscan":
        return _dbscan(points, method)
    points.job.loan.reserve(sums_bytes(points, method.n_clusters or 1), "the groups' sums")
    return kmeans(points, method, _FarAssigner)


def _dbscan(points: Points, method: Method) -> Clustering:
    """By the definition: find the core rows, link them, and give each other row its first group."""
    assert method.radius is not None
    radius, job, everyone = method.radius, points.job, np.arange(points.count)
    least = min(method.min_samples or LEAST_DENSE, points.count + 1)
    points.reserve("dbscan", _DBSCAN_ROW_BYTES)

    def links(asking: Array, most: int | None) -> Iterator[tuple[Array, Array]]:
        """The two ends of each link from those rows to their nearest few, or to all in the radius."""

        def search(some: slice | Array, k: int) -> Found:
            rows = asking[some]
            job.loan.reach(working_bytes(len(rows), k, query_bytes, points.columns, True), "dbscan")
            return points.search(points.measured(rows), k, radius)

        blocks, start, query_bytes = nearest_blocks if most else radius_blocks, 0, 16 * points.columns
        for found in blocks(search, len(asking), most or points.count, query_bytes, job.loan.block_bytes):
            yield asking[start : (start := start + len(found.counts))].repeat(found.counts), found.flat()[1]
            job.report(start, len(asking))

    counts, parents = np.zeros(points.count, np.int64), everyone.copy()
    with job.stage(0, 0.4):
        for ones, _ in links(everyone, min(least, points.count)):
            np.add.at(counts, ones, 1)
    is_core = counts >= least
    with job.stage(0.4, 0.9):
        for ones, others in links(everyone[is_core], None):
            unite_pairs(parents, ones[is_core[others]], others[is_core[others]])
    flatten(parents)
    labels = np.where(is_core, by_first_appearance(np.where(is_core, parents, NOISE))[0], points.count)
    with job.stage(0.9, 1):
        for ones, others in links(everyone[~is_core], min(least, points.count)):
            np.minimum.at(labels, ones[is_core[others]], labels[others[is_core[others]]])
    return Clustering(np.where(labels < points.count, labels, NOISE), core=is_core)
