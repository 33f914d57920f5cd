"""PCA before the search, against scikit-learn's and against its own definition."""

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from tests.contract.helpers import assert_same
from vicinal import core
from vicinal.cli import main
from vicinal.client import InvalidInput
from vicinal.core.machine.cpu import runnable_cpus
from vicinal.core.model import LocalModel
from vicinal.core.rows.scaling import as_measured
from vicinal.core.search.index import Paths
from vicinal.values.job import Job
from vicinal.values.pca import Pca
from vicinal.values.requests import FitRequest
from vicinal.values.table import Table


def correlated(count, columns, seed=0):
    mixing = np.random.default_rng(columns).normal(size=(columns, columns))
    return np.random.default_rng(seed).normal(size=(count, columns)) * 0.9 ** np.arange(columns) @ mixing + 5


def local(rows, keep, paths=None, **options):
    return LocalModel.fit(FitRequest(Table(rows), pca=Pca(keep), **options), Job(), paths=paths)


@pytest.mark.parametrize("shape", [(5000, 40), (25, 60)], ids=["tall", "wide"])
@pytest.mark.parametrize("pca", [1, 19, 0.9])
@pytest.mark.parametrize(("standardize", "whiten"), [(False, False), (True, False), (False, True)])
def test_distances_are_those_between_scikit_learns_components(api, shape, pca, standardize, whiten):
    rows, queries = correlated(*shape), correlated(9, shape[1], seed=1)
    reference = PCA(pca, whiten=whiten, svd_solver="full")
    steps = make_pipeline(StandardScaler(with_std=standardize), reference).fit(rows)
    model = api.fit(rows, pca=pca, whiten=whiten, standardize=standardize, metric="manhattan")
    expected = cdist(steps.transform(queries), steps.transform(rows), "cityblock")
    assert_allclose(model.pairwise(queries), expected, atol=1e-9)
    assert_array_equal(model.query(queries, 3).ids, expected.argsort(axis=1)[:, :3])
    info = model.info()
    assert (info.columns, info.pca, info.whiten) == (shape[1], reference.n_components_, whiten)
    assert info.variance_share == pytest.approx(reference.explained_variance_ratio_.sum())


def test_axes_point_as_scikit_learns_do():
    rows = load_digits().data
    assert_allclose(local(rows, 20).projection.weights.T, PCA(20).fit(rows).components_, atol=1e-9)


def test_predictions_match_a_pipeline_on_wine(api):
    frame, labels = load_wine(return_X_y=True, as_frame=True)
    steps = make_pipeline(StandardScaler(), PCA(0.8), KNeighborsClassifier(7)).fit(frame[::2], labels[::2])
    model = api.fit(frame[::2], labels=labels[::2], standardize=True, pca=0.8)
    shares = model.predict(frame[1::2].iloc[:, ::-1], 7).probabilities
    assert_allclose(shares, steps.predict_proba(frame[1::2]))


@pytest.mark.parametrize("pca", [2, 0.8])
def test_tuning_fits_pca_again_in_each_fold(api, pca):
    rows, folds, ks = correlated(120, 10), np.arange(120) % 4, [1, 3, 9]
    labels = rows[:, 0] > rows[:, 1]
    steps = make_pipeline(StandardScaler(), PCA(pca, whiten=True), KNeighborsClassifier())
    grid = GridSearchCV(steps, {"kneighborsclassifier__n_neighbors": ks}, cv=PredefinedSplit(folds))
    model = api.fit(rows, labels=labels, standardize=True, pca=pca, whiten=True)
    assert_allclose(
        model.tune(ks, folds=folds).scores[0], grid.fit(rows, labels).cv_results_["mean_test_score"]
    )
    with pytest.raises(InvalidInput, match="leak into the PCA"):
        api.fit(rows, labels=labels, pca=pca).tune(folds="loo")


def test_diagnosing_looks_at_the_components(api):
    rows = correlated(200, 10)
    found, variances = api.fit(rows, pca=2).diagnose(), PCA(2).fit(rows).explained_variance_
    assert found.column_names == ("component 1", "component 2")
    assert_allclose(found.column_shares, variances / variances.sum())


@pytest.mark.parametrize("cpu", runnable_cpus())
@pytest.mark.parametrize("keep", [1, 16, 21])
def test_components_are_added_left_to_right(cpu, keep):
    rows = correlated(203, 37).astype(np.float32)
    model = local(rows, keep, standardize=True)
    centered, expected = as_measured(rows, model.scaling) - model.projection.center, np.zeros((203, keep))
    for column, weights in zip(centered.T, model.projection.weights, strict=True):
        expected += column[:, np.newaxis] * weights
    assert_array_equal(model.projection.apply(rows, model.scaling, runnable_cpus()[cpu], Job()), expected)


def test_a_querys_bits_do_not_depend_on_its_batch(api):
    rows = correlated(3000, 50)
    model = api.fit(rows, pca=20, whiten=True)
    together = model.query(rows, 4)
    assert not together.distances[:, 0].any()
    assert_same(model.query_stored(k=3), (together.distances[:, 1:], together.ids[:, 1:]))
    for some in (slice(7, 8), slice(1305, 1318)):
        assert_same(model.query(rows[some], 4), (together.distances[some], together.ids[some]))


def test_the_fit_does_not_depend_on_the_instruction_set_or_the_cell_type():
    rows = np.round(correlated(1500, 37) * 10)
    expected = local(rows, 5).projection.weights
    for cpu, dtype in zip(
        runnable_cpus().values(), (np.float32, np.int16, np.float64, np.float32), strict=False
    ):
        assert_array_equal(local(rows.astype(dtype), 5, Paths(cpu)).projection.weights, expected)


def test_the_fit_does_not_depend_on_threads_and_leaves_blas_as_it_was():
    rows, fits = correlated(4000, 300), []
    try:
        for threads in (1, 3):
            core.set_threads(threads)
            with threadpool_limits(threads):
                before = threadpool_info()
                fits.append(local(rows, 10).projection)
                assert threadpool_info() == before
    finally:
        core.set_threads(None)
    assert_array_equal(fits[0].weights, fits[1].weights)
    assert_array_equal(fits[0].center, fits[1].center)


def test_the_model_keeps_its_own_copy_of_the_rows_as_sent():
    rows = (correlated(500, 6) * 10).astype(np.int16)
    model = local(given := rows.copy(), 2, Paths(rows_per_segment=200))
    given[:] = 0
    assert_array_equal(model.segments.values_at(np.arange(500)), rows, strict=True)
    assert model.info().bytes > rows.nbytes + 500 * 2 * 8


@pytest.mark.parametrize("count", [400, 5])
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(("scale", "shift"), [(2.0**660, 0), (2.0**-660, 0), (1, 2.0**30)])
def test_extreme_values_keep_their_digits(count, whiten, scale, shift):
    rows = np.round(correlated(count, 8) * 1024) / 1024
    plain, moved = (core.fit(each, pca=3, whiten=whiten).pairwise() for each in (rows, rows * scale + shift))
    assert_allclose(moved / (1 if whiten else scale), plain, rtol=1e-6 if shift else 1e-11)


def test_rows_that_never_vary_have_one_component(api):
    model = api.fit([[0.1, 7]] * 3, pca=0.5)
    assert (model.info().pca, model.pairwise().max()) == (1, 0)


def test_without_pca_info_says_so(api):
    info = api.fit([[1, 2]]).info()
    assert (info.pca, info.whiten, info.variance_share) == (None, False, None)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"pca": 0}, "at least 1"),
        ({"pca": 4}, "at most 3 components"),
        ({"pca": 1.0}, "share of the variance"),
        ({"pca": True}, "whole number"),
        ({"pca": "mle"}, "share of the variance"),
        ({"pca": float("nan")}, "NaN"),
        ({"whiten": True}, "give pca"),
        ({"pca": 3, "whiten": True}, "along only 2"),
        ({"pca": 2, "metric": "hamming"}, "without pca"),
    ],
)
def test_bad_options_are_refused(api, options, said):
    plane = correlated(20, 2)
    with pytest.raises(InvalidInput, match=said):
        api.fit(np.column_stack([plane, plane.sum(axis=1)]), **options)


def test_bad_searches_are_refused(api):
    model = api.fit([[0, 0], [1, 1], [2, 2.5]], pca=1)
    with pytest.raises(InvalidInput, match="without pca"):
        model.query([0, 0], 1, metric="hamming")
    with pytest.raises(InvalidInput, match="too large for float64"):
        model.query([1.7e308, 1.7e308], 1)


@pytest.mark.parametrize(("flags", "distance"), [("--pca 1", 5), ("--pca 0.9 --whiten", 1)])
def test_the_command_line_takes_pca(tmp_path, flags, distance):
    (file := tmp_path / "line.csv").write_text("a,b\n0,0\n3,4\n6,8\n")
    result = CliRunner().invoke(main, ["query", str(file), "--row", "10,5", "-k", "2", *flags.split()])
    assert [float(line.split(",")[-1]) for line in result.stdout.split()[1:]] == pytest.approx([0, distance])
    assert "Kept 1 component, with 100.0% of the variance." in result.stderr
