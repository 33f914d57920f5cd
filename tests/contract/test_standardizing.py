"""`standardize=True` measures in units of each column's deviation among the fitted rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests import oracle
from tests.contract.helpers import METRICS, assert_same, definition, named

_CELLS = np.random.default_rng(0).standard_normal((2010, 4)) * [1, 1000, 0.001, 5] + [0, 0, 1, -300]
QUERIES, ROWS = np.split(_CELLS, [10])


def standardized(table, rows):
    rows = rows.astype(float)
    return (table - rows.mean(axis=0)) / rows.std(axis=0)


@pytest.mark.parametrize("metric", [each for each in METRICS if each["metric"] != "hamming"], ids=named)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_queries_and_rows_go_through_the_rows_mean_and_population_deviation(api, metric, dtype):
    rows = ROWS.astype(dtype)
    model = api.fit(rows, standardize=True, **metric)
    table = model.pairwise(QUERIES)
    expected = oracle.distances(standardized(QUERIES, rows), standardized(rows, rows), **metric)
    assert_allclose(table, expected, rtol=1e-7)
    assert_same(model.query(QUERIES), oracle.nearest(table, 5))
    assert_array_equal(model.pairwise(QUERIES[3]), table[3:4])


@pytest.mark.parametrize("metric", METRICS, ids=named)
def test_a_stored_row_sent_as_a_query_is_transformed_to_the_same_bits(api, metric):
    model = api.fit(ROWS, standardize=True, **metric)
    distances, ids = model.query(ROWS[:20], k=4)
    assert not distances[:, 0].any()
    assert_same(model.query_stored(range(20), k=3), (distances[:, 1:], ids[:, 1:]))


@pytest.mark.parametrize("flat", [0.1, 0, -7e200, 1e-200])
def test_a_flat_column_is_centered_and_not_scaled(api, flat):
    """The sum of many 0.1s is inexact, so a deviation computed from it would be tiny rather than 0."""
    model = api.fit([[flat, -1], [flat, 1]] * 501, standardize=True)
    moved = 3 * flat or 2.0
    assert model.query([moved, 1], k=1).distances.item() == abs(moved - flat)
    assert model.pairwise([flat, 1], metric="cosine")[0, :2].tolist() == [2, 0]


def test_one_row_is_all_flat_columns(api):
    assert api.fit([[1, 2]], standardize=True).query([4, 6], k=1).distances.item() == 5


@pytest.mark.parametrize("units", [1e200, 1e-200, [1e200, 1e-200, 1, 1e305]], ids=str)
def test_a_columns_unit_changes_nothing(api, units):
    distances, ids = api.fit(ROWS * units, standardize=True).query(QUERIES * units)
    expected = definition(standardized(QUERIES, ROWS), standardized(ROWS, ROWS), 5)
    assert_array_equal(ids, expected[1])
    assert_allclose(distances, expected[0], rtol=1e-10)


def test_a_column_may_span_all_of_float64(api):
    model = api.fit([[-1.7e308], [1.7e308], [1.7e308]], standardize=True)
    assert_allclose(model.pairwise([-1.7e308]), [[0, 4.5**0.5, 4.5**0.5]], rtol=1e-12)


def test_a_column_far_from_the_origin_keeps_its_deviation(api):
    model = api.fit([[1e15 - 1], [1e15 + 1]] * 500, standardize=True)
    assert_allclose(model.pairwise([1e15 + 3])[0, :2], [4, 2], rtol=1e-12)


def test_ties_are_judged_after_the_transform(api):
    distances, ids = api.fit([[0, 1024], [1, 0], [0, -1024], [-1, 0]], standardize=True).query([0, 0], k=4)
    assert ids.tolist() == [[0, 1, 2, 3]]
    assert len(set(distances[0])) == 1


def test_hamming_compares_the_values_as_sent(api):
    rows = [[1e-30], [2e-30], [1e6]]  # Centering would make the first two equal.
    assert api.fit(rows, standardize=True, metric="hamming").pairwise([2e-30]).tolist() == [[1, 0, 1]]
    assert api.fit(rows, standardize=True).query([2e-30], k=1, metric="hamming").ids.tolist() == [[1]]
