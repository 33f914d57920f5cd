"""The other metrics, against the faster of FAISS and scikit-learn."""

from collections.abc import Iterator
from functools import partial

from benchmarks import datasets, peers
from benchmarks.harness import Case, Figure
from benchmarks.search import nearest, title
from vicinal.values.metric import Metric

# Each metric's target, and as many queries as its peers answer in about a second.
TARGETS = {
    Metric("manhattan"): (5, 200),
    Metric("canberra"): (5, 100),
    Metric("chebyshev"): (10, 200),
    Metric("hamming"): (10, 100),
    Metric("minkowski", 0.5): (10, 32),
    Metric("minkowski", 3): (10, 32),
}


def search(metric: Metric, times: float, queries: int) -> Iterator[Figure]:
    source = datasets.categories if metric.name == "hamming" else datasets.normal
    data = source(100_000, 128).asking(queries)
    yield nearest(data, metric, peers.both(data, metric), times)


CASES = [Case(f"metric/{title(metric)}", partial(search, metric, *rest)) for metric, rest in TARGETS.items()]
