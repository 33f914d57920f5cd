"""The nine ways of finding groups, and PCA."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import fastcluster
import kmedoids as fasterpam
import numpy as np
import pandas as pd
import quitefastmst
from minisom import MiniSom
from scipy.cluster.hierarchy import fcluster, is_valid_linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import vicinal.core as core
import vicinal.sklearn as estimators
from benchmarks.cases.density import require_tree
from benchmarks.datasets import Data
from benchmarks.harness import Side, require
from benchmarks.machine import THREADS
from benchmarks.peers import K
from benchmarks.wide import tables
from benchmarks.wide.work import SMALL, Case, Work
from vicinal.values.table import Array

GROUPS, GRID, MIN_SAMPLES = 12, (6, 7), 5

Source = Callable[[int], Data]


def far_clumps(rows: int, columns: int) -> Data:
    """Clumps of about 50 rows, a thousand times as far apart as they are wide."""
    rng = tables.random()
    centers = 1000 * rng.standard_normal((rows // 50, columns))
    table = centers[rng.integers(len(centers), size=rows)] + rng.standard_normal((rows, columns))
    return Data("far clumps", table, table[:0])


def filled(rows: int, columns: int) -> Data:
    """No groups at all, which suits a tree least."""
    table = tables.random().standard_normal((rows, columns))
    return Data("normal", table, table[:0])


def _work(data: Data, method: str, *, framed: bool = False, **options: Any) -> Callable[..., Work]:
    """A `Work` that lacks its peers and its check."""
    rows = pd.DataFrame(data.rows).add_prefix("x") if framed else data.rows
    title = f"{data.name} {len(rows):,} × {rows.shape[1]}{', data frame' * framed}"
    if options.get("metric", "euclidean") != "euclidean":
        title += f", {options['metric']}"
    return partial(Work, title, call=lambda api: api.cluster(rows, method, **options))


def _radius(rows: Array, metric: str) -> float:
    """It leaves about half the rows core. The factor keeps it off a tie, which a peer might miss."""
    reaches = core.fit(rows, metric=metric).query(rows[:200], MIN_SAMPLES).distances[:, -1]
    return 1.001 * float(np.median(reaches[reaches > 0]))


def dbscan(source: Source, metric: str, count: int, *, fitted: bool = False, framed: bool = False) -> Work:
    data = source(count)
    rows, radius = data.rows.astype(np.float64), _radius(data.rows, metric)

    def by(estimator: Any, n_jobs: int) -> tuple[Array, Array]:
        found = estimator(radius, min_samples=MIN_SAMPLES, metric=metric, n_jobs=n_jobs).fit(rows)
        return found.labels_, np.isin(np.arange(count), found.core_sample_indices_)

    def check(ours: Any, theirs: tuple[Array, Array]) -> None:
        labels, is_core = ours if isinstance(ours, tuple) else (ours.labels, ours.core)
        require(np.array_equal(is_core, theirs[1]), "the core rows differ")
        require(np.array_equal(labels, theirs[0]), "the labels are not scikit-learn's")

    peers = [Side("scikit-learn", partial(by, DBSCAN, THREADS if count > SMALL else 1))]
    work = _work(data, "dbscan", framed=framed, metric=metric, radius=radius)
    if fitted:
        work = partial(
            work,
            given=lambda api: api.fit(data.rows, metric=metric),
            call=lambda model: model.cluster("dbscan", radius=radius),
        )
    return work(peers=peers, check=check, sklearn=partial(by, estimators.DBSCAN, THREADS))


def spanning(method: str, source: Source, count: int) -> Work:
    """The peer is charged for the tree alone."""
    data, others = source(count), (MIN_SAMPLES - 1) * (method == "hdbscan")
    rows = data.rows.astype(np.float64)
    return _work(data, method, n_clusters=GROUPS if method == "single" else None)(
        peers=[Side("quitefastmst's tree", partial(quitefastmst.mst_euclid, rows, others))],
        check=partial(require_tree, rows, others),
    )


def hdbscan(source: Source, metric: str, count: int) -> Work:
    """scikit-learn cuts tied edges one by one, so a few rows may differ."""
    data = source(count)
    return _work(data, "hdbscan", metric=metric)(
        peers=[Side("scikit-learn", partial(HDBSCAN(metric=metric, copy=True).fit_predict, data.rows))],
        check=lambda ours, theirs: require(
            adjusted_rand_score(ours.labels, theirs) > 0.95, "the groups differ"
        ),
    )


def linkage(method: str, source: Source, metric: str, count: int, *, tied: bool = False) -> Work:
    """Where distances are `tied`, each side takes its own of the lowest merges, so heights drift apart."""
    data = source(count)
    rows, named = data.rows.astype(np.float64), metric.replace("manhattan", "cityblock")

    def by(link: Callable[..., Array]) -> tuple[Array, Array]:
        merges = link(rows, method, named)
        return merges[:, 2], fcluster(merges, GROUPS, "maxclust")

    def check(ours: Any, theirs: tuple[Array, Array]) -> None:
        heights = ours.merges[:, 2]
        require(is_valid_linkage(ours.merges) and ours.labels.max() == GROUPS - 1, "the merges are no tree")
        if tied:
            require(np.isclose(heights.sum(), theirs[0].sum(), rtol=0.01), "the heights are over 1% apart")
        else:
            require(np.allclose(heights, theirs[0], rtol=1e-7, atol=1e-12), "the heights differ")

    link = (
        fastcluster.linkage_vector if method in ("single", "ward") and count > SMALL else fastcluster.linkage
    )
    return _work(data, method, metric=metric, n_clusters=GROUPS)(
        peers=[Side("fastcluster", partial(by, link))], check=check
    )


def _require_cost(ours: Any, table: Callable[[Array], Array], theirs: float, allowed: float) -> None:
    """`table(centers)` has what each row would cost at each center."""
    costs = table(ours.centers)
    least = costs.min(axis=1)
    require(
        np.allclose(costs[np.arange(len(costs)), ours.labels], least), "a row is not at its nearest center"
    )
    require(np.isclose(ours.cost, least.sum()), "the cost is not that of the centers")
    require(ours.cost <= allowed * theirs, f"the cost is {ours.cost / theirs:.3f} times the peer's")


def kmeans(source: Source, count: int, *, framed: bool = False) -> Work:
    """Each side draws its own start, and a start alone can move the cost by several percent."""
    data = source(count)
    squares = partial(cdist, data.rows, metric="sqeuclidean")
    return _work(data, "kmeans", framed=framed, n_clusters=GROUPS)(
        peers=[Side("scikit-learn", lambda: KMeans(GROUPS, random_state=0).fit(data.rows).inertia_)],
        check=lambda ours, theirs: _require_cost(ours, squares, theirs, 1.15),
    )


def kmedoids(source: Source, metric: str, count: int) -> Work:
    data = source(count)

    def peer() -> Any:
        return fasterpam.fasterpam(pairwise_distances(data.rows, metric=metric), GROUPS, random_state=0).loss

    gaps = partial(pairwise_distances, data.rows.astype(np.float64), metric=metric)
    return _work(data, "kmedoids", metric=metric, n_clusters=GROUPS)(
        peers=[Side("FasterPAM", peer)], check=lambda ours, theirs: _require_cost(ours, gaps, theirs, 1.01)
    )


def som(source: Source, count: int) -> Work:
    """MiniSom sees each row once."""
    data = source(count)
    rows = data.rows.astype(np.float64)
    squares = partial(cdist, rows, metric="sqeuclidean")

    def minisom() -> Array:
        peer = MiniSom(*GRID, rows.shape[1], random_seed=0)
        peer.random_weights_init(rows)
        peer.train(rows, count, random_order=True)
        return np.reshape(peer.get_weights(), (-1, rows.shape[1]))

    return _work(data, "som", grid=GRID)(
        peers=[Side("MiniSom", minisom)],
        check=lambda ours, units: _require_cost(ours, squares, squares(units).min(axis=1).sum(), 1),
    )


def pca(source: Source, components: int, standardize: bool, count: int) -> Work:
    """Components are of use only through a search, so both sides fit and then search."""
    data = source(count)

    def scikit_learn(dtype: Any, solver: str) -> Array:
        steps = make_pipeline(*[StandardScaler()] * standardize, PCA(components, svd_solver=solver))
        searcher = NearestNeighbors().fit(steps.fit_transform(data.rows.astype(dtype, copy=False)))
        return np.asarray(searcher.kneighbors(steps.transform(data.queries.astype(dtype, copy=False)), K)[0])

    exact = cache(partial(scikit_learn, np.float64, "covariance_eigh"))
    return Work(
        f"{data} to {components}{', standardized' * standardize}",
        call=lambda api: api.fit(data.rows, pca=components, standardize=standardize).query(data.queries, K),
        peers=[Side("scikit-learn", partial(scikit_learn, data.rows.dtype, "auto"))],
        check=lambda ours, _: require(np.allclose(ours.distances, exact(), atol=1e-5), "a distance is wrong"),
    )


def _of(kind: Callable[[int, int], Data], columns: int) -> Source:
    return lambda count: kind(count, columns)


_FEW, _MEASURED = _of(tables.measurements, 5), _of(tables.measurements, 13)
_COUNTS, _TIED, _ZEROS = _of(tables.counts, 13), _of(tables.counts, 5), _of(tables.mostly_zeros, 37)
_CLUMPS, _WIDE_CLUMPS, _FILLED = _of(far_clumps, 9), _of(far_clumps, 37), _of(filled, 9)

CASES = [
    Case("dbscan/frame", partial(dbscan, _FEW, "euclidean", framed=True), 5000, 2),
    Case("dbscan/ties", partial(dbscan, _TIED, "manhattan"), 3000, 2),
    Case("dbscan/zeros", partial(dbscan, _ZEROS, "euclidean"), 2000, 2),
    Case("dbscan/clumps", partial(dbscan, _CLUMPS, "euclidean"), 10_000, 2),
    Case("dbscan/model", partial(dbscan, _of(tables.vectors, 97), "cosine", fitted=True), 2000, 2),
    Case("hdbscan/filled", partial(spanning, "hdbscan", _FILLED), 10_000, 2),
    Case("hdbscan/ties", partial(spanning, "hdbscan", _TIED), 10_000, 2),
    Case("hdbscan/clumps", partial(spanning, "hdbscan", _CLUMPS), 10_000, 2),
    Case("hdbscan/manhattan", partial(hdbscan, _WIDE_CLUMPS, "manhattan"), 1000, 2),
    Case("single/counts", partial(spanning, "single", _COUNTS), 5000, 2),
    Case("single/zeros", partial(spanning, "single", _ZEROS), 2000, 2),
    Case("single/clumps", partial(spanning, "single", _CLUMPS), 10_000, 2),
    Case("single/cosine", partial(linkage, "single", _WIDE_CLUMPS, "cosine"), 2000, 2),
    Case("complete/measurements", partial(linkage, "complete", _FEW, "euclidean"), 1000, 2),
    Case("complete/ties", partial(linkage, "complete", _COUNTS, "manhattan", tied=True), 1000, 2),
    Case("average/clumps", partial(linkage, "average", _WIDE_CLUMPS, "cosine"), 1000, 2),
    Case("ward/clumps", partial(linkage, "ward", _CLUMPS, "euclidean"), 2000, 2),
    Case("ward/zeros", partial(linkage, "ward", _ZEROS, "euclidean", tied=True), 1000, 2),
    Case("kmeans/frame", partial(kmeans, _MEASURED, framed=True), 20_000),
    Case("kmeans/counts", partial(kmeans, _COUNTS), 20_000),
    Case("kmeans/zeros", partial(kmeans, _ZEROS), 20_000),
    Case("kmedoids/measurements", partial(kmedoids, _FEW, "euclidean"), 1000, 2),
    Case("kmedoids/counts", partial(kmedoids, _COUNTS, "manhattan"), 1000, 2),
    Case("som/counts", partial(som, _COUNTS), 5000),
    Case("pca/vectors", partial(pca, _of(tables.vectors, 301), 19, False), 10_000),
    Case("pca/counts", partial(pca, _of(tables.counts, 37), 9, True), 20_000),
]
