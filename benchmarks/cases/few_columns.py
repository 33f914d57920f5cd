"""A million rows of 2 to 8 columns, against k-d trees."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree

from benchmarks import datasets
from benchmarks.checks import Judge
from benchmarks.harness import Case, Figure, Side, race, speedup
from benchmarks.machine import THREADS
from benchmarks.peers import K
from benchmarks.search import EUCLIDEAN, checked_race, fit

# At 8 columns the peers take seconds, so both sides get fewer queries.
QUERIES_BY_COLUMNS = {2: 100_000, 3: 100_000, 5: 100_000, 8: 20_000}


def fit_and_search(columns: int, queries: int) -> Iterator[Figure]:
    data = datasets.uniform(1_000_000, columns, queries)
    wide = data.astype(np.float64)  # cKDTree works in float64, and is not charged for converting.
    builders = [
        Side("cKDTree", lambda: cKDTree(wide.rows, balanced_tree=False, compact_nodes=False)),
        Side("pykdtree", lambda: KDTree(data.rows)),
    ]

    def fit_until_searchable() -> object:
        """One query is included, so that a fit gains nothing by leaving work to the first search."""
        model = fit(data, EUCLIDEAN)
        model.query(data.queries[:1], K)
        return model

    ours, peer = race(fit_until_searchable, builders)
    yield speedup(f"fit of uniform 1,000,000 × {columns}", ours, peer, 1)

    model, scipy_tree, tree = ours.answer, cKDTree(wide.rows, balanced_tree=False), KDTree(data.rows)
    rivals = [
        Side("cKDTree", lambda: scipy_tree.query(wide.queries, K, workers=THREADS)[1]),
        Side("pykdtree", lambda: tree.query(data.queries, K)[1]),
    ]
    yield checked_race(Judge(data, EUCLIDEAN), lambda: model.query(data.queries, K), rivals, 2)


CASES = [
    Case(f"few-columns/{columns}", partial(fit_and_search, columns, queries))
    for columns, queries in QUERIES_BY_COLUMNS.items()
]
