import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from tests import oracle
from tests.clustering.shapes import TABLES, clumps, digits, every_cpu, normal, on_cpu, renumbered
from tests.contract.helpers import every_metric
from vicinal import core
from vicinal.client import InvalidInput


def costs_of_swapping(table, medoids, gone):
    """The cost with each row in the place of one medoid."""
    return np.minimum(table, table[:, np.delete(medoids, gone)].min(axis=1, keepdims=True)).sum(axis=0)


def pam_cost(table, groups):
    """Plain swaps from a random start, until none helps."""
    medoids, cost, before = np.random.default_rng(0).choice(len(table), groups, replace=False), np.inf, None
    while cost != before:
        before = cost
        for gone in range(groups):
            if (costs := costs_of_swapping(table, medoids, gone)).min() < cost:
                medoids[gone], cost = costs.argmin(), costs.min()
    return cost


def assert_describes(found, rows, table):
    gaps = table[np.arange(len(rows)), found.medoids[found.labels]]
    assert_array_equal(gaps, table[:, found.medoids].min(axis=1))
    assert_allclose(found.cost, gaps.sum(), rtol=1e-12)
    assert_array_equal(found.centers, rows[found.medoids])
    assert found.labels.tolist() == renumbered(found.labels)
    assert not found.sampled


def assert_no_swap_helps(found, table):
    for gone in range(len(found.medoids)):
        assert costs_of_swapping(table, found.medoids, gone).min() >= found.cost * (1 - 1e-12)


def test_the_medoid_of_the_weights(api, crowd):
    found = api.cluster(crowd.rows[:, 1:], "kmedoids", n_clusters=1, metric="manhattan")
    assert (found.centers.tolist(), found.cost) == ([[57]], 188)
    assert crowd.rows[found.medoids, 1] == [57]


@every_metric
@pytest.mark.parametrize("table", ["wine", "clumps", "plane"])
def test_the_cost_is_within_a_percent_of_pams(metric, table):
    rows = TABLES[table]()[:300]
    distances = oracle.distances(rows, rows, **metric)
    for groups in (2, 7, 40):
        found = core.cluster(rows, "kmedoids", n_clusters=groups, **metric)
        assert_describes(found, rows, distances)
        assert found.cost <= 1.01 * pam_cost(distances, groups)


def test_several_batches_of_candidates(api):
    rows = digits()
    found, table = api.fit(rows).cluster("kmedoids", n_clusters=10), cdist(rows, rows)
    assert_describes(found, rows, table)
    assert found.cost <= 1.01 * pam_cost(table, 10)


def test_no_swap_improves_the_result_under_a_metric_of_ones_own():
    rows = clumps(80, 3, 1)
    table = cdist(rows, rows, "sqeuclidean")
    found = core.cluster(rows, "kmedoids", n_clusters=6, metric=lambda a, b: cdist(a, b, "sqeuclidean"))
    assert_describes(found, rows, table)
    assert_no_swap_helps(found, table)


def test_distinct_rows_at_no_distance_still_give_the_groups_asked_for(api):
    rows = [[1, 0], [2, 0], [4, 0], [0, 0]]
    for groups in range(1, 5):
        found = api.cluster(rows, "kmedoids", n_clusters=groups, metric="cosine")
        assert (found.labels[found.medoids].tolist(), found.cost) == (list(range(groups)), 1)


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
def test_a_power_of_two_only_scales_the_cost(scale):
    rows = normal(100, 3)
    found, expected = (core.cluster(each, "kmedoids", n_clusters=5) for each in (rows * scale, rows))
    assert (found.medoids.tolist(), found.cost) == (expected.medoids.tolist(), expected.cost * scale)


@pytest.mark.parametrize("rows", [[[-1e308], [1e308]], [[-8e307], [0], [8e307]] * 3])
def test_a_distance_or_cost_past_float64_is_refused(api, rows):
    with pytest.raises(InvalidInput, match="too large for float64"):
        api.cluster(rows, "kmedoids", n_clusters=1)


def test_a_metric_that_differs_both_ways_is_measured_from_each_row_to_its_medoid():
    def uphill(a, b):
        return cdist(a, b) + 5 * (b[:, 0] - a[:, :1]).clip(0)

    rows = normal(90, 2)
    assert_no_swap_helps(core.cluster(rows, "kmedoids", n_clusters=4, metric=uphill), uphill(rows, rows))


@pytest.mark.parametrize("count", [70, 800])
def test_a_far_outlier_does_not_swamp_the_others_prices(count):
    rows = np.vstack([normal(count, 2), [[1e30, 0]]])
    assert_no_swap_helps(core.cluster(rows, "kmedoids", n_clusters=2), cdist(rows, rows))


@pytest.mark.parametrize("scale", [2.0**1010, 2.0**1016])
def test_the_medoid_is_found_where_only_other_sums_would_overflow(scale):
    rows = normal(201, 1)
    for seed in range(5):
        found = core.cluster(rows * scale, "kmedoids", n_clusters=1, seed=seed)
        assert found.centers.item() == np.median(rows) * scale


@every_cpu
def test_the_cpu_changes_nothing(cpu):
    rows = clumps(333, 5, 2).round()
    expected = core.cluster(rows, "kmedoids", n_clusters=20)
    assert_array_equal(on_cpu(cpu, rows, "kmedoids", n_clusters=20).medoids, expected.medoids)
