"""Euclidean searches other than the ten nearest float32 rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import datasets, peers
from benchmarks.checks import Judge
from benchmarks.harness import Case, Figure, Side, race, require, speedup
from benchmarks.peers import K
from benchmarks.search import EUCLIDEAN, checked_race, fit, nearest
from vicinal.values.table import Array


def large_k() -> Iterator[Figure]:
    data = datasets.normal(100_000, 128)
    figure = nearest(data, EUCLIDEAN, peers.both(data, EUCLIDEAN, 1000), 2, k=1000)
    yield replace(figure, work=f"{data}, k = 1,000")


def within_radius() -> Iterator[Figure]:
    data = datasets.normal(100_000, 128)
    model, index = fit(data, EUCLIDEAN), peers.flat_index(data.rows, EUCLIDEAN)
    scan = peers.brute_force(data.rows, EUCLIDEAN)
    radius = float(np.median(model.query(data.queries, 30).distances[:, -1]))
    # The peers answer with how many rows they found, and are not asked to sort them.
    rivals = [
        *peers.flat_sides(lambda: len(index.range_search(data.queries, radius**2)[2]), data.queries),
        Side("scikit-learn", lambda: sum(map(len, scan.radius_neighbors(data.queries, radius)[1]))),
    ]
    ours, peer = race(lambda: model.query_radius(data.queries, radius), rivals)
    Judge(data, EUCLIDEAN).radius(ours.answer, radius)
    found = sum(map(len, ours.answer.ids))
    require(abs(found - peer.answer) < found / 1000, f"we found {found} rows, and the peer {peer.answer}")
    yield speedup(f"{data}, {found / len(data.queries):.0f} rows a query", ours, peer, 2)


def stored_rows() -> Iterator[Figure]:
    rows = datasets.normal(30_000, 128).rows
    data = datasets.Data("normal", rows, rows)
    model = fit(data, EUCLIDEAN)

    def without_itself(side: Side) -> Side:
        def call() -> Array:
            return np.asarray(side.call()[:, 1:])

        return Side(side.name, call)

    rivals = [without_itself(side) for side in peers.both(data, EUCLIDEAN, K + 1)]
    yield checked_race(Judge(data, EUCLIDEAN, stored=True), lambda: model.query_stored(k=K), rivals, 2)


def float64_rows() -> Iterator[Figure]:
    table = np.random.default_rng(0).standard_normal((101_000, 128))
    data = datasets.Data("normal float64", table[1000:], table[:1000])
    yield nearest(data, EUCLIDEAN, peers.scikit_learn(data, EUCLIDEAN), 8)


CASES = [
    Case("search/k1000", large_k, avx2=True),
    Case("search/radius", within_radius, avx2=True),
    Case("search/stored", stored_rows, avx2=True),
    Case("search/float64", float64_rows, avx2=True),
]
