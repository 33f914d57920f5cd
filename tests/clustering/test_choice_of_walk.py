"""The density methods walk a tree or search, by how the rows lie. The groups are the same."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from tests.clustering.shapes import normal
from vicinal import core
from vicinal.core.clustering.density.spanning import spanning_tree
from vicinal.core.clustering.density.walked.choice import quick_walk
from vicinal.core.clustering.methods import find_groups
from vicinal.core.clustering.points import Points
from vicinal.core.rows.scaling import UNSCALED
from vicinal.core.search.index import Paths
from vicinal.values.clustering import Method
from vicinal.values.errors import LimitExceeded
from vicinal.values.job import Job
from vicinal.values.memory import Budget, Loan
from vicinal.values.metric import Metric


def far_clumps(count, columns):
    return normal(count, columns) + 1000 * normal(count // 50, columns, seed=1).repeat(50, axis=0)


def points_of(rows, metric="euclidean", **paths):
    return Points(rows, UNSCALED, Metric(metric), Paths(**paths), Job())


@pytest.mark.parametrize("columns", [13, 37])
def test_clumps_are_walked_and_a_filled_space_is_searched(columns):
    assert quick_walk(points_of(far_clumps(4000, columns)))
    assert quick_walk(points_of(far_clumps(4000, columns), "cosine"))
    assert not quick_walk(points_of(far_clumps(4000, columns), "hamming"))
    assert not quick_walk(points_of(normal(4000, columns)))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "canberra", "cosine"])
@pytest.mark.parametrize(
    "method",
    [Method("dbscan", radius=7.0), Method("hdbscan"), Method("single", n_clusters=9)],
    ids=lambda each: each.name,
)
def test_a_walk_in_many_columns_finds_what_a_search_does(method, metric):
    rows = np.random.default_rng(0).permutation(far_clumps(1500, 37))
    walked, searched = (
        find_groups(points_of(rows, metric, **way), method) for way in ({}, {"tree_columns": 0})
    )
    for field, value in vars(searched).items():
        assert_array_equal(getattr(walked, field), value)


@pytest.mark.parametrize("spread", [1, 1e-4, 1e-7, 1e-9])
@pytest.mark.parametrize("columns", [2, 5])
def test_chords_pass_over_no_row_that_cosine_would_take(spread, columns):
    """Small angles leave only the definition's rounding, and the lengths span nearly all of float64."""
    lengths = 10.0 ** np.random.default_rng(0).uniform(-300, 300, (900, 1))
    rows = (1 + spread * normal(900, columns)) * lengths
    rows[::100] = 0
    table = core.pairwise(rows, metric="cosine")
    found = core.cluster(rows, "single", metric="cosine", n_clusters=2)
    assert_array_equal(found.merges[:, 2], linkage(squareform(table, checks=False), "single")[:, 2])
    for radius in np.quantile(table, [0.005, 0.05, 0.6], method="lower").clip(1e-300):
        found = core.cluster(rows, "dbscan", metric="cosine", radius=radius, min_samples=20)
        assert_array_equal(found.core, (table <= radius).sum(axis=1) >= 20)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_tree_over_wide_rows_is_reserved_for_only_if_it_fits_and_is_walked(metric):
    def outcome(rows, limit):
        with Loan(Budget(limit)) as loan:
            return bool(
                quick_walk(Points(rows, UNSCALED, Metric(metric), Paths(), Job(loan=loan)))
            ), loan.size

    clumped = far_clumps(4000, 48)
    is_walked, reserved = outcome(clumped, 2**30)
    assert is_walked
    assert reserved >= 2 * clumped.nbytes
    assert outcome(clumped, 2 * clumped.nbytes) == (False, 0)
    assert outcome(normal(4000, 48), 2**30) == (False, 0)


def test_free_memory_does_not_choose_among_tied_merges():
    rows = far_clumps(4000, 48)
    with Loan(Budget(2 * rows.nbytes)) as loan, pytest.raises(LimitExceeded, match="a tree of 4,000 × 48"):
        spanning_tree(Points(rows, UNSCALED, Metric(), Paths(), Job(loan=loan)), 1)
