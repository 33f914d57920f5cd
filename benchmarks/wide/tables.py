"""Seeded rows of kinds and widths that the other benchmarks do not have."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.datasets import Data
from benchmarks.search import title
from vicinal.values.metric import Metric
from vicinal.values.table import Array

QUERIES = 200


def random() -> np.random.Generator:
    return np.random.default_rng(8191)


def _split(name: str, table: Array) -> Data:
    return Data(name, table[QUERIES:], table[:QUERIES])


def measurements(rows: int, columns: int) -> Data:
    """Float64 rows in 12 overlapping groups. Row i, or query i, is of group i % 12."""
    rng = random()
    centers = rng.normal(50, 1, (12, columns))
    groups = np.concatenate([np.arange(QUERIES), np.arange(rows)]) % len(centers)
    return _split("float64", centers[groups] + rng.standard_normal((len(groups), columns)))


def vectors(rows: int, columns: int) -> Data:
    """Float32 rows whose columns have less and less spread, as those of embeddings do."""
    spreads = (np.arange(1, columns + 1) ** -0.4).astype(np.float32)
    return _split("float32", random().standard_normal((QUERIES + rows, columns), np.float32) * spreads)


def counts(rows: int, columns: int) -> Data:
    rng = random()
    return _split("int64 counts", rng.poisson(rng.gamma(2, 2, columns), (QUERIES + rows, columns)))


def mostly_zeros(rows: int, columns: int) -> Data:
    """One cell in 20 is not zero."""
    cells = random().random((QUERIES + rows, columns), np.float32)
    return _split("95% zeros", np.where(cells < 0.05, 100 * cells, 0))


def booleans(rows: int, columns: int) -> Data:
    return _split("booleans", random().random((QUERIES + rows, columns), np.float32) < 0.3)


@dataclass(frozen=True)
class Kind:
    """Rows of one kind and width, and the metric that they are measured by."""

    source: Callable[[int, int], Data]
    columns: int
    metric: Metric

    def data(self, rows: int) -> Data:
        data = self.source(rows, self.columns)
        return replace(data, name=f"{title(self.metric)}, {data.name}")

    @property
    def options(self) -> dict[str, Any]:
        return {"metric": self.metric.name, "p": self.metric.p}

    @property
    def parameters(self) -> dict[str, Any]:
        """The same for an estimator."""
        return self.options | {"p": self.metric.p or 2}


KINDS = {
    "vectors": Kind(vectors, 97, Metric("euclidean")),
    "zeros": Kind(mostly_zeros, 301, Metric("cosine")),
    "counts": Kind(counts, 43, Metric("manhattan")),
    "booleans": Kind(booleans, 167, Metric("hamming")),
    "narrow": Kind(measurements, 5, Metric("chebyshev")),
    "table": Kind(measurements, 23, Metric("euclidean")),
    "canberra": Kind(counts, 19, Metric("canberra")),
    "minkowski": Kind(measurements, 11, Metric("minkowski", 3)),
}


def names(count: int, prefix: str) -> list[str]:
    """Distinct texts, in no order."""
    return [f"{prefix}-{number}" for number in random().permutation(count).tolist()]


def choices(count: int, distinct: int, prefix: str) -> list[str]:
    """Item i is text number i % distinct."""
    return [f"{prefix} {number % distinct}" for number in range(count)]


def columns_of(rows: Array) -> dict[str, Array]:
    return {f"feature {place}": column.copy() for place, column in enumerate(rows.T)}
