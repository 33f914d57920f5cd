"""Complete, average and Ward linkage, k-means, k-medoids and the map, against the fastest peers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import faiss
import fastcluster
import kmedoids
import numpy as np
from minisom import MiniSom
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import pairwise_distances

import vicinal.core as core
from benchmarks import datasets, servers
from benchmarks.cases.pairwise import METRICS
from benchmarks.harness import Case, Figure, Side, Target, alternate, race, require, speedup, traced
from benchmarks.machine import THREADS
from vicinal.values.table import Array

CENTERS, ROUNDS, GRID = 256, 20, (20, 20)


def _rows(count: int) -> Array:
    return datasets.normal(100_000, 64).rows[:count]


def _kmeans_options(rows: Array) -> dict[str, Any]:
    return {"init": rows[:CENTERS], "max_iterations": ROUNDS}


def linkage(method: str) -> Iterator[Figure]:
    rows = _rows(10_000)
    wide = rows.astype(np.float64)  # The peer works in float64, and is not charged for converting.
    peers = [Side("fastcluster", partial(fastcluster.linkage, wide, method))]
    if method == "ward":
        peers.append(Side("fastcluster's vector method", partial(fastcluster.linkage_vector, wide, method)))
    ours, peer = race(partial(core.cluster, rows, method, n_clusters=10), peers)
    require(np.allclose(ours.answer.merges, peer.answer, rtol=1e-10, atol=0), "the merges differ")
    yield speedup(f"{method} linkage of 10,000 × 64", ours, peer, 3)


def kmeans() -> Iterator[Figure]:
    """The peers work in float32, so the answer is checked against scikit-learn's in float64."""
    rows = _rows(100_000)

    def scikit_learn(rows: Array) -> Any:
        return KMeans(CENTERS, init=rows[:CENTERS], n_init=1, max_iter=ROUNDS, tol=0).fit(rows)

    def with_faiss() -> Any:
        peer = faiss.Kmeans(rows.shape[1], CENTERS, niter=ROUNDS, max_points_per_centroid=len(rows))
        return peer.train(rows, init_centroids=rows[:CENTERS])

    ours, peer = race(
        partial(core.cluster, rows, "kmeans", **_kmeans_options(rows)),
        [Side("scikit-learn", partial(scikit_learn, rows)), Side("FAISS", with_faiss)],
    )
    found, expected = ours.answer, scikit_learn(rows.astype(np.float64))
    same = np.allclose(found.centers[found.labels], expected.cluster_centers_[expected.labels_], atol=1e-12)
    require(same, "the centers are not those of Lloyd's rounds")
    yield speedup(f"kmeans of 100,000 × 64, {CENTERS} groups, {ROUNDS} rounds", ours, peer, 2)


def _require_cost(found: Any, table: Array, peer_medoids: Array) -> None:
    cost = table[:, found.medoids].min(axis=1).sum()
    require(np.isclose(found.cost, cost, rtol=1e-9), "the cost is not that of the medoids")
    require(cost <= 1.01 * table[:, peer_medoids].min(axis=1).sum(), "the cost is over 1% above FasterPAM's")


def medoids(groups: int) -> Iterator[Figure]:
    """The peer gets its distances from BLAS, in float32."""
    rows = _rows(10_000)
    ours, peer = race(
        partial(core.cluster, rows, "kmedoids", n_clusters=groups),
        [
            Side(
                "FasterPAM",
                lambda: kmedoids.fasterpam(pairwise_distances(rows), groups, random_state=0, n_cpu=THREADS),
            )
        ],
    )
    _require_cost(ours.answer, core.pairwise(rows), peer.answer.medoids)
    digits = load_digits().data
    for metric in METRICS:
        asked: dict[str, Any] = {"metric": metric.name, "p": metric.p}
        table = core.pairwise(digits, **asked)
        theirs = kmedoids.fasterpam(table, groups, random_state=0).medoids
        _require_cost(core.cluster(digits, "kmedoids", n_clusters=groups, **asked), table, theirs)
    yield speedup(f"kmedoids of 10,000 × 64, {groups} groups", ours, peer, 2)


def som() -> Iterator[Figure]:
    """MiniSom, as it comes, sees each row once. Vicinal's mean distance to the units must be no higher."""
    rows = _rows(50_000)
    wide = rows.astype(np.float64)

    def minisom() -> Any:
        peer = MiniSom(*GRID, rows.shape[1], random_seed=0)
        peer.random_weights_init(wide)
        peer.train(wide, len(rows), random_order=True)
        return peer

    ours, peer = race(partial(core.cluster, rows, "som", grid=GRID), [Side("MiniSom", minisom)])
    error, theirs = cdist(wide, ours.answer.centers).min(axis=1).mean(), peer.answer.quantization_error(wide)
    require(error <= theirs, "the map's error is above MiniSom's")
    yield speedup(f"som of 50,000 × 64, 20 × 20, error {error:.2f} to {theirs:.2f}", ours, peer, 10)


def through_the_client() -> Iterator[Figure]:
    rows = _rows(100_000)
    with servers.vicinal() as client, servers.bare() as bare:
        served, engine, stream = alternate(
            Side("server", partial(client.cluster, rows, "kmeans", **_kmeans_options(rows))),
            Side("core", partial(core.cluster, rows, "kmeans", **_kmeans_options(rows))),
            Side("stream", lambda: (bare.upload(rows), bare.download(8 * len(rows) + 8 * CENTERS * 64))),
        )
    require(np.array_equal(served.answer.centers, engine.answer.centers), "the centers are not core's")
    floor = engine.seconds + stream.seconds
    yield Figure(
        "kmeans of 100,000 × 64", served.seconds, "core and a bare stream", floor, Target("within", 1.1)
    )


def memory() -> Iterator[Figure]:
    """With 4 times the rows, pairs are 16 times as many."""
    methods: dict[str, dict[str, Any]] = {
        "ward": {"n_clusters": 10},
        "kmeans": {"n_clusters": CENTERS, "max_iterations": ROUNDS},
        "som": {"grid": GRID},
    }
    for method, options in methods.items():
        many, few = (traced(partial(core.cluster, _rows(n), method, **options))[2] for n in (40_000, 10_000))
        work = f"{method} of 40,000 × 64, peak"
        yield Figure(work, many, "the same of 10,000 rows", few, Target("within", 4.5), "bytes")


CASES = [
    *(Case(f"linkage/{method}", partial(linkage, method)) for method in ("complete", "average", "ward")),
    Case("kmeans/64", kmeans),
    Case("kmeans/served", through_the_client),
    *(Case(f"kmedoids/{groups}", partial(medoids, groups)) for groups in (10, 200)),
    Case("som", som),
    Case("memory/centers", memory),
]
