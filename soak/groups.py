"""Clustering, checked against SciPy, scikit-learn and what each result says of itself."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from sklearn.cluster import DBSCAN, HDBSCAN

from soak.callers import METRICS, Caller
from soak.faults import require_close, require_same
from soak.ledger import SMALL, Rows
from tests import oracle
from vicinal.client import Clustering
from vicinal.values.table import Array


def dbscan(caller: Caller) -> None:
    """Of a shared model, while it changes."""
    ledger, metric = caller.ledgers[SMALL], caller.choice(METRICS[:6])
    sample = SMALL.cells(caller.random, 40)
    radius = np.quantile(oracle.distances(sample, sample, **metric), 0.05) + 0.01

    def check(found: Clustering, rows: Rows, _own: dict[str, Any]) -> None:
        table = oracle.distances(rows.cells, rows.cells, **metric)
        np.fill_diagonal(table, 0)  # A row counts itself, even a row of zeros under cosine.
        require_same(found.labels, DBSCAN(radius, metric="precomputed").fit_predict(table), "DBSCAN labels")

    ledger.judge(lambda: caller.model(ledger).cluster("dbscan", radius=radius, **metric), check)


def hdbscan(caller: Caller) -> None:
    """With `min_samples=1` no edges tie, which is where scikit-learn may differ."""
    rows, metric = _clumps(caller), caller.choice(METRICS[:3])
    found = caller.client.cluster(rows, "hdbscan", min_samples=1, **metric).labels
    peer = HDBSCAN(min_samples=1, metric="precomputed", copy=False)
    expected = peer.fit_predict(oracle.distances(rows, rows, **metric))
    require_same(found[:, np.newaxis] == found, expected[:, np.newaxis] == expected, "HDBSCAN labels")


def linkages(caller: Caller) -> None:
    rows, method = _clumps(caller), caller.choice(["single", "complete", "average", "ward"])
    metric = METRICS[0] if method == "ward" else caller.choice(METRICS[:2])
    found = caller.client.cluster(rows, method, n_clusters=4, **metric)
    expected = linkage(squareform(oracle.distances(rows, rows, **metric)), method)
    require_close(found.merges, expected, f"merges of {method}")


def centers(caller: Caller) -> None:
    """Each row is with its nearest center, and the cost is theirs."""
    rows, method = _clumps(caller), caller.choice(["kmeans", "kmedoids", "som"])
    size = {"grid": (3, 3)} if method == "som" else {"n_clusters": 5}
    found = caller.client.cluster(rows, method, progress=lambda done, total: None, **size)
    table = oracle.distances(rows, found.centers, "euclidean")
    require_same(found.labels, table.argmin(axis=1), f"labels of {method}")
    require_close(found.cost, np.sum(table.min(axis=1) ** (1 if method == "kmedoids" else 2)), "cost")
    if method == "kmeans":
        require_close(found.centers, [rows[found.labels == each].mean(axis=0) for each in range(5)], "means")


def _clumps(caller: Caller) -> Array:
    count, columns = caller.choice([(60, 2), (250, 3), (150, 16)])
    middles = 4 * caller.random.standard_normal((5, columns))
    return middles[caller.random.integers(5, size=count)] + caller.random.standard_normal((count, columns))
