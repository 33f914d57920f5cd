"""Inputs that have broken other systems, alone and planted among 100,000 other rows."""

import math
from dataclasses import dataclass, field

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests import oracle
from tests.contract.helpers import (
    OTHER_ROWS,
    assert_same,
    definition,
    few_and_many_columns,
    planted,
    stacked,
    widened,
)


@dataclass
class Search:
    """A query and its answer. `others` is the range of cells for rows that leave the answer alone."""

    rows: object
    query: object
    ids: list
    distances: list
    others: tuple
    metric: dict = field(default_factory=dict)
    tolerance: float = 0


def cancellation(far, dtype):
    rows = np.array([[far + 2, 0], [far + 1, 0], [far + 4, 0]], dtype)
    return Search(rows, np.array([far, 0], dtype), [1, 0, 2], [1, 2, 4], (-2 * far, 2 * far))


def right_triangles(unit):
    rows = np.array([[0, 0], [3, 4], [9, 12]]) * unit
    return Search(rows, rows[1], [1, 0, 2], [0, 5 * unit, 10 * unit], (20 * unit, 90 * unit), tolerance=1e-12)


def minkowski(p):
    return {"metric": "minkowski", "p": p}


COSINE, CANBERRA = {"metric": "cosine"}, {"metric": "canberra"}
SEARCHES = {
    "cancellation": cancellation(3e9, np.float64),
    "cancellation-float32": cancellation(70_000, np.float32),
    "large-p": Search([[30.0, 40], [6, 8]], [0, 0], [1, 0], [8, 40], (41, 90), minkowski(500), 1e-12),
    "large-p-small-gaps": Search(
        [[0.003, 0.004], [0.001, 0.002]], [0, 0], [1, 0], [0.002, 0.004], (0.005, 0.01), minkowski(500), 1e-12
    ),
    "infinite-p": Search([[3.0, 14]], [1, 5], [0], [9], (15, 90), minkowski(math.inf)),
    "p-below-one": Search([[4.0, 9]], [0, 0], [0], [25], (3, 90), minkowski(0.5)),
    "uint8": Search(np.uint8([[250], [20]]), np.uint8([5]), [1, 0], [15, 245], (150, 255)),
    "huge": right_triangles(1e200),
    "tiny": right_triangles(1e-200),
    "huge-cosine": Search([[1e78, 2e78]], [1e78, 2e78], [0], [0], (-1e78, 1e78), COSINE),
    "tiny-cosine": Search([[1e-80, 2e-80]], [1e-80, 2e-80], [0], [0], (-1e-80, 1e-80), COSINE),
    "canberra-opposite": Search([[-1e308]], [1e308], [0], [1], (1, 1e308), CANBERRA),
    "canberra-sum-overflows": Search([[1e308]], [1.5e308], [0], [0.2], (1, 1e308), CANBERRA, 1e-12),
    "zero-row": Search([[0.0, 0], [2, 0], [-1, 0]], [5, 0], [1, 0], [0, 1], (-9, -1), COSINE),
    "many-ties": Search([[0.0, 3], [3, 0], [0, -3], [-3, 0]] * 50, [0, 0], [0, 1, 2, 3, 4], [3] * 5, (2, 9)),
}
every_search = pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)


def assert_answers(model, queries, search, ids):
    distances, found = model.query(queries, k=len(ids))
    assert_array_equal(found, np.broadcast_to(ids, found.shape))
    assert_allclose(distances, np.broadcast_to(search.distances, found.shape), rtol=search.tolerance)
    within = model.query_radius(queries[:1], distances[0, -1], limit=len(ids))
    assert_same((within.distances[0], within.ids[0]), (distances[0], found[0]))


@every_search
def test_alone(api, search):
    assert_answers(api.fit(search.rows, **search.metric), np.array([search.query]), search, search.ids)
    table = api.pairwise([search.query], search.rows, **search.metric)
    assert_allclose(table[0, search.ids], search.distances, rtol=search.tolerance)


@every_search
@few_and_many_columns
def test_planted(api, search, columns):
    rows, places = planted(search.rows, columns, *search.others)
    batch = widened([search.query] * 5, columns)
    assert_answers(api.fit(rows, **search.metric), batch, search, places[search.ids])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_int8_does_not_wrap(api, metric):
    assert api.pairwise(np.int8([[127]]), np.int8([[-128]]), metric=metric).item() == 255
    assert api.fit(np.int8([[-128]]), metric=metric).query(np.int8([127]), k=1).distances.item() == 255


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_huge_and_tiny_rows_between_themselves(api, unit):
    table = api.pairwise(right_triangles(unit).rows)
    assert_allclose(table, np.array([[0, 5, 15], [5, 0, 10], [15, 10, 0]]) * unit, rtol=1e-12)


@few_and_many_columns
@pytest.mark.parametrize("kind", ["one cell of 3e22", "spread to 1e19", "huddled at 1e19", "spread to 1e-22"])
def test_rows_whose_squares_leave_the_range_of_float32(api, kind, columns):
    rows = np.random.default_rng(0).standard_normal((OTHER_ROWS, columns), np.float32)
    if kind == "one cell of 3e22":
        rows[0, 1] = 3e22
    else:
        rows = (1 + rows / 1000 if "huddled" in kind else rows) * np.float32(kind.split()[-1])
    model, queries = api.fit(rows), rows[:3] * np.float32(1.0001)
    for metric in ("euclidean", "cosine"):
        assert_same(model.query(queries, metric=metric), definition(queries, rows, 5, metric))


def test_cosine_stays_in_its_range(api):
    along, against = api.pairwise([[0.7] * 3], [[2.3] * 3, [-2.3] * 3], metric="cosine")[0]
    assert 0 <= along <= 1e-15
    assert 2 - 1e-15 <= against <= 2


def test_a_zero_row_lies_between_alike_and_opposite(api):
    distances, ids = api.fit([[0, 0], [2, 0], [-1, 0]], metric="cosine").query([5, 0], k=3)
    assert (ids.tolist(), distances.tolist()) == ([[1, 0, 2]], [[0, 1, 2]])


def test_flat_and_tiny_columns(api):
    model = api.fit([[0.1, 1e-20], [0.1, 2e-20], [0.1, 3e-20]], standardize=True)
    distances, ids = model.query([0.1, 2.9e-20], k=3)
    assert ids.tolist() == [[2, 1, 0]]
    assert_allclose(distances, [[0.122474, 1.102270, 2.327015]], atol=5e-7)


@pytest.fixture(params=[None, 3, 32], ids=["alone", "few-columns", "many-columns"])
def among(request):
    """Plants rows, or leaves them alone. The other rows are at least 20 from the origin in each column."""

    def plant(rows):
        rows = np.array(rows, float)
        return planted(rows, request.param, 20, 90) if request.param else (rows, np.arange(len(rows)))

    return plant


def test_a_row_among_its_duplicates(api, among):
    rows, places = among([[6], [6], [6], [10]])
    distances, ids = api.fit(rows).query_stored(places, k=1)
    assert_array_equal(ids[:, 0], places[[1, 0, 0, 0]])
    assert distances[:, 0].tolist() == [0, 0, 0, 4]


def test_a_radius_includes_its_boundary_and_no_more(api, among):
    rows, places = among([[5, 12], [0, 0], [13, 0], [13.000000000000002, 0]])
    assert_array_equal(api.fit(rows).query_radius(0 * rows[0], 13).ids[0], places[[1, 0, 2]])


def test_a_boundary_whose_square_rounds_down(api, among):
    rows, places = among([[1, 1, 1]])
    assert_array_equal(api.fit(rows).query_radius(0 * rows[0], math.sqrt(3)).ids[0], places)


@pytest.mark.parametrize("names", [["pear", "fig"], ["fig", "pear"]])
def test_a_tied_vote_goes_to_the_nearer_row(api, among, names):
    rows, places = among([[1], [-3]])
    labels = np.full(len(rows), "pear")
    labels[places] = names
    answer = api.fit(rows, labels=labels).predict(0 * rows[0], k=2)
    assert (answer.values.tolist(), answer.probabilities.tolist()) == ([names[0]], [[0.5, 0.5]])


def test_rows_at_no_distance_take_all_the_weight(api, among):
    rows, places = among([[4], [4], [9]])
    targets = np.full(len(rows), -1.0)
    targets[places] = [10, 30, 500]
    assert (
        api.fit(rows, targets=targets).predict(rows[places[0]], k=3, weights="distance").values.item() == 20
    )


def test_a_fit_larger_than_a_message(api):
    rows = np.random.default_rng(0).random((9000, 1000))
    assert_same(api.fit(rows).query(rows[[0, -1]]), definition(rows[[0, -1]], rows, 5))


def test_a_table_larger_than_a_message(api):
    rows = np.random.default_rng(0).random((1200, 4))
    assert_array_equal(api.pairwise(rows), oracle.distances(rows, rows, "euclidean"))


def test_queries_and_answers_larger_than_a_message(api):
    rng = np.random.default_rng(0)
    rows, queries = rng.random((40, 30)), rng.random((20_000, 30))
    model, expected = api.fit(rows, targets=np.arange(40)), definition(queries, rows, 32)
    assert_same(model.query(queries, k=32), expected)
    assert_same(stacked(model.query_radius(queries, 9, limit=32)), expected)
    assert_array_equal(model.predict(queries, k=32).values, expected[1].mean(axis=1))
