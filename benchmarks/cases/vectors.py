"""Euclidean and cosine searches of float32 vectors, against FAISS."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchmarks import datasets, machine, peers
from benchmarks.checks import Judge
from benchmarks.datasets import Source
from benchmarks.harness import Case, Figure
from benchmarks.peers import K
from benchmarks.search import COSINE, EUCLIDEAN, checked_race, fit, nearest, one_by_one
from vicinal.values.metric import Metric

LARGE: dict[str, Source] = {
    "100kx64": partial(datasets.normal, 100_000, 64),
    "200kx128": partial(datasets.normal, 200_000, 128),
    "1mx128": partial(datasets.normal, 1_000_000, 128),
    "100kx1536": partial(datasets.normal, 100_000, 1536),
    "embeddings": datasets.embeddings,
}
SMALL: dict[str, Source] = {"20kx20": partial(datasets.uniform, 20_000, 20, 500), "mnist": datasets.mnist}


def batch(source: Source, metric: Metric, times: float) -> Iterator[Figure]:
    data = source()
    yield nearest(data, metric, peers.faiss_flat(data, metric), times)


def single(source: Source, metric: Metric) -> Iterator[Figure]:
    data = source().asking(10)
    ours = partial(one_by_one, fit(data, metric), data.queries)
    cached = data.rows.size <= machine.cache_bytes()  # A code takes one byte a cell.
    with peers.one_thread_each(machine.THREADS) as pool:
        *one_index, sharded = peers.faiss_one_by_one(data, metric, pool)
        for rivals in (one_index, [sharded]):
            figure = checked_race(Judge(data, metric), ours, rivals, 6 if cached else 3.5)
            yield figure.per_query(len(data.queries))


def against_hnsw() -> Iterator[Figure]:
    data = datasets.embeddings()
    model = fit(data, COSINE)
    graph = peers.faiss_hnsw(data, model.query(data.queries, K).distances[:, -1:], recall=0.99)
    figure = checked_race(Judge(data, COSINE), lambda: model.query(data.queries, K), [graph], 1.25)
    yield replace(figure, against=graph.name)


CASES = [
    *(
        Case(f"batch/{metric.name}/{name}", partial(batch, source, metric, 4), avx2=True)
        for name, source in LARGE.items()
        for metric in (EUCLIDEAN, COSINE)
    ),
    *(
        Case(f"single/{metric.name}/{name}", partial(single, source, metric), avx2=True)
        for name, source in LARGE.items()
        for metric in (EUCLIDEAN, COSINE)
    ),
    Case("hnsw", against_hnsw, avx2=True),
    *(
        Case(f"small/{name}", partial(batch, source, EUCLIDEAN, 2), avx2=True)
        for name, source in SMALL.items()
    ),
]
