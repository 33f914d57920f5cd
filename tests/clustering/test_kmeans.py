"""k-means, and the assignment to centers that the map shares."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from tests import oracle
from tests.clustering.shapes import TABLES, clumps, digits, every_cpu, every_table, normal, renumbered
from vicinal import core
from vicinal.client import InvalidInput
from vicinal.core.clustering.assigning import Assigner
from vicinal.core.clustering.points import Points
from vicinal.core.rows.scaling import UNSCALED
from vicinal.core.search.index import Paths
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import CELL_TYPES


def nearest(rows, centers):
    return oracle.distances(rows, centers, "euclidean").argmin(axis=1)


def lloyd(rows, centers, rounds):
    for _ in range(rounds):
        labels = nearest(rows, centers)
        centers = np.array([rows[labels == group].mean(axis=0) for group in range(len(centers))])
    return nearest(rows, centers), centers


def assigned(rows, centers, cpu):
    return Assigner(Points(rows, UNSCALED, Metric(), Paths(cpu=cpu), Job())).nearest(centers)


@every_cpu
@every_table
def test_assignment_is_the_definitions(cpu, table):
    rows = TABLES[table]()
    for count in (1, 6, 83):
        centers = rows[:count] + normal(count, rows.shape[1]) / 10
        assert_array_equal(assigned(rows, centers, cpu), nearest(rows, centers))


@every_cpu
@pytest.mark.parametrize("columns", [1, 2, 64])
def test_assignment_of_rows_that_nearly_tie(cpu, columns):
    centers, random = normal(2, columns), np.random.default_rng(1)
    shares = 0.5 + random.choice([-1, 0, 1], 3000) * 10 ** random.uniform(-9, -2, 3000)
    rows = np.vstack([centers[0] + np.outer(shares, centers[1] - centers[0]), normal(500, columns)])
    centers = centers[[0, 1, 0]]
    assert_array_equal(assigned(rows, centers, cpu), nearest(rows, centers))


@every_cpu
def test_a_far_center_is_not_taken_for_a_near_one(cpu):
    rows, centers = normal(500, 2), np.array([[1e9, 0], [-30, 0], [0, -1e300]])
    assert set(assigned(rows, centers, cpu)) == {1}


@every_table
@pytest.mark.parametrize("rounds", [1, 4, 60])
def test_rounds_from_given_centers_are_lloyds(table, rounds):
    rows = TABLES[table]()
    labels, centers = lloyd(rows, rows[:9], rounds)
    found = core.cluster(rows, "kmeans", init=rows[:9], max_iterations=rounds)
    assert found.labels.tolist() == renumbered(labels)
    assert_allclose(found.centers[found.labels], centers[labels], rtol=1e-12, atol=1e-12)
    assert_allclose(found.cost, np.square(rows - centers[labels]).sum(), rtol=1e-9)


def test_it_ends_where_scikit_learn_does(api):
    rows = digits()
    expected = KMeans(10, init=rows[:10], n_init=1, tol=0).fit(rows)
    found = api.cluster(rows, "kmeans", init=rows[:10])
    assert found.labels.tolist() == renumbered(expected.labels_)
    assert_allclose(found.cost, expected.inertia_, rtol=1e-12)


def test_seeds_and_restarts():
    rows = digits()
    costs = [core.cluster(rows, "kmeans", n_clusters=10, seed=seed).cost for seed in (0, 0, 1)]
    assert costs[0] == costs[1] != costs[2]
    best = core.cluster(rows, "kmeans", n_clusters=10, restarts=10).cost
    assert best <= min(costs[0], 1.002 * KMeans(10, n_init=10, random_state=0).fit(rows).inertia_)


def test_the_mean_of_the_weights(api, crowd):
    found = api.cluster(crowd.rows[:, 1:], "kmeans", n_clusters=1)
    assert (round(found.centers[0, 0], 4), round(found.cost, 3)) == (53.3636, 4742.545)


@pytest.mark.parametrize("method", ["kmeans", "kmedoids"])
def test_few_distinct_rows(api, method):
    found = api.cluster(rows := [[2, 2]] * 5 + [[8, 8]] * 2, method, n_clusters=2)
    assert (found.labels.tolist(), found.cost) == ([0] * 5 + [1] * 2, 0)
    assert found.centers.tolist() == [[2, 2], [8, 8]]
    with pytest.raises(InvalidInput, match="n_clusters is 3, but only 2 of the 7 rows are distinct"):
        api.cluster(rows, method, n_clusters=3)
    with pytest.raises(InvalidInput, match="only 1 of the 2 rows"):
        api.cluster([[0.0], [-0.0]], method, n_clusters=2)


def test_centers_that_get_no_row_are_moved():
    rows = np.repeat([[0.1], [0.7], [5.3], [9.9]], 3, axis=0)
    found = core.cluster(rows, "kmeans", init=[[1e30], [1e30], [-1e30], [3e30]], max_iterations=1)
    assert (found.centers.ravel().tolist(), found.cost) == ([0.1, 0.7, 5.3, 9.9], 0)


@pytest.mark.parametrize("dtype", CELL_TYPES)
def test_each_cell_type_gives_what_its_float64_copy_gives(dtype):
    rows = np.random.default_rng(0).integers(-100, 100, (200, 11)).clip(0 if dtype.kind in "ub" else None)
    rows = (rows * (1 + (dtype.kind == "u"))).astype(dtype)
    found, expected = (core.cluster(each, "kmeans", n_clusters=4) for each in (rows, rows.astype(float)))
    assert_array_equal(found.centers, expected.centers, strict=True)


def test_standardized_centers_come_and_go_in_the_units_sent(api):
    rows = TABLES["wine"]()
    mean, deviation = rows.mean(axis=0), rows.std(axis=0)
    labels, centers = lloyd(scaled := (rows - mean) / deviation, scaled[:3], 30)
    for found in (
        api.cluster(rows, "kmeans", init=rows[:3], standardize=True),
        api.fit(rows, standardize=True).cluster("kmeans", init=rows[:3]),
    ):
        assert_allclose(found.centers[found.labels], centers[labels] * deviation + mean, rtol=1e-12)
        assert_allclose(found.cost, np.square(scaled - centers[labels]).sum(), rtol=1e-12)


@pytest.mark.parametrize("whiten", [False, True])
def test_centers_under_pca_come_and_go_in_the_units_sent(api, whiten):
    rows = TABLES["wine"]()
    mean, deviation, pca = rows.mean(axis=0), rows.std(axis=0), PCA(3, whiten=whiten)
    labels, centers = lloyd(projected := pca.fit_transform((rows - mean) / deviation), projected[:3], 30)
    model = api.fit(rows, standardize=True, pca=3, whiten=whiten)
    found = model.cluster("kmeans", init=rows[:3])
    assert_allclose(found.centers[found.labels], pca.inverse_transform(centers[labels]) * deviation + mean)
    found = model.cluster("kmedoids", n_clusters=3)
    assert_array_equal(found.centers, rows[found.medoids])


def test_init_is_matched_to_the_features(api, crowd):
    init = pd.DataFrame({"weight": [30, 70], "height": [130, 180]})
    expected = api.cluster(crowd.rows, "kmeans", init=[[130, 30], [180, 70]], max_iterations=1)
    assert_array_equal(
        api.cluster(crowd.frame, "kmeans", init=init, max_iterations=1).centers, expected.centers
    )
    with pytest.raises(InvalidInput, match="init centers have 3 columns"):
        api.cluster(crowd.rows, "kmeans", init=[[1, 2, 3]])


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**-70, 2.0**400])
def test_a_power_of_two_only_scales_the_result(scale):
    rows = clumps(300, 4, 2)
    found, expected = (
        core.cluster(each, "kmeans", n_clusters=9, restarts=4) for each in (rows * scale, rows)
    )
    assert_array_equal(found.centers, expected.centers * scale)
    assert found.cost == expected.cost * scale * scale


def test_means_far_from_the_origin_are_rounded_once():
    gaps = np.random.default_rng(0).integers(1000, size=(50_000, 1))
    assert core.cluster(1e15 + gaps, "kmeans", n_clusters=1).centers[0, 0] == 1e15 + gaps.mean()


def test_a_cost_past_float64_is_refused_unless_standardized(api):
    rows = np.array([[0, 0], [3, 4], [9, 12]]) * 1e200
    with pytest.raises(InvalidInput, match="squared distances to the centers is too large"):
        api.cluster(rows, "kmeans", n_clusters=2)
    assert_allclose(
        api.cluster(rows, "kmeans", n_clusters=1, standardize=True).centers, [[4e200, 16e200 / 3]]
    )
