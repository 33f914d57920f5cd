"""DBSCAN, HDBSCAN and single linkage against scikit-learn, SciPy and their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, squareform
from sklearn.cluster import DBSCAN, HDBSCAN
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import adjusted_rand_score

from tests.clustering.shapes import every_cpu, on_cpu, renumbered
from tests.contract.helpers import every_metric, few_and_many_columns
from vicinal import core
from vicinal.core.clustering.density.searched import outside, reach
from vicinal.core.clustering.density.walked import choice, walk


def blobs(count, columns, seed=0):
    """Groups of unequal size and spread, among scattered rows."""
    rng = np.random.default_rng(seed)
    homes = rng.choice(8, count, p=np.arange(1, 9) / 36)
    spreads = np.where(rng.random(count) < 0.1, 4, rng.uniform(0.3, 1, 8)[homes])
    return 4 * rng.normal(size=(8, columns))[homes] + spreads[:, None] * rng.normal(size=(count, columns))


def rows_for(metric, count, columns):
    return blobs(count, columns).round() if metric["metric"] == "hamming" else blobs(count, columns)


def tied(columns):
    """A lattice with holes, some rows with many copies, and rows of zeros."""
    rng = np.random.default_rng(1)
    rows = blobs(400, columns).round() / 10
    return rng.permutation(np.vstack([rows, rows[rng.integers(5, size=150)], np.zeros((12, columns))]))


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    """Sends small tables down the paths of large ones."""
    monkeypatch.setattr(outside, "_PAIRS_WORTH_AN_INDEX", 2**12)
    monkeypatch.setattr(outside, "_QUERIES_WORTH_AN_INDEX", 8)
    monkeypatch.setattr(reach, "_LEAST_SAMPLE", 8)
    monkeypatch.setattr(reach, "_LEAST_TURN", 50)
    monkeypatch.setattr(choice, "_MOST_COLUMNS", 5)
    monkeypatch.setattr(walk, "_MOST_LEAVES_PER_TASK", 7)


def check_dbscan(rows, metric, shares, sizes):
    table = core.pairwise(rows, **metric)
    for radius in np.quantile(table[table > 0], shares, method="lower"):
        for min_samples in sizes:
            found = core.cluster(rows, "dbscan", radius=radius, min_samples=min_samples, **metric)
            expected = DBSCAN(radius, min_samples=min_samples, metric="precomputed").fit(table)
            assert_array_equal(np.flatnonzero(found.core), expected.core_sample_indices_)
            assert_array_equal(found.labels, expected.labels_)


@every_metric
@few_and_many_columns
def test_dbscan_gives_scikit_learns_labels(metric, columns):
    check_dbscan(rows_for(metric, 700, columns), metric, [0.003, 0.03, 0.15, 0.9], [1, 5, 16, 40])


@every_metric
@few_and_many_columns
def test_dbscan_with_ties_and_copies(metric, columns):
    check_dbscan(tied(columns), metric, [0.005, 0.05], [1, 4, 30, 1000])


@pytest.mark.parametrize("load", [load_wine, load_digits])
def test_dbscan_on_real_rows(load):
    check_dbscan(load().data[:900], {}, [0.01, 0.04], [5, 20])


@pytest.mark.parametrize("columns", [2, 32])
def test_dbscan_links_a_chain_of_clumps_too_dense_for_any_list(columns):
    rng = np.random.default_rng(0)
    rows = rng.normal(0, 0.001, (1200, columns))
    rows[:, 0] += rng.choice(np.delete(np.arange(42), [9, 30]), len(rows))
    found = core.cluster(rows, "dbscan", radius=1.5)
    assert_array_equal(found.labels, renumbered(np.digitize(rows[:, 0], [9, 30])))


@every_metric
@few_and_many_columns
@pytest.mark.parametrize("has_ties", [False, True])
def test_single_linkage_is_scipys(metric, columns, has_ties):
    rows = tied(columns) if has_ties else rows_for(metric, 700, columns)
    expected = hierarchy.linkage(squareform(core.pairwise(rows, **metric), checks=False), "single")
    height = expected[-len(rows) // 8, 2]
    found = core.cluster(rows, "single", height=height, **metric)
    assert_array_equal(hierarchy.cophenet(found.merges), hierarchy.cophenet(expected))
    assert_array_equal(found.labels, renumbered(hierarchy.fcluster(expected, height, "distance")))
    if len(np.unique(expected[:, 2])) == len(expected):
        assert_array_equal(found.merges, expected)


def hdbscan_by_definition(table, min_cluster_size, min_samples):
    """Removes the edges of the whole graph, height by height."""
    cores = np.sort(table, axis=1)[:, min_samples - 1]
    heights = np.maximum(table, np.maximum.outer(cores, cores))
    joins = squareform(hierarchy.cophenet(hierarchy.linkage(squareform(heights, checks=False), "single")))
    exits = np.zeros(len(table))

    def follow(born, birth):
        """The best stability within a cluster, and the clusters that give it, with their last densities."""
        rows, stability, parts = born, 0, [born]
        while len(parts) == 1:
            rows = parts[0]
            within = joins[np.ix_(rows, rows)]
            exits[rows] = death = 1 / within.max() if within.max() else np.inf
            names = connected_components(within < within.max())[1]
            parts = [rows[names == name] for name in np.flatnonzero(np.bincount(names) >= min_cluster_size)]
            leaving = len(rows) - (len(parts[0]) if len(parts) == 1 else 0)
            stability += leaving * (death - birth)
        below = [follow(part, death) for part in parts]
        best = sum(each for each, _ in below)
        if birth and stability >= best:
            return stability, [(born, death)]
        return best, [cluster for _, clusters in below for cluster in clusters]

    labels, probabilities = np.full(len(table), -1), np.zeros(len(table))
    for label, (rows, death) in enumerate(follow(np.arange(len(table)), 0)[1]):
        labels[rows] = label
        probabilities[rows] = [each / death if each < death else 1 for each in exits[rows]]
    return renumbered(labels), probabilities


@every_metric
@few_and_many_columns
@pytest.mark.parametrize(("has_ties", "size", "min_samples"), [(False, 5, 5), (True, 8, 3), (False, 10, 70)])
def test_hdbscan_follows_its_definition(metric, columns, has_ties, size, min_samples):
    rows = tied(columns) if has_ties else rows_for(metric, 400, columns)
    labels, probabilities = hdbscan_by_definition(core.pairwise(rows, **metric), size, min_samples)
    found = core.cluster(rows, "hdbscan", min_cluster_size=size, min_samples=min_samples, **metric)
    assert_array_equal(found.labels, labels)
    assert_allclose(found.probabilities, probabilities, rtol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine", "canberra"])
@few_and_many_columns
def test_hdbscan_is_scikit_learns_but_for_tied_edges(metric, columns):
    rows = blobs(700, columns)
    table = core.pairwise(rows, metric=metric)

    def both(min_samples):
        options = {"min_cluster_size": 15, "min_samples": min_samples}
        expected = HDBSCAN(metric="precomputed", copy=True, **options).fit(table)
        return core.cluster(rows, "hdbscan", metric=metric, **options), expected

    found, expected = both(2)  # No core distance raises an edge, so none tie.
    assert_array_equal(found.labels, renumbered(expected.labels_))
    assert_allclose(found.probabilities, expected.probabilities_, rtol=1e-12)
    found, expected = both(None)
    assert adjusted_rand_score(found.labels, expected.labels_) > 0.97


METHODS = [("dbscan", {"radius": 0.2}), ("hdbscan", {}), ("single", {"n_clusters": 9})]


def assert_same_groups(found, expected):
    for name in ("labels", "core", "probabilities", "merges"):
        assert_array_equal(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize(("method", "options"), METHODS)
@pytest.mark.parametrize("columns", [2, 12])
def test_threads_change_nothing(method, options, columns):
    rows, results = (3 * blobs(6000, columns)).round() / (5 * columns), []
    try:
        for threads in (1, 2, 5):
            core.set_threads(threads)
            results.append(core.cluster(rows, method, **options))
    finally:
        core.set_threads(None)
    assert results[0].labels.max() > 1
    for found in results[1:]:
        assert_same_groups(found, results[0])


@pytest.mark.parametrize(("method", "options"), METHODS)
def test_a_metric_of_ones_own_gives_the_groups_of_its_built_in_twin(method, options):
    rows = blobs(700, 2)
    found = core.cluster(rows, method, metric=lambda a, b: cdist(a, b, "chebyshev"), **options)
    assert_same_groups(found, core.cluster(rows, method, metric="chebyshev", **options))


@pytest.mark.parametrize(("method", "options"), METHODS)
@every_cpu
def test_the_cpu_changes_nothing(method, options, cpu):
    rows = (3 * blobs(1500, 2)).round() / 10
    assert_same_groups(on_cpu(cpu, rows, method, **options), core.cluster(rows, method, **options))


@pytest.mark.parametrize(("method", "options"), METHODS)
@few_and_many_columns
def test_a_callback_that_raises_stops_the_work(method, options, columns):
    reports = []

    def interrupt(done, total):
        reports.append(done / total)
        raise KeyError("enough")

    with pytest.raises(KeyError, match="enough"):
        core.cluster(blobs(2000, columns), method, progress=interrupt, **options)
    assert max(reports) < 1
