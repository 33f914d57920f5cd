"""Seeded tables of the kinds that break filters, and models with a path forced."""

from dataclasses import replace

import numpy as np

from vicinal.core.api import LocalBackend
from vicinal.core.model import LocalModel
from vicinal.core.search.filters.ladders import filters_for
from vicinal.values.conversion import as_table
from vicinal.values.job import Job
from vicinal.values.metric import MetricChoice
from vicinal.values.model import Model
from vicinal.values.requests import FitRequest

METRICS = [
    *({"metric": name} for name in ("euclidean", "manhattan", "chebyshev", "cosine", "hamming", "canberra")),
    *({"metric": "minkowski", "p": p} for p in (0.1, 0.5, 3, 40)),
]


def paired_filters(metric, _, cpu):
    """The ladder of a large table on a CPU with spare adders, wherever that can run."""
    return filters_for(metric, (10**6, 100), replace(cpu, spare_adders="vpdpbusd" in (cpu.byte_dot or "")))


def _planted(random, shape, values):
    table = random.normal(size=shape)
    cells = random.choice(table.size, len(values) * 3)
    table.flat[cells] = np.repeat(values, 3)
    return table


def _near_ties(random, shape):
    """Distances that differ only in their last bits."""
    return random.integers(-1, 2, shape) * (1 + random.integers(3, size=shape) * 2.0**-52)


KINDS = {
    "normal": lambda random, shape: random.normal(size=shape).astype(np.float32),
    "tied": lambda random, shape: random.integers(3, size=shape).astype(np.uint8),
    "nearly tied": _near_ties,
    "duplicates": lambda random, shape: random.normal(size=(40, shape[1]))[random.zipf(1.5, shape[0]) % 40],
    "clumped": lambda random, shape: (
        random.normal(size=shape) + 1e4 * random.normal(size=(5, shape[1]))[random.integers(5, size=shape[0])]
    ),
    "offset": lambda random, shape: 3e9 + random.normal(size=shape) * 1e-3,
    "heavy-tailed": lambda random, shape: random.standard_cauchy(shape) ** 3,
    "uneven columns": lambda random, shape: random.normal(size=shape) * np.logspace(-9, 9, shape[1]),
    "uneven rows": lambda random, shape: (
        random.normal(size=shape) * 10.0 ** random.integers(-200, 200, (shape[0], 1))
    ),
    "sorted": lambda random, shape: np.sort(random.normal(size=shape), axis=0),
    "sparse": lambda random, shape: random.normal(size=shape) * (random.random(shape) < 0.1),
    "huge": lambda random, shape: random.normal(size=shape) * 1e200,
    "tiny": lambda random, shape: random.normal(size=shape) * 1e-200,
    "subnormal": lambda random, shape: random.integers(-9, 9, shape) * 5e-324,
    "outliers": lambda random, shape: _planted(random, shape, [3e22, -1e150, 1e-300, 1e12, 1e39]),
}


def fit_with(paths, rows, metric=None, p=None, **options):
    request = FitRequest(as_table(rows, "rows"), MetricChoice(metric, p), **options)
    return Model(LocalBackend(LocalModel.fit(request, Job(), paths=paths)))


def assert_nearest(found, table, k):
    order = table.argsort(axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(found.ids, order)
    np.testing.assert_array_equal(found.distances, np.take_along_axis(table, order, axis=1))


def assert_within(found, table, radius, limit=None):
    assert len(found.ids) == len(table)
    for distances, ids, row in zip(*found, table, strict=True):
        order = row.argsort(kind="stable")[: np.count_nonzero(row <= radius)][:limit]
        assert np.array_equal(ids, order)
        assert np.array_equal(distances, row[order])
