"""The searches that a user would pick for each kind of rows. A side answers with the ids of the k nearest."""

from functools import partial
from typing import Any

import faiss
import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import cKDTree

from benchmarks import peers
from benchmarks.datasets import Data
from benchmarks.harness import Side
from benchmarks.machine import THREADS
from benchmarks.peers import K
from vicinal.values.metric import Metric

_ORDERS = {"manhattan": 1, "euclidean": 2, "chebyshev": np.inf}
_MOST_TREE_COLUMNS = 12
_MOST_SPARSE_SHARE = 0.1
_PAIRS_WORTH_THREADS = 500_000


def nearest(data: Data, metric: Metric, k: int = K) -> list[Side]:
    """FAISS is left out for float64, which it would round."""
    if data.rows.dtype == bool:
        return [_binary(data, k)]
    if data.rows.shape[1] <= _MOST_TREE_COLUMNS:
        tree, order = cKDTree(data.rows, balanced_tree=False), metric.p or _ORDERS[metric.name]
        workers = THREADS if len(data.queries) > 1 else 1
        return [Side("cKDTree", lambda: tree.query(data.queries, k, p=order, workers=workers)[1])]
    if data.rows.dtype == np.float64:
        return peers.scikit_learn(data, metric, k)
    sides = peers.faiss_flat(data.astype(np.float32), metric, k)
    if len(data.queries) * len(data.rows) < _PAIRS_WORTH_THREADS:
        sides += [Side("FAISS flat, one thread", partial(_on_one_thread, side)) for side in sides]
    if np.count_nonzero(data.queries) < _MOST_SPARSE_SHARE * data.queries.size:
        search, queries = peers.brute_force(csr_array(data.rows), metric), csr_array(data.queries)
        sides.append(Side("scikit-learn, sparse", lambda: search.kneighbors(queries, k)[1]))
    return sides


def _on_one_thread(side: Side) -> Any:
    faiss.omp_set_num_threads(1)
    try:
        return side.call()
    finally:
        faiss.omp_set_num_threads(THREADS)


def _binary(data: Data, k: int) -> Side:
    rows, queries = (np.packbits(each, axis=1) for each in (data.rows, data.queries))
    index: Any = faiss.IndexBinaryFlat(8 * rows.shape[1])
    index.add(rows)
    return Side("FAISS binary flat", lambda: index.search(queries, k)[1])
