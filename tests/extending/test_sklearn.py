"""`vicinal.sklearn` beside the estimators that it stands in for."""

import copy
import multiprocessing
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster, neighbors
from sklearn.datasets import load_wine, make_blobs
from sklearn.metrics import DistanceMetric
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks
from vega_datasets import local_data

import vicinal.sklearn as ours
from tests import oracle
from tests.contract.helpers import assert_same
from vicinal.core.machine.threads import thread_count

ESTIMATORS = [getattr(ours, name)() for name in ours.__all__]
ROWS, QUERIES = (np.random.default_rng(seed).normal(size=(count, 4)) for seed, count in enumerate((300, 40)))
LABELS = np.random.default_rng(2).choice(["ant", "bee", "cow"], len(ROWS))


def both(name, **parameters):
    theirs = cluster if name == "DBSCAN" else neighbors
    return getattr(ours, name)(**parameters), getattr(theirs, name)(**parameters)


def gap(a, b, scale=1):
    return scale * np.abs(a - b).sum()


def assert_same_graph(graph, expected):
    assert type(graph) is type(expected)
    assert (graph.nnz, graph.dtype) == (expected.nnz, expected.dtype)
    assert_allclose(graph.toarray(), expected.toarray())


@parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_feature_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


METRICS = [
    {},
    *({"p": p} for p in (1, 3, np.inf)),
    *({"metric": name} for name in ("l1", "l2", "cityblock", "infinity", "p", "cosine", "canberra")),
    *({"metric": name} for name in ("sqeuclidean", "correlation", "braycurtis")),
    {"metric": "chebyshev", "p": 7, "algorithm": "kd_tree", "leaf_size": 3, "n_jobs": -1},
    {"p": None, "metric_params": {"p": 3}},
    {"metric_params": {"w": np.arange(1.0, 5)}},
    {"metric": "mahalanobis", "metric_params": {"VI": np.diag([1.0, 2, 3, 4])}},
    {"metric": "seuclidean", "metric_params": {"V": np.arange(1.0, 5)}},
    {"metric": gap, "metric_params": {"scale": 2}},
    {"metric": "pyfunc", "metric_params": {"func": gap}},
]


@pytest.mark.parametrize("parameters", METRICS, ids=lambda each: "-".join(map(str, each.values()))[:20])
def test_every_way_to_name_a_metric(parameters):
    mine, theirs = (each.fit(ROWS) for each in both("NearestNeighbors", **parameters))
    (distances, ids), expected = mine.kneighbors(QUERIES), theirs.kneighbors(QUERIES)
    assert_allclose(distances, expected[0], strict=True, rtol=1e-9)
    assert_array_equal(ids, expected[1], strict=True)
    assert mine.effective_metric_ == theirs.effective_metric_
    assert mine.get_params()["algorithm"] == theirs.algorithm


def test_haversine_on_airports():
    places = np.radians(local_data.airports()[["latitude", "longitude"]].to_numpy())
    mine, theirs = (each.fit(places) for each in both("NearestNeighbors", metric="haversine"))
    angles = mine.kneighbors(places)[0]
    assert_allclose(angles, theirs.kneighbors(places)[0], atol=1e-14)
    for radius in (0.02, 4):
        graphs = (each.radius_neighbors_graph(places[:50], radius, "distance") for each in (mine, theirs))
        assert_same_graph(*graphs)
    for place, angle in zip(places[:300], angles[:, -1], strict=False):
        assert len(mine.radius_neighbors([place], angle, return_distance=False)[0]) >= 5


def test_haversine_by_name_and_as_an_object():
    for metric in ("haversine", DistanceMetric.get_metric("haversine")):
        pair = [each.fit(ROWS[:, :2] / 3, ROWS[:, 2]) for each in both("KNeighborsRegressor", metric=metric)]
        assert_allclose(*(each.predict(QUERIES[:, :2] / 3) for each in pair))


@pytest.mark.parametrize("name", ["KNeighborsClassifier", "NearestNeighbors", "DBSCAN"])
def test_the_engine_does_the_measuring(name):
    """So far from the origin, scikit-learn's own brute search loses every digit."""
    rows, mine = ROWS + 1e9, getattr(ours, name)(algorithm="brute")
    mine.fit(rows, LABELS)
    distances, ids = oracle.nearest(table := oracle.distances(rows, rows, "euclidean", None), 5)
    if name == "DBSCAN":
        assert_array_equal(mine.labels_, cluster.DBSCAN(metric="precomputed").fit_predict(table))
        return
    assert_same(mine.kneighbors(rows), (distances, ids))
    if name == "KNeighborsClassifier":
        assert_allclose(mine.predict_proba(rows)[:, 0], (LABELS[ids] == "ant").mean(axis=1))


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: np.exp(-distances)])
@pytest.mark.parametrize("queries", [np.tile(QUERIES, (15, 1)), ROWS, None], ids=["many", "copies", "fitted"])
def test_votes_and_their_ties_are_scikit_learns(weights, queries):
    for labels in (LABELS, np.arange(len(ROWS)) % 140, np.column_stack([LABELS, LABELS[::-1]])):
        pair = [
            each.fit(ROWS, labels) for each in both("KNeighborsClassifier", n_neighbors=4, weights=weights)
        ]
        assert_array_equal(*(each.predict(queries) for each in pair), strict=True)
        assert_allclose(*(each.predict_proba(queries) for each in pair))
    pair = [each.fit(ROWS, ROWS[:, :2] ** 2) for each in both("KNeighborsRegressor", weights=weights)]
    assert_allclose(*(each.predict(queries) for each in pair), strict=True)


@pytest.mark.parametrize("queries", [QUERIES, None], ids=["given", "fitted"])
def test_radius_searches_and_graphs(queries):
    mine, theirs = (each.fit(ROWS) for each in both("NearestNeighbors", radius=0.9))
    for radius in (None, np.linspace(0, 2, len(ROWS if queries is None else queries))):
        found, expected = (
            each.radius_neighbors(queries, radius, sort_results=True) for each in (mine, theirs)
        )
        assert [(part.dtype, part.shape) for part in found] == [(part.dtype, part.shape) for part in expected]
        assert_allclose(np.concatenate(found[0]), np.concatenate(expected[0]))
        assert [each.tolist() for each in found[1]] == [each.tolist() for each in expected[1]]
    for method in ("kneighbors_graph", "radius_neighbors_graph"):
        for mode in ("connectivity", "distance"):
            assert_same_graph(*(getattr(each, method)(queries, mode=mode) for each in (mine, theirs)))


def test_a_transformer_feeds_a_precomputed_classifier():
    transformers = both("KNeighborsTransformer", n_neighbors=6)
    assert_same_graph(*(each.fit_transform(ROWS) for each in transformers))
    pipelines = map(make_pipeline, transformers, both("KNeighborsClassifier", metric="precomputed"))
    assert_array_equal(*(each.fit(ROWS, LABELS).predict(QUERIES) for each in pipelines))


@pytest.mark.parametrize(
    "convert",
    [sparse.csr_array, np.float32, np.asfortranarray, np.ndarray.tolist, lambda x: np.int64(x * 2**58) | 1],
)
def test_inputs_that_scikit_learn_takes(convert):
    pair = [each.fit(convert(ROWS)) for each in both("NearestNeighbors")]
    assert_array_equal(*(each.kneighbors(convert(QUERIES), return_distance=False) for each in pair))


@pytest.mark.parametrize("weights", [None, np.arange(400) % 4 / 2], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"metric": "minkowski", "p": 3}, {"metric": "l1", "min_samples": 3}, {"metric": "haversine"}],
)
def test_dbscan(parameters, weights):
    rows = make_blobs(400, centers=4, random_state=0)[0] / 10
    mine, theirs = (each.fit(rows, sample_weight=weights) for each in both("DBSCAN", eps=0.04, **parameters))
    assert theirs.labels_.max() > 1
    for name in ("labels_", "core_sample_indices_", "components_"):
        assert_array_equal(getattr(mine, name), getattr(theirs, name), strict=True)


def test_grid_search_in_worker_processes():
    grid = {"kneighborsclassifier__n_neighbors": [1, 4, 9], "kneighborsclassifier__p": [1, 2]}
    mine, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), each), grid, n_jobs=jobs).fit(
            *load_wine(return_X_y=True)
        )
        for each, jobs in zip(both("KNeighborsClassifier"), (2, 1), strict=True)
    )
    assert_array_equal(mine.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_fitted_estimator_works_in_another_process(method):
    estimator = ours.KNeighborsRegressor().fit(ROWS, ROWS[:, 0])
    queries = np.tile(QUERIES, (200, 1))  # Enough to have started the engine's threads before the fork.
    expected = estimator.predict(queries)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_array_equal(pool.apply_async(estimator.predict, [queries]).get(60), expected)


def test_a_copy_answers_as_fitted_even_after_set_params():
    estimator = ours.NearestNeighbors(metric="cosine").fit(ROWS).set_params(metric="l1")
    for twin in (copy.deepcopy(estimator), pickle.loads(pickle.dumps(estimator))):
        assert_same(twin.kneighbors(QUERIES), estimator.kneighbors(QUERIES))


@pytest.mark.parametrize("n_jobs", [None, 1])
def test_a_callable_stays_on_the_calling_thread_unless_n_jobs_allows_more(n_jobs):
    threads, before = set(), thread_count()

    def recorded(a, b):
        threads.add(threading.get_ident())
        return gap(a, b)

    ours.NearestNeighbors(metric=recorded, n_jobs=n_jobs).fit(ROWS).kneighbors(QUERIES)
    assert (threads, thread_count()) == ({threading.get_ident()}, before)


@pytest.mark.parametrize(
    ("parameters", "rows", "said"),
    [
        ({"metric": "nan_euclidean"}, ROWS, "nan_euclidean"),
        ({"metric": "cosine", "metric_params": {"w": 1}}, ROWS, r"metric_params \['w'\]"),
        ({"metric": "mahalanobis"}, ROWS, "mahalanobis.*VI"),
        ({"metric": "haversine"}, ROWS, "haversine.*two columns"),
        ({"algorithm": "hnsw"}, ROWS, "algorithm"),
        ({"n_jobs": 0}, ROWS, "n_jobs"),
        ({"n_neighbors": 301}, ROWS, "n_neighbors = 301, n_samples_fit = 300"),
        ({}, sparse.eye_array(20_000), "sparse input"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(parameters, rows, said):
    with pytest.raises(ValueError, match=said):
        ours.NearestNeighbors(**parameters).fit(rows).kneighbors(rows)
