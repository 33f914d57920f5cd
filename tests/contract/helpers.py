"""What the contract's tests share."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests import oracle

METRICS = [
    {"metric": "euclidean"},
    {"metric": "manhattan"},
    {"metric": "chebyshev"},
    {"metric": "cosine"},
    {"metric": "hamming"},
    {"metric": "canberra"},
    {"metric": "minkowski", "p": 3},
    {"metric": "minkowski", "p": 0.5},
]
OTHER_ROWS = 100_000


def named(options):
    return "-".join(map(str, options.values()))


every_metric = pytest.mark.parametrize("metric", METRICS, ids=named)
few_and_many_columns = pytest.mark.parametrize("columns", [3, 32], ids=["few-columns", "many-columns"])


def assert_same(answer, expected):
    """Two pairs of distances and ids agree, bit for bit."""
    assert_array_equal(answer[1], expected[1], strict=True)
    assert_array_equal(answer[0], expected[0], strict=True)


def definition(queries, rows, k, metric="euclidean", p=None):
    return oracle.nearest(oracle.distances(queries, rows, metric, p), k)


def widened(table, columns):
    """Columns of zeros change no distance but Hamming's."""
    table = np.atleast_2d(table)
    return np.pad(table, [(0, 0), (0, columns - table.shape[1])])


def planted(rows, columns, low, high):
    """Scatter the rows, in order, among 100,000 others with cells from `low` to `high`.

    Returns the table, and the id that each row has in it.
    """
    rows, rng = widened(rows, columns), np.random.default_rng(0)
    table = rng.uniform(low, high, (OTHER_ROWS + len(rows), columns)).astype(rows.dtype)
    places = np.sort(rng.choice(len(table), len(rows), replace=False))
    table[places] = rows
    return table, places


def stacked(answer):
    """The answer of a radius search that found as many rows for each query, as two tables."""
    return [np.array(part) for part in answer]
