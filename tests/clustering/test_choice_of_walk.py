"""The density methods walk a tree or search, by how the rows lie. The groups are the same."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.clustering.shapes import normal
from vicinal.core.clustering.density.walked.choice import quick_walk
from vicinal.core.clustering.methods import find_groups
from vicinal.core.clustering.points import Points
from vicinal.core.rows.scaling import UNSCALED
from vicinal.core.search.index import Paths
from vicinal.values.clustering import Method
from vicinal.values.job import Job
from vicinal.values.metric import Metric


def far_clumps(count, columns):
    return normal(count, columns) + 1000 * normal(count // 50, columns, seed=1).repeat(50, axis=0)


def points_of(rows, metric="euclidean", **paths):
    return Points(rows, UNSCALED, Metric(metric), Paths(**paths), Job())


@pytest.mark.parametrize("columns", [13, 37])
def test_clumps_are_walked_and_a_filled_space_is_searched(columns):
    assert quick_walk(points_of(far_clumps(4000, columns)))
    assert not quick_walk(points_of(far_clumps(4000, columns), "cosine"))
    assert not quick_walk(points_of(normal(4000, columns)))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "canberra"])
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
