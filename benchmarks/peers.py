"""Other libraries' searches, set up at their best. A side that searches for k rows answers with their ids."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import faiss
import numpy as np
from sklearn.neighbors import NearestNeighbors

from benchmarks.datasets import CACHE, Data, cache
from benchmarks.harness import Side
from benchmarks.machine import THREADS
from vicinal.values.metric import Metric
from vicinal.values.table import Array

K = 10

_FAISS_METRICS = {
    "euclidean": faiss.METRIC_L2,
    "cosine": faiss.METRIC_INNER_PRODUCT,
    "manhattan": faiss.METRIC_L1,
    "chebyshev": faiss.METRIC_Linf,
    "canberra": faiss.METRIC_Canberra,
    "minkowski": faiss.METRIC_Lp,
}
_BLAS_THRESHOLD = faiss.cvar.distance_compute_blas_threshold


def flat_index(rows: Array, metric: Metric) -> Any:
    """Cosine is the inner product with unit rows: a query's own length does not change their order."""
    index = faiss.IndexFlat(rows.shape[1], _FAISS_METRICS[metric.name])
    index.metric_arg = metric.p or 0
    index.add(rows / np.linalg.norm(rows, axis=1, keepdims=True) if metric.name == "cosine" else rows)
    return index


def flat_sides(search: Callable[[], Any], batch: Array) -> list[Side]:
    """FAISS leaves BLAS aside for a batch of few cells, which is often slower. Both ways get a turn."""

    def with_threshold(cells: int) -> Side:
        def call() -> Any:
            faiss.cvar.distance_compute_blas_threshold = cells
            try:
                return search()
            finally:
                faiss.cvar.distance_compute_blas_threshold = _BLAS_THRESHOLD

        return Side("FAISS flat", call)

    return [
        with_threshold(cells) for cells in ([0, _BLAS_THRESHOLD] if batch.size < _BLAS_THRESHOLD else [0])
    ]


def faiss_flat(data: Data, metric: Metric, k: int = K) -> list[Side]:
    if metric.name not in _FAISS_METRICS:
        return []
    index = flat_index(data.rows, metric)
    side = Side("FAISS flat", lambda: index.search(data.queries, k)[1])
    return flat_sides(side.call, data.queries) if metric.name in ("euclidean", "cosine") else [side]


def one_thread_each(workers: int) -> ThreadPoolExecutor:
    """A pool in which FAISS does not start threads of its own."""
    return ThreadPoolExecutor(workers, initializer=faiss.omp_set_num_threads, initargs=(1,))


def faiss_one_by_one(data: Data, metric: Metric, pool: ThreadPoolExecutor) -> list[Side]:
    """FAISS's own threads can slow a lone query, so it also runs on one, and with a shard on each core."""
    queries, whole = list(data.queries[:, np.newaxis]), flat_index(data.rows, metric)
    shards = [flat_index(rows, metric) for rows in np.array_split(data.rows, THREADS)]
    starts = np.cumsum([0] + [shard.ntotal for shard in shards[:-1]])[:, np.newaxis, np.newaxis]

    def unsharded() -> Array:
        return np.concatenate([whole.search(query, K)[1] for query in queries])

    def sharded(query: Array) -> Any:
        scores, ids = zip(*pool.map(lambda shard: shard.search(query, K), shards), strict=True)
        return faiss.merge_knn_results(np.array(scores), ids + starts, keep_max=metric.name == "cosine")[1]

    return [
        *flat_sides(unsharded, queries[0]),
        Side("FAISS flat, one thread", lambda: pool.submit(unsharded).result()),
        Side("FAISS flat, a shard a core", lambda: np.concatenate([sharded(query) for query in queries])),
    ]


def faiss_hnsw(data: Data, reach: Array, recall: float) -> Side:
    """A graph of the unit embeddings, searched with the least effort that gives `recall`.

    A row counts as found if it is within `reach`, the true k-th distance, so a duplicate of a neighbor does.
    """
    path = CACHE / "glosses-hnsw32-200.faiss"
    if not path.exists():
        built = faiss.IndexHNSWFlat(data.rows.shape[1], 32, faiss.METRIC_INNER_PRODUCT)
        built.hnsw.efConstruction = 200
        cache(path, lambda partial: (built.add(data.rows), faiss.write_index(built, str(partial))))
    index: Any = faiss.read_index(str(path))

    index.hnsw.efSearch = 16
    while (found := (1 - index.search(data.queries, K)[0] <= reach + 1e-6).mean()) < recall:
        index.hnsw.efSearch += 2
    name = f"FAISS HNSW (efSearch {index.hnsw.efSearch}, recall {found:.3f})"
    return Side(name, lambda: index.search(data.queries, K)[1])


def brute_force(rows: Array, metric: Metric) -> Any:
    """scikit-learn's scan. Its trees are slower on as many columns as these cases have."""
    search = NearestNeighbors(algorithm="brute", metric=metric.name, p=metric.p or 2, n_jobs=THREADS)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # It cautions against p < 1.
        return search.fit(rows)


def scikit_learn(data: Data, metric: Metric, k: int = K) -> list[Side]:
    search = brute_force(data.rows, metric)
    return [Side("scikit-learn", lambda: search.kneighbors(data.queries, k)[1])]


def both(data: Data, metric: Metric, k: int = K) -> list[Side]:
    return faiss_flat(data, metric, k) + scikit_learn(data, metric, k)
