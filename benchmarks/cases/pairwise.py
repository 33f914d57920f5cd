"""Whole tables of distances, against SciPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import vicinal.core as core
from benchmarks import datasets
from benchmarks.checks import Judge, scipy_table
from benchmarks.harness import Case, Figure, Side, race, require, speedup
from benchmarks.search import title
from vicinal.values.metric import METRIC_NAMES, Metric

METRICS = [Metric(name, 3 if name == "minkowski" else None) for name in METRIC_NAMES]
ROWS_BY_COLUMNS = {20: 20_000, 384: 2000}


def table(metric: Metric, columns: int) -> Iterator[Figure]:
    source = datasets.categories if metric.name == "hamming" else datasets.normal
    data = source(ROWS_BY_COLUMNS[columns], columns).asking(500 if metric.p is None else 50)
    wide = data.astype(np.float64)  # SciPy works in float64, and is not charged for converting.
    ours, peer = race(
        lambda: core.pairwise(data.queries, data.rows, metric=metric.name, p=metric.p),
        [Side("SciPy cdist", lambda: scipy_table(wide.queries, wide.rows, metric))],
    )
    Judge(data, metric).table(ours.answer)
    require(np.allclose(ours.answer, peer.answer, rtol=1e-12, atol=0), "the table is not SciPy's")
    yield speedup(str(data), ours, peer, 3 if metric.p is None else 1.7)


CASES = [
    Case(f"pairwise/{title(metric)}/{columns}", partial(table, metric, columns))
    for metric in METRICS
    for columns in ROWS_BY_COLUMNS
]
