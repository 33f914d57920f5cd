"""Complete, average and Ward linkage."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage, linkage
from scipy.spatial.distance import cdist, squareform

from tests import oracle
from tests.clustering.shapes import TABLES, clumps, every_cpu, every_table, normal, on_cpu, renumbered
from tests.contract.helpers import every_metric
from vicinal import core
from vicinal.client import InvalidInput

every_linkage = pytest.mark.parametrize("method", ["complete", "average", "ward"])
on_a_table = pytest.mark.parametrize("method", ["complete", "average"])


def assert_same_merges(merges, expected):
    assert_array_equal(merges[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(merges[:, 2], expected[:, 2], rtol=1e-12)


def assert_each_merge_is_a_lowest(merges, height_of):
    """The definition of the linkage, which holds however ties are settled."""
    groups = {row: [row] for row in range(len(merges) + 1)}
    for name, (one, other, height, size) in enumerate(merges, len(groups)):
        lowest = min(height_of(groups[a], groups[b]) for a in groups for b in groups if a < b)
        assert_allclose([height, height_of(groups[one], groups[other])], lowest, rtol=1e-12, atol=1e-15)
        groups[name] = groups.pop(one) + groups.pop(other)
        assert len(groups[name]) == size


@every_linkage
def test_the_crowd_is_cut_as_scipy_cuts_it(api, crowd, method):
    rows = crowd.rows + normal(11, 2) / 100  # As they stand, some of its distances tie.
    expected = linkage(rows, method)
    found = api.cluster(rows, method, n_clusters=3)
    assert_same_merges(found.merges, expected)
    assert found.labels.tolist() == renumbered(fcluster(expected, 3, "maxclust"))
    assert_array_equal(api.fit(rows).cluster(method, height=found.merges[-3, 2]).labels, found.labels)


@every_linkage
@every_table
def test_merges_agree_with_scipy(method, table):
    rows = TABLES[table]()
    assert_same_merges(core.cluster(rows, method, n_clusters=1).merges, linkage(rows, method))


@on_a_table
@every_metric
def test_heights_agree_with_scipy_under_each_metric(method, metric):
    rows = clumps(150, 6, 2)
    expected = linkage(squareform(oracle.distances(rows, rows, **metric), checks=False), method)
    merges = core.cluster(rows, method, n_clusters=1, **metric).merges
    assert_allclose(merges[:, 2], expected[:, 2], rtol=1e-12)


@on_a_table
@every_metric
def test_tied_distances_still_merge_lowest_first(method, metric):
    rows = np.random.default_rng(0).integers(3, size=(30, 3))
    table, link = oracle.distances(rows, rows, **metric), {"complete": np.max, "average": np.mean}[method]
    merges = core.cluster(rows, method, n_clusters=1, **metric).merges
    assert_each_merge_is_a_lowest(merges, lambda one, other: link(table[np.ix_(one, other)]))


@pytest.mark.parametrize("rows", [np.random.default_rng(0).integers(3, size=(30, 3)) / 10, np.eye(20)])
def test_ward_on_tied_distances_still_merges_lowest_first(rows):
    def height_of(one, other):
        gap = np.linalg.norm(rows[one].mean(axis=0) - rows[other].mean(axis=0))
        return gap * np.sqrt(2 * len(one) * len(other) / (len(one) + len(other)))

    merges = core.cluster(rows, "ward", n_clusters=1).merges
    assert is_valid_linkage(merges)
    assert is_monotonic(merges)
    assert_each_merge_is_a_lowest(merges, height_of)


@every_cpu
@every_linkage
def test_each_instruction_set_gives_the_same_bits(cpu, method):
    rows = TABLES["outliers"]().round(1)
    expected = core.cluster(rows, method, n_clusters=1).merges
    assert_array_equal(on_cpu(cpu, rows, method, n_clusters=1).merges, expected)


@on_a_table
def test_a_metric_of_ones_own(method):
    rows = normal(100, 4)
    found = core.cluster(rows, method, n_clusters=2, metric=lambda a, b: cdist(a, b, "correlation"))
    assert_same_merges(found.merges, linkage(rows, method, "correlation"))


@every_linkage
def test_standardized_rows_are_what_merges(api, method):
    rows = TABLES["wine"]()
    expected = linkage((rows - rows.mean(axis=0)) / rows.std(axis=0), method)
    assert_same_merges(api.cluster(rows, method, n_clusters=3, standardize=True).merges, expected)


@every_linkage
def test_tied_merges_give_exactly_the_groups_asked_for(api, method):
    for groups in range(1, 5):
        assert len(set(api.cluster([[0], [10], [20], [30]], method, n_clusters=groups).labels)) == groups
    assert api.cluster([[4, 4]] * 70, method, height=0).labels.tolist() == [0] * 70
    alone = api.cluster([[4, 4]], method, n_clusters=1)
    assert (alone.labels.tolist(), alone.merges.shape) == ([0], (0, 4))


@pytest.mark.parametrize("scale", [1e200, 1e-200])
@pytest.mark.parametrize(
    ("method", "last"), [("complete", 15), ("average", 12.5), ("ward", 12.5 * (4 / 3) ** 0.5)]
)
def test_huge_and_tiny_rows(api, method, last, scale):
    merges = api.cluster(np.array([[0, 0], [3, 4], [9, 12]]) * scale, method, n_clusters=2).merges
    assert_allclose(merges[:, 2], [5 * scale, last * scale], rtol=1e-12)


@every_linkage
def test_clumps_far_from_the_origin_and_from_each_other_lose_no_digits(method):
    rows = normal(200, 3) + 1e12 * (1 + np.arange(200) % 2)[:, np.newaxis]
    assert_same_merges(core.cluster(rows, method, n_clusters=2).merges, linkage(rows, method))


@every_linkage
def test_a_height_past_float64_is_refused(api, method):
    with pytest.raises(InvalidInput, match="too large for float64"):
        api.cluster([[-1.7e308], [-1.6e308], [1.6e308], [1.7e308]], method, n_clusters=2)
