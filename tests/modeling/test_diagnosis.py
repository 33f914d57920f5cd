import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN

from vicinal import core
from vicinal.client import Breach, InvalidInput
from vicinal.server import embedded

QUERY = [150, 45]
NONE_FOUND = {"identity": None, "symmetry": None, "triangle": None}


def uniform(columns):
    return np.random.default_rng(0).random((200, 200))[:, :columns]


def only_warning(diagnosis):
    [warning] = diagnosis.warnings
    return warning


@pytest.mark.parametrize(
    ("unit", "standardize", "share"), [(1, False, 0.5117), (1000, False, 1.048e-6), (1000, True, 0.4641)]
)
def test_heights_share_of_the_squared_gaps(api, crowd, unit, standardize, share):
    found = api.fit(crowd.rows * [1, unit], standardize=standardize).diagnose([150, 45 * unit])
    assert_allclose(found.column_shares, [share, 1 - share], rtol=5e-4)


@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
def test_shares_among_stored_rows_are_those_of_every_pair(crowd, scale):
    squares = ((crowd.rows[:, None] - crowd.rows) ** 2).sum(axis=(0, 1))
    found = core.fit(crowd.rows * scale).diagnose()
    assert_allclose(found.column_shares, squares / squares.sum(), rtol=1e-12)
    assert (found.axioms, found.sampled) == (NONE_FOUND, False)


@pytest.mark.parametrize(
    ("columns", "metric", "contrast"),
    [
        *zip((1, 2, 5, 10, 50), ["euclidean"] * 5, (369.8, 28.34, 4.503, 1.979, 0.544), strict=True),
        (200, "euclidean", 0.235),
        (200, "cosine", 0.540),
        (200, "manhattan", 0.297),
        (200, "canberra", 0.266),
        (200, "chebyshev", 0.193),
        (200, "hamming", 0),
    ],
)
def test_contrast_falls_with_the_columns(api, columns, metric, contrast):
    found = api.fit(uniform(columns)).diagnose(metric=metric)
    assert found.contrast == pytest.approx(contrast, rel=2e-4, abs=5e-4)
    assert any("Contrast has collapsed" in warning for warning in found.warnings) == (contrast < 0.5)


def test_contrast_from_queries_passes_over_copies(api):
    rows = uniform(5)
    table = cdist(rows[:9], rows)
    nearest = np.sort(table)[:, 1]
    found = api.fit(np.repeat(rows, 7, axis=0)).diagnose(rows[:9])
    assert found.contrast == pytest.approx(np.median((table.max(axis=1) - nearest) / nearest))


def test_cosine_breaks_the_triangle_inequality(api):
    found = api.fit([[150, 45], [150, 52], [150, 60]], metric="cosine").diagnose()
    assert found.axioms["triangle"].ids == (0, 1, 2)
    assert_allclose(found.axioms["triangle"].distances, [0.000892, 0.001095, 0.003962], atol=5e-7)
    assert found.axioms["identity"] is found.axioms["symmetry"] is None


def test_cosine_breaks_identity_for_a_multiple_and_for_zeros(api):
    multiple = api.fit([[5, 1], [0.3, 0.7], [0.9, 2.1]], metric="cosine").diagnose().axioms["identity"]
    assert multiple.ids == (1, 2)
    zeros = api.fit([[5, 1], [0, 0]], metric="cosine").diagnose().axioms["identity"]
    assert (zeros.ids, zeros.distances) == ((1, 1), (1.0,))


def test_an_order_below_one_breaks_the_triangle_inequality(api):
    rows = np.random.default_rng(0).random((600, 2))
    breach = api.fit(rows).diagnose(metric="minkowski", p=0.5).axioms["triangle"]
    a, b, c = rows[list(breach.ids)]
    steps = [np.sqrt(abs(gap)).sum() ** 2 for gap in (a - b, b - c, a - c)]
    assert_allclose(breach.distances, steps)
    assert steps[0] + steps[1] < steps[2]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "hamming", "canberra"])
def test_rounding_and_copies_break_no_axiom(metric):
    on_a_line = np.outer(np.arange(-40, 40).repeat(2) / 10, [0.1, 0.7, -1.3])
    assert core.fit(on_a_line, metric=metric).diagnose().axioms == NONE_FOUND


def test_a_metric_of_ones_own_can_break_symmetry():
    def uphill(queries, rows):
        gaps = rows[:, 0] - queries
        return np.maximum(2 * gaps, -gaps)

    found = core.fit([[0], [1], [3]], metric=uphill).diagnose()
    assert found.axioms == {**NONE_FOUND, "symmetry": Breach((0, 2), (6.0, 3.0))}
    with embedded(metrics={"uphill": uphill}) as client:
        served = client.fit("slope", [[0], [1], [3]]).diagnose(metric="uphill")
    assert (served.metric, served.axioms, served.contrast) == ("uphill", found.axioms, found.contrast)


def test_pca_does_not_hide_a_swamping_column(api, crowd):
    assert "'weight' makes up" in only_warning(api.fit(crowd.frame * [1, 1000], pca=1).diagnose())
    assert api.fit(crowd.frame * [1, 1000], pca=2, standardize=True).diagnose().warnings == []


def test_the_radius_lets_dbscan_find_the_groups(api):
    rng = np.random.default_rng(0)
    groups = rng.normal(size=(3, 150, 2)) + np.array([[0, 0], [20, 0], [0, 20]])[:, None]
    rows = np.concatenate([*groups, rng.uniform(40, 200, (10, 2))])
    labels = DBSCAN(eps=api.fit(rows).diagnose().radius).fit_predict(rows)
    assert (labels.max(), set(labels[450:])) == (2, {-1})
    assert (labels[:450] >= 0).mean() > 0.95


def test_sound_rows_get_no_warning(api, crowd):
    assert api.fit(crowd.frame, labels=crowd.groups).diagnose(QUERY).warnings == []
    categories = np.random.default_rng(0).integers(3, size=(100, 6))
    assert api.fit(categories, metric="hamming").diagnose().warnings == []


def test_a_swamping_column_is_named_unless_the_metric_ignores_units(api, crowd):
    model = api.fit(crowd.frame * [1, 1000])
    assert "'weight' makes up 100.00%" in only_warning(model.diagnose())
    assert "standardize=True" in only_warning(model.diagnose())
    assert model.diagnose(metric="canberra").warnings == []
    in_grams = api.fit(crowd.frame, standardize=True).diagnose([150, 45_000])
    assert "the queries use the same units" in in_grams.warnings[0]


def test_degrees_are_pointed_to_haversine_and_not_to_standardizing(api, crowd):
    places = (crowd.frame / [100, 1]).set_axis(["Latitude", "start_lng"], axis=1)
    warning = only_warning(api.fit(places).diagnose())
    assert "core.haversine" in warning
    assert "standardize=True" not in warning
    assert "standardize=True" in only_warning(api.fit(places.set_axis(["late", "long"], axis=1)).diagnose())


def test_unequal_classes_get_a_warning(api):
    warning = only_warning(api.fit(uniform(3), labels=["well"] * 190 + ["ill"] * 10).diagnose())
    assert "'well' has 190 rows and 'ill' has 10" in warning
    assert "balanced=True" in warning


def test_hamming_on_measured_values_gets_a_warning(api, crowd):
    warning = api.fit(crowd.frame, metric="hamming").diagnose().warnings[0]
    assert "2 columns, such as 'height', hold what look like measured values" in warning


def test_rows_of_zeros_are_found_even_outside_the_sample(api):
    rows = np.random.default_rng(0).normal(size=(70_000, 2))
    rows[[54_321, 60_000]] = 0
    found = api.fit(rows, metric="cosine").diagnose([[1, 1], [0, 0], [2, 1]])
    assert "stored rows (2, starting at id 54321)" in found.warnings[0]
    assert "queries (1, starting at query 1)" in found.warnings[1]
    assert found.axioms["identity"].ids == (54_321, 54_321)


def test_a_sample_follows_the_seed_and_finds_the_nearest_among_all_rows():
    rows = np.random.default_rng(0).random((300_000, 2)) * [1, 2]
    model = core.fit(rows)
    first, again, other = model.diagnose(), model.diagnose(), model.diagnose(seed=1)
    assert first.sampled
    assert first.contrast == again.contrast != other.contrast
    assert_allclose(first.column_shares, [0.2, 0.8], atol=0.02)
    nearest = model.query_stored(np.arange(500), k=1).distances[:, 0]
    farthest = cdist(rows[:500], [[0, 0], [0, 2], [1, 0], [1, 2]]).max(axis=1)
    assert first.contrast == pytest.approx(np.median(farthest / nearest), rel=0.15)


@pytest.mark.parametrize("rows", [[[3, 4]], [[3, 4]] * 20], ids=["one row", "copies"])
def test_rows_with_no_gaps_give_finite_answers(api, rows):
    found = api.fit(rows).diagnose()
    assert (found.column_shares.tolist(), found.contrast, found.axioms) == ([0, 0], 0, NONE_FOUND)
    assert found.radius > 0


def test_bad_queries_are_refused(api, crowd):
    model = api.fit(crowd.rows)
    with pytest.raises(InvalidInput, match="no queries to diagnose"):
        model.diagnose(np.empty((0, 2)))
    with pytest.raises(InvalidInput, match="have 3 columns"):
        model.diagnose([1, 2, 3])
