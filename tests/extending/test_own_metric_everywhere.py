"""A metric of one's own in tuning, diagnosis and clustering."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, squareform
from sklearn.cluster import DBSCAN
from vega_datasets import local_data

from vicinal import core
from vicinal.client import InvalidInput
from vicinal.core.machine.threads import in_parallel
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


@pytest.mark.parametrize("method", TAKE_ANY_METRIC)
def test_every_method_that_takes_a_metric_takes_ones_own(own, method):
    options, metric = OPTIONS[method], own.metric("stretched")
    expected = core.cluster(ROWS * STRETCH, method, metric="manhattan", **options)
    assert expected.labels.max() > 0
    for found in (
        own.cluster(ROWS, method, metric=metric, **options),
        own.fit(ROWS, metric=metric).cluster(method, **options),
    ):
        for name in ("labels", "core", "probabilities", "merges", "medoids", "cost"):
            assert_array_equal(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize("method", [method for method in METHODS if method not in TAKE_ANY_METRIC])
def test_the_euclidean_methods_refuse_it(own, method):
    with pytest.raises(InvalidInput, match="for stretched, use"):
        own.cluster(ROWS, method, metric=own.metric("stretched"), **OPTIONS[method])


@pytest.mark.parametrize("method", TAKE_ANY_METRIC)
def test_clustering_names_a_broken_metric(own, method):
    with pytest.raises(InvalidInput, match="'holed' returned NaN"):
        own.cluster(ROWS, method, metric=own.metric("holed"), **OPTIONS[method])


def test_clustering_does_not_lean_on_the_triangle_inequality():
    rows = np.random.default_rng(0).uniform(0, 60, (2500, 2))
    table = squared(rows, rows)
    expected = DBSCAN(2.5, metric="precomputed").fit_predict(table)
    assert_array_equal(core.cluster(rows, "dbscan", radius=2.5, metric=squared).labels, expected)
    for method in ("single", "complete", "average"):
        heights = core.cluster(rows, method, n_clusters=3, metric=squared).merges[:, 2]
        assert_allclose(heights, linkage(squareform(table), method)[:, 2])


def test_airports_cluster_by_kilometers(own):
    places = local_data.airports()[["latitude", "longitude"]][::3]
    expected = DBSCAN(100, metric="precomputed").fit_predict(core.haversine(places.values, places.values))
    assert_array_equal(
        own.cluster(places, "dbscan", radius=100, metric=own.metric("haversine")).labels, expected
    )


@pytest.mark.parametrize("folds", [4, "loo"])
def test_tuning_compares_it_with_the_built_in_ones(own, folds):
    expected = core.fit(ROWS * STRETCH, labels=LABELS, metric="manhattan").tune(folds=folds).scores[0]
    tuned = own.fit(ROWS, labels=LABELS).tune(folds=folds, metrics=["cosine", own.metric("stretched")])
    assert tuned.metrics == ("cosine", "stretched")
    assert_array_equal(tuned.scores[1], expected)
    model = own.fit(ROWS, labels=LABELS, metric=own.metric("stretched"))
    assert_array_equal(model.tune(folds=folds).scores[0], expected)
    with pytest.raises(InvalidInput, match="'holed' returned NaN"):
        model.tune(folds=folds, metrics=[own.metric("holed")])


def test_diagnosis_finds_the_axiom_that_it_breaks(own):
    axioms = own.fit(ROWS, metric=own.metric("squared")).diagnose().axioms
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
