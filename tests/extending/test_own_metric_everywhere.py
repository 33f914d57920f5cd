"""A metric of one's own in tuning, diagnosis and clustering."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from vega_datasets import local_data

from vicinal import core
from vicinal.client import InvalidInput
from vicinal.core.machine.threads import in_parallel
from vicinal.server import embedded
from vicinal.values.clustering import METHODS
from vicinal.values.job import Job

OPTIONS = {
    "dbscan": {"radius": 0.6},
    "hdbscan": {"min_cluster_size": 8},
    "som": {"grid": (2, 2)},
} | {method: {"n_clusters": 4} for method in ("single", "complete", "average", "ward", "kmeans", "kmedoids")}
TAKE_ANY_METRIC = [method for method, rules in METHODS.items() if rules.stand_in is None]
STRETCH = np.array([4, 1, 0.25])  # Powers of two round nothing.


def stretched(queries, rows):
    """Manhattan on stretched rows, which no built-in metric is on the rows as they are."""
    return cdist(queries * STRETCH, rows * STRETCH, "cityblock")


def squared(queries, rows):
    return cdist(queries, rows, "sqeuclidean")


def holed(queries, rows):
    return np.where(rows[:, 0] > 2, np.nan, stretched(queries, rows))


PLUGINS = {function.__name__: function for function in (stretched, squared, holed, core.haversine)}
ROWS = np.random.default_rng(0).normal(size=(700, 3)) * 0.4 + np.arange(700)[:, np.newaxis] % 4 * 3
LABELS = ROWS[:, 0] > ROWS[:, 1]


@pytest.fixture(scope="module")
def client():
    with embedded(metrics=PLUGINS) as client:
        yield client


@pytest.fixture(params=["core", "server"])
def api(request, client):
    """`metric(name)` is what stands for one of the plugins."""
    if request.param == "core":
        return SimpleNamespace(fit=core.fit, cluster=core.cluster, metric=PLUGINS.get)
    return SimpleNamespace(
        fit=lambda rows, **options: client.fit("own", rows, replace=True, **options),
        cluster=client.cluster,
        metric=str,
    )


@pytest.mark.parametrize("method", TAKE_ANY_METRIC)
def test_every_method_that_takes_a_metric_takes_ones_own(api, method):
    options, metric = OPTIONS[method], api.metric("stretched")
    expected = core.cluster(ROWS * STRETCH, method, metric="manhattan", **options)
    assert expected.labels.max() > 0
    for found in (
        api.cluster(ROWS, method, metric=metric, **options),
        api.fit(ROWS, metric=metric).cluster(method, **options),
    ):
        for name in ("labels", "core", "probabilities", "merges", "medoids", "cost"):
            assert_array_equal(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize("method", [method for method in METHODS if method not in TAKE_ANY_METRIC])
def test_the_euclidean_methods_refuse_it(api, method):
    with pytest.raises(InvalidInput, match="for stretched, use"):
        api.cluster(ROWS, method, metric=api.metric("stretched"), **OPTIONS[method])


@pytest.mark.parametrize("method", TAKE_ANY_METRIC)
def test_clustering_names_a_broken_metric(api, method):
    with pytest.raises(InvalidInput, match="'holed' returned NaN"):
        api.cluster(ROWS, method, metric=api.metric("holed"), **OPTIONS[method])


def test_airports_cluster_by_kilometers(api):
    places = local_data.airports()[["latitude", "longitude"]][::3]
    expected = DBSCAN(100, metric="precomputed").fit_predict(core.haversine(places.values, places.values))
    assert_array_equal(
        api.cluster(places, "dbscan", radius=100, metric=api.metric("haversine")).labels, expected
    )


@pytest.mark.parametrize("folds", [4, "loo"])
def test_tuning_compares_it_with_the_built_in_ones(api, folds):
    expected = core.fit(ROWS * STRETCH, labels=LABELS, metric="manhattan").tune(folds=folds).scores[0]
    tuned = api.fit(ROWS, labels=LABELS).tune(folds=folds, metrics=["cosine", api.metric("stretched")])
    assert tuned.metrics == ("cosine", "stretched")
    assert_array_equal(tuned.scores[1], expected)
    model = api.fit(ROWS, labels=LABELS, metric=api.metric("stretched"))
    assert_array_equal(model.tune(folds=folds).scores[0], expected)
    with pytest.raises(InvalidInput, match="'holed' returned NaN"):
        model.tune(folds=folds, metrics=[api.metric("holed")])


def test_diagnosis_finds_the_axiom_that_it_breaks(api):
    axioms = api.fit(ROWS, metric=api.metric("squared")).diagnose().axioms
    assert [name for name, breach in axioms.items() if breach is not None] == ["triangle"]


def test_a_request_to_tune_carries_no_code(client):
    with pytest.raises(InvalidInput, match="--metric-plugin"):
        client.fit("code", ROWS, labels=LABELS).tune(metrics=["cosine", stretched])


def test_a_failure_in_nested_work_is_what_every_thread_sees():
    job, failure = Job(), InvalidInput("the cause")

    def fail(_task):
        raise failure

    for work in (lambda: in_parallel(fail, [0], job), lambda: in_parallel(print, [0], job), job.check):
        with pytest.raises(InvalidInput, match="the cause"):
            work()
