"""DBSCAN, HDBSCAN and single linkage, against the fastest exact peers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dbscan
import numpy as np
import quitefastmst
from sklearn.cluster import DBSCAN

import vicinal.core as core
from benchmarks import datasets, servers
from benchmarks.harness import Case, Figure, Side, Target, alternate, race, require, speedup, traced
from vicinal.core.clustering.density.hdbscan import stable_groups
from vicinal.core.clustering.merges import Edges, linkage_matrix
from vicinal.core.clustering.numbering import by_first_appearance
from vicinal.values.clustering import Clustering
from vicinal.values.table import Array

MIN_SAMPLES = 10
TREE_METHODS: dict[str, dict[str, Any]] = {"single": {"n_clusters": 20}, "hdbscan": {"min_cluster_size": 5}}


def blobs(rows: int, columns: int) -> Array:
    """Twenty overlapping groups, and one row in twenty scattered over them. Few columns are float64."""
    rng = np.random.default_rng(0)
    centers = rng.standard_normal((20, columns)) * (10 if columns == 2 else 1)
    table = centers[rng.integers(len(centers), size=rows)] + rng.standard_normal((rows, columns))
    scattered = np.flatnonzero(rng.random(rows) < 0.05)
    table[scattered] = rng.uniform(table.min(axis=0), table.max(axis=0), (len(scattered), columns))
    return np.asarray(table, np.float64 if columns == 2 else np.float32)


def _title(method: str, rows: Array) -> str:
    return f"{method} of {len(rows):,} × {rows.shape[1]}"


def against_scikit_learn(source: Callable[[], Array], metric: str, radius: float) -> Iterator[Figure]:
    rows = source()
    call = partial(core.cluster, rows, "dbscan", metric=metric, radius=radius, min_samples=MIN_SAMPLES)
    estimator = DBSCAN(radius, min_samples=MIN_SAMPLES, metric=metric, algorithm="brute", n_jobs=-1)
    ours, peer = race(call, [Side("scikit-learn", partial(estimator.fit_predict, rows))])
    require(np.array_equal(ours.answer.labels, peer.answer), "the labels are not scikit-learn's")
    yield speedup(f"{_title('dbscan', rows)}, {metric}", ours, peer, 8)


def against_grid(count: int, radii: tuple[float, ...]) -> Iterator[Figure]:
    """The small radius leaves many groups, and the large one a single group, which suits a grid best."""
    rows = blobs(count, 2)
    for radius in radii:
        ours, peer = race(
            partial(core.cluster, rows, "dbscan", radius=radius, min_samples=MIN_SAMPLES),
            [Side("dbscan (PyPI)", partial(dbscan.DBSCAN, rows, radius, MIN_SAMPLES))],
        )
        found, (labels, is_core) = ours.answer, peer.answer
        require(np.array_equal(found.core, is_core), "the core rows differ")
        require(np.array_equal(found.labels < 0, labels < 0), "the noise differs")
        groups = by_first_appearance(labels[is_core])[0]  # It may give a border row to any of its groups.
        require(np.array_equal(found.labels[is_core], groups), "the groups differ")
        yield speedup(f"{_title('dbscan', rows)}, radius {radius}", ours, peer, 1)


def against_spanning_tree(method: str, count: int, columns: int, times: float) -> Iterator[Figure]:
    """The peer is charged for the tree alone, and Vicinal for the groups too."""
    rows, options = blobs(count, columns), TREE_METHODS[method]
    others = options.get("min_cluster_size", 1) - 1  # The peer does not count the row itself.
    ours, peer = race(
        partial(core.cluster, rows, method, **options),
        [Side("quitefastmst's tree", partial(quitefastmst.mst_euclid, rows, others))],
    )
    require_tree(rows, others, ours.answer, peer.answer)
    yield speedup(_title(method, rows), ours, peer, times)


def require_tree(rows: Array, others: int, found: Clustering, tree: tuple[Array, ...]) -> None:
    """`tree` is quitefastmst's, with core distances to that many `others`: none for single linkage."""
    heights, ends = tree[0].astype(np.float64), tree[1].astype(np.int64)
    if found.merges is not None:
        require(np.allclose(found.merges[:, 2], heights, rtol=1e-5, atol=0), "the heights differ")
        return
    # Measured again, the peer's edges tie where ours do, whatever its own rounding.
    cores = core.fit(rows).query(rows, others + 1).distances[:, -1]
    gaps = rows[ends[:, 0]].astype(np.float64) - rows[ends[:, 1]]
    heights = np.maximum(np.sqrt(sum(gap * gap for gap in gaps.T)), cores[ends].max(axis=1))
    expected = stable_groups(linkage_matrix(Edges(ends[:, 0], ends[:, 1], heights)), others + 1)
    require(np.array_equal(found.labels, expected.labels), "the peer's tree gives other groups")


def through_the_client() -> Iterator[Figure]:
    rows = blobs(2_000_000, 2)
    options: dict[str, Any] = {"radius": 0.03, "min_samples": MIN_SAMPLES}
    with servers.vicinal() as client, servers.bare() as bare:
        served, engine, stream = alternate(
            Side("server", partial(client.cluster, rows, "dbscan", **options)),
            Side("core", partial(core.cluster, rows, "dbscan", **options)),
            Side("stream", lambda: (bare.upload(rows), bare.download(9 * len(rows)))),
        )
    require(np.array_equal(served.answer.labels, engine.answer.labels), "the server's labels are not core's")
    floor = engine.seconds + stream.seconds
    yield Figure(
        _title("dbscan", rows), served.seconds, "core and a bare stream", floor, Target("within", 1.3)
    )


def memory(columns: int) -> Iterator[Figure]:
    """Every row is within the radius of every other. With 4 times the rows, pairs are 16 times as many."""
    rows = np.random.default_rng(0).random((80_000, columns)) / columns
    for method, options in {"dbscan": {"radius": 1}, **TREE_METHODS}.items():
        many, few = (traced(partial(core.cluster, some, method, **options))[2] for some in (rows, rows[::4]))
        work = f"{_title(method, rows)}, peak"
        yield Figure(work, many, "the same of 20,000 rows", few, Target("within", 4.5), "bytes")


CASES = [
    Case("dbscan/64", partial(against_scikit_learn, partial(blobs, 50_000, 64), "euclidean", 9)),
    Case(
        "dbscan/embeddings",
        partial(against_scikit_learn, lambda: datasets.embeddings().rows[:50_000], "cosine", 0.35),
    ),
    Case("dbscan/2/200k", partial(against_grid, 200_000, (0.1, 1))),
    Case("dbscan/2/2M", partial(against_grid, 2_000_000, (0.03, 0.3))),
    Case("dbscan/served", through_the_client),
    *(
        Case(f"tree/{method}/{columns}", partial(against_spanning_tree, method, count, columns, times))
        for method in TREE_METHODS
        for count, columns, times in ((20_000, 64, 3), (200_000, 2, 1))
    ),
    *(Case(f"memory/density/{columns}", partial(memory, columns)) for columns in (2, 64)),
]
