"""DBSCAN, HDBSCAN and single linkage on the worked examples and hard inputs, and what is refused."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.contract.helpers import few_and_many_columns, widened
from vicinal import core
from vicinal.client import InvalidInput

LINE = [[0], [10], [20], [30]]
METHODS = [("dbscan", {"radius": 0.5}), ("hdbscan", {}), ("single", {"n_clusters": 3})]
every_method = pytest.mark.parametrize(("method", "options"), METHODS, ids=[name for name, _ in METHODS])


@pytest.mark.parametrize(
    ("metric", "groups"),
    [("euclidean", 3), ("manhattan", 3), ("chebyshev", 2), ("cosine", 1), ("hamming", 1), ("canberra", 1)],
)
def test_the_crowds_dbscan_groups(api, crowd, metric, groups):
    options = {"radius": 20, "min_samples": 2, "metric": metric}
    found = api.cluster(crowd.rows, "dbscan", **options)
    assert found.labels.max() + 1 == groups
    assert_array_equal(api.fit(crowd.rows).cluster("dbscan", **options).labels, found.labels, strict=True)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "canberra", "cosine"])
def test_the_crowd_in_two_by_single_linkage(api, crowd, metric):
    labels = api.cluster(crowd.rows, "single", n_clusters=2, metric=metric).labels
    assert np.flatnonzero(labels == labels[5]).tolist() == ([0, 5, 6, 7] if metric == "cosine" else [5, 6, 7])


def test_hamming_leaves_one_of_the_crowd_alone(api, crowd):
    labels = api.cluster(crowd.rows, "single", n_clusters=2, metric="hamming").labels
    assert sorted(np.bincount(labels)) == [1, 10]


@pytest.mark.parametrize(
    ("metric", "heights"), [("euclidean", [2.23607, 23.3452, 28.1780]), ("manhattan", [3, 33, 38])]
)
def test_the_crowds_merge_heights(api, crowd, metric, heights):
    merges = api.cluster(crowd.rows, "single", n_clusters=2, metric=metric).merges
    assert_allclose(merges[[0, -2, -1], 2], heights, rtol=3e-6)


@few_and_many_columns
@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_huge_and_tiny_values(api, columns, scale):
    rows = widened(np.array([[0, 0], [3, 4], [9, 12]]) * scale, columns)
    assert_allclose(
        api.cluster(rows, "single", n_clusters=1).merges[:, 2], [5 * scale, 10 * scale], rtol=1e-12
    )
    assert api.cluster(rows, "dbscan", radius=6 * scale, min_samples=2).labels.tolist() == [0, 0, -1]


@few_and_many_columns
def test_a_distance_too_large_is_refused_only_where_it_is_needed(api, columns):
    rows = widened([[-1.5e308], [-1.4e308], [1.4e308], [1.5e308]], columns)
    assert api.cluster(rows, "dbscan", radius=2e307, min_samples=2).labels.tolist() == [0, 0, 1, 1]
    for method, options in (("single", {"n_clusters": 2}), ("hdbscan", {"min_cluster_size": 3})):
        with pytest.raises(InvalidInput, match="too large for float64"):
            api.cluster(rows, method, **options)
    bridged = np.vstack([rows, np.zeros(columns)])
    assert api.cluster(bridged, "single", n_clusters=3).labels.tolist() == [0, 0, 1, 1, 2]


@few_and_many_columns
def test_dense_rows_are_one_group_in_little_memory(api, columns):
    rows = np.random.default_rng(0).random((40_000, columns)) * 0.04 / np.sqrt(columns)
    api.cluster(rows[:1000], "dbscan", radius=1)  # Compiling is not to be counted.
    tracemalloc.start()
    try:
        found = api.cluster(rows, "dbscan", radius=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.core.all()
    assert not found.labels.any()
    assert peak < len(rows) ** 2 / 8  # Less than a bit for each pair.


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_tied_merges_give_exactly_the_groups_asked_for(api, count):
    assert len(set(api.cluster(LINE, "single", n_clusters=count).labels)) == count


def test_a_height_and_a_radius_include_their_boundary(api):
    for limit, labels in ((10, [0, 0, 0, 0]), (np.nextafter(10, 0), [0, 1, 2, 3])):
        assert api.cluster(LINE, "single", height=limit).labels.tolist() == labels
        assert api.cluster(LINE, "dbscan", radius=limit, min_samples=1).labels.tolist() == labels


@few_and_many_columns
def test_one_row(api, columns):
    row = np.ones((1, columns))
    found = api.cluster(row, "single", n_clusters=1)
    assert (found.labels.tolist(), found.merges.shape) == ([0], (0, 4))
    assert api.cluster(row, "dbscan", radius=1).labels.tolist() == [-1]
    assert api.cluster(row, "dbscan", radius=1, min_samples=1).labels.tolist() == [0]


def test_hdbscan_finds_no_groups_in_an_even_lattice(api):
    found = api.cluster(np.indices((20, 20)).reshape(2, -1).T, "hdbscan", min_samples=3)
    assert set(found.labels) == {-1}


@every_method
def test_standardizing_with_the_call_or_with_the_fit(api, method, options):
    rows = np.random.default_rng(0).normal(size=(200, 2)) * [1, 1000]
    expected = core.cluster((rows - rows.mean(axis=0)) / rows.std(axis=0), method, **options).labels
    assert not np.array_equal(core.cluster(rows, method, **options).labels, expected)
    assert_array_equal(api.cluster(rows, method, standardize=True, **options).labels, expected)
    assert_array_equal(api.fit(rows, standardize=True).cluster(method, **options).labels, expected)


@every_method
@few_and_many_columns
def test_progress_rises_to_its_total(api, method, options, columns):
    rows, reports = np.random.default_rng(0).normal(size=(500, columns)), []
    api.cluster(rows, method, progress=lambda *report: reports.append(report), **options)
    assert len(reports) > 1
    assert reports == sorted(set(reports))
    assert reports[-1][0] == reports[-1][1]


@pytest.mark.parametrize(
    ("method", "options", "says"),
    [
        ("optics", {}, "method must be one of dbscan, hdbscan, single"),
        ("dbscan", {}, "dbscan needs radius"),
        ("dbscan", {"radius": 0}, "radius must be above 0"),
        ("dbscan", {"radius": 1, "min_samples": 0}, "min_samples must be at least 1"),
        ("dbscan", {"eps": 1}, "dbscan has no option 'eps'; its options are radius, min_samples"),
        ("dbscan", {"radius": 1, "metric": "l2"}, "did you mean 'euclidean'"),
        ("hdbscan", {}, "min_cluster_size is 5, but there are 4 rows"),
        ("hdbscan", {"min_cluster_size": 1}, "min_cluster_size must be at least 2"),
        ("hdbscan", {"min_cluster_size": 2, "min_samples": 5}, "min_samples is 5, but there are 4 rows"),
        ("single", {}, "single needs n_clusters or height"),
        ("single", {"n_clusters": 2, "height": 1}, "not both"),
        ("single", {"n_clusters": 0}, "n_clusters must be at least 1"),
        ("single", {"n_clusters": 5}, "n_clusters is 5, but there are 4 rows"),
        ("single", {"height": -1}, "height must be 0 or more"),
        ("single", {"height": 1, "seed": 0}, "single has no option 'seed'"),
        ("ward", {"n_clusters": 2, "metric": "cosine"}, "squared Euclidean distance only.*use average"),
        ("kmeans", {"n_clusters": 2, "metric": "manhattan"}, "use kmedoids"),
        ("kmeans", {"n_clusters": 3, "init": [[0], [1]]}, "init has 2 centers"),
        ("som", {"grid": 4}, "grid must be a pair"),
    ],
)
def test_refusals(api, method, options, says):
    with pytest.raises(InvalidInput, match=says):
        api.cluster(LINE, method, **options)
    with pytest.raises(InvalidInput, match=says):
        api.fit(LINE).cluster(method, **options)


@pytest.mark.parametrize(("rows", "says"), [([[0, 0], [np.nan, 0]], "row 1, column 0"), ([], "no rows")])
def test_bad_rows_are_refused(api, rows, says):
    with pytest.raises(InvalidInput, match=says):
        api.cluster(rows, "dbscan", radius=1)
