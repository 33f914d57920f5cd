"""Seeded rows of kinds and widths that the other benchmarks do not have."""

import numpy as np

from benchmarks.datasets import Data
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
