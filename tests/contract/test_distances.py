"""Each distance has one definition, and every call gives its bits."""

import math

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from tests import oracle
from tests.contract.helpers import METRICS, assert_same, definition, every_metric, named, stacked
from vicinal.client import InvalidInput


def sample(seed, count, columns=7):
    """Cells of mixed size, so that the order of a sum shows, with zeros and repeats among them."""
    rng = np.random.default_rng(seed)
    cells = rng.standard_normal((count, columns)) * 10.0 ** rng.integers(-2, 3, (count, columns))
    return np.where(rng.random(cells.shape) < 0.3, np.round(cells), cells)


@every_metric
def test_the_oracle_agrees_with_scipy(metric):
    queries, rows = sample(0, 9), sample(1, 40)
    options = metric | {"metric": metric["metric"].replace("manhattan", "cityblock")}
    assert_allclose(oracle.distances(queries, rows, **metric), cdist(queries, rows, **options), rtol=1e-12)


def test_the_oracle_adds_left_to_right():
    rows = [[2.0**53] + [1] * 16, [1] * 16 + [2.0**53]]
    assert oracle.distances([[0] * 17], rows, "manhattan").tolist() == [[2.0**53, 2.0**53 + 16]]


@every_metric
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
@pytest.mark.parametrize("columns", [1, 7, 67])
def test_every_call_gives_the_bits_of_the_definition(api, metric, dtype, columns):
    queries, rows = sample(0, 9, columns).astype(dtype), sample(1, 150, columns).astype(dtype)
    table, model = oracle.distances(queries, rows, **metric), api.fit(rows, **metric)
    assert_array_equal(api.pairwise(queries, rows, **metric), table, strict=True)
    assert_array_equal(model.pairwise(queries), table, strict=True)
    assert_same(model.query(queries, k=20), oracle.nearest(table, 20))
    assert_same(stacked(model.query_radius(queries, math.inf)), oracle.nearest(table, len(rows)))


@every_metric
def test_float64_queries_keep_their_digits_against_float32_rows(api, metric):
    queries, rows = sample(0, 9), sample(1, 150).astype(np.float32)
    assert_same(api.fit(rows, **metric).query(queries), definition(queries, rows, 5, **metric))


@every_metric
def test_a_table_of_rows_against_themselves(api, metric):
    rows = sample(1, 70)
    table = api.pairwise(rows, **metric)
    assert_array_equal(table, oracle.distances(rows, rows, **metric))
    assert_array_equal(table, table.T)
    assert not table.diagonal().any()
    assert_array_equal(api.fit(rows, **metric).pairwise(), table)


@pytest.mark.parametrize("fitted", [{}, {"metric": "cosine"}, {"metric": "minkowski", "p": 7}], ids=named)
def test_one_fit_answers_under_every_metric(api, fitted):
    queries, rows = sample(0, 4), sample(1, 300)
    model = api.fit(rows, **fitted)
    for metric in METRICS:
        assert_same(model.query(queries, **metric), definition(queries, rows, 5, **metric))
    assert_same(model.query(queries), definition(queries, rows, 5, **fitted))


def test_a_minkowski_model_can_be_asked_at_another_p(api):
    queries, rows = sample(0, 4), sample(1, 30)
    model = api.fit(rows, metric="minkowski", p=3)
    assert_same(model.query(queries, p=1.5), definition(queries, rows, 5, "minkowski", 1.5))


@pytest.mark.parametrize(("p", "twin"), [(1, "manhattan"), (2, "euclidean"), (math.inf, "chebyshev")])
def test_minkowski_has_the_bits_of_its_named_orders(api, p, twin):
    rows = sample(1, 50)
    assert_array_equal(api.pairwise(rows, metric="minkowski", p=p), oracle.distances(rows, rows, twin))


def test_a_name_may_have_any_case_and_outer_spaces(api):
    model = api.fit([[3, 4]], metric="  ManHattan\t")
    assert model.info().metric == "manhattan"
    assert model.query([0, 0], k=1).distances.item() == 7
    assert model.query([0, 0], k=1, metric="CHEBYSHEV ").distances.item() == 4


def test_cosine_of_zero_and_perpendicular_rows(api):
    table = api.pairwise([[0, 0], [0.1, 0.3], [-0.3, 0.1]], metric="cosine")
    assert table.tolist() == [[1, 1, 1], [1, 0, 1], [1, 1, 0]]


def test_hamming_compares_exactly(api):
    model = api.fit([[0.1 + 0.2, -0.0], [0.3, -0.0], [0.3, 5e-324]], metric="hamming")
    distances, ids = model.query([0.3, 0.0], k=3)
    assert (ids.tolist(), distances.tolist()) == ([[1, 0, 2]], [[0, 0.5, 0.5]])


def exact_distance(a, b, metric, p=None):
    a, b = ([mpmath.mpf(cell) for cell in row] for row in (a, b))
    gaps = [abs(x - y) for x, y in zip(a, b, strict=True)]
    match metric:
        case "cosine":
            return 1 - mpmath.fdot(a, b) / mpmath.sqrt(mpmath.fdot(a, a) * mpmath.fdot(b, b))
        case "canberra":
            return sum(gap / (abs(x) + abs(y)) for gap, x, y in zip(gaps, a, b, strict=True))
        case "chebyshev":
            return max(gaps)
    order = mpmath.mpf({"euclidean": 2, "manhattan": 1}.get(metric, p))
    return sum(gap**order for gap in gaps) ** (1 / order)


EXPONENTS = [-300, -200, -162, -155, -136, -100, -80, -40, 0, 40, 77, 100, 154, 155, 200, 300]
FULL_RANGE = [each for each in METRICS if each["metric"] != "hamming"]
FULL_RANGE += [{"metric": "minkowski", "p": p} for p in (1.5, 40, 500, 1e6)]


@pytest.mark.parametrize("metric", FULL_RANGE, ids=named)
def test_extreme_values_hold_twelve_digits(api, metric):
    """Each size meets itself and every other. The last rows mix all sizes in their own cells."""
    rng = np.random.default_rng(0)
    exponents = np.vstack([np.repeat([EXPONENTS], 4, axis=0).T, rng.choice(EXPONENTS, (4, 4))])
    queries, rows = rng.standard_normal((2, *exponents.shape)) * 10.0**exponents
    with mpmath.workprec(200):
        exact = [[float(exact_distance(query, row, **metric)) for row in rows] for query in queries]
    tolerance = {"atol": 4 * 2.0**-52, "rtol": 0} if metric["metric"] == "cosine" else {"rtol": 1e-12}
    table = api.pairwise(queries, rows, **metric)
    assert_allclose(table, exact, **tolerance)
    assert_same(api.fit(rows, **metric).query(queries), oracle.nearest(table, 5))


def test_a_very_small_p_holds_twelve_digits(api):
    queries, rows = (
        np.random.default_rng(0).standard_normal((2, 6, 3)) * np.logspace(-250, 200, 6)[:, np.newaxis]
    )
    with mpmath.workprec(200):
        exact = [[float(exact_distance(query, row, "minkowski", 0.01)) for row in rows] for query in queries]
    assert_allclose(api.pairwise(queries, rows, metric="minkowski", p=0.01), exact, rtol=1e-12)


def test_cosine_of_any_row_with_itself_is_zero(api):
    rows = np.random.default_rng(0).uniform(1, 1.7, (300, 5)) * np.logspace(-323, 308, 300)[:, np.newaxis]
    assert not api.pairwise(rows, metric="cosine").diagonal().any()


@pytest.mark.parametrize("metric", [*METRICS[:3], *METRICS[-2:]], ids=named)
def test_a_distance_too_large_for_float64_is_an_error_only_where_it_is_used(api, metric):
    model, query = api.fit([[1.5e308], [-1.5e308]], targets=[1, 2], **metric), [1.5e308]
    assert model.query(query, k=1).ids.tolist() == [[0]]
    assert model.query_radius(query, 1e308).ids[0].tolist() == [0]
    assert model.predict(query, k=1).values.tolist() == [1]
    for call in (
        lambda: model.query(query, k=2),
        lambda: model.query_radius(query, math.inf),
        lambda: model.query_stored(k=1),
        lambda: model.predict(query, k=2, weights="distance"),
        lambda: model.pairwise(query),
        lambda: list(api.pairwise_blocks([[1.5e308], [-1.5e308]], **metric)),
    ):
        with pytest.raises(InvalidInput, match="float64"):
            call()
