"""Under haversine the density methods walk a tree, and find what measuring every pair finds."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from vicinal import core
from vicinal.client import InvalidInput
from vicinal.core.metrics import own

_rng = np.random.default_rng(0)
_SPOTS = np.array([[0, 180], [88, 0], [40, -74], [-40, 106]])  # The date line, a pole, and antipodes.
_SPREAD = _SPOTS[_rng.integers(4, size=500)] + _rng.uniform(-2, 2, (500, 2))
PLACES = np.concatenate([_SPREAD, _SPREAD[:300].round(), _SPREAD[:50]])


def every_pair(queries, rows):
    return core.haversine(queries, rows)


def both(method, **options):
    return [core.cluster(PLACES, method, metric=metric, **options) for metric in (core.haversine, every_pair)]


def test_dbscan_keeps_the_boundary_of_its_radius_to_the_last_bit():
    fourth = core.fit(PLACES, metric=core.haversine).query(PLACES, 4).distances[:, -1]
    boundaries = fourth[fourth > 0][:6]
    for radius in (*boundaries, *np.nextafter(boundaries, 0), 1e-320, 20_000, 1e9):
        fast, slow = both("dbscan", radius=radius, min_samples=4)
        assert_array_equal(fast.core, fourth <= radius)
        assert_array_equal(fast.labels, slow.labels)


def test_hdbscan_and_single_linkage_have_the_same_heights():
    fast, slow = both("hdbscan", min_cluster_size=10)
    assert_array_equal(fast.labels, slow.labels)
    assert_array_equal(fast.probabilities, slow.probabilities)
    fast, slow = both("single", height=40)
    assert_array_equal(fast.labels, slow.labels)
    assert_array_equal(fast.merges[:, 2], slow.merges[:, 2])


def test_places_too_near_for_haversine_to_tell_apart_are_merged_at_its_distance():
    rows = np.array([[0, 0], [1e-200, 0]])
    merges = core.cluster(rows, "single", n_clusters=1, metric=core.haversine).merges
    assert merges[0, 2] == core.haversine(rows, rows)[0, 1]


def test_no_pair_goes_through_python(monkeypatch):
    monkeypatch.setattr(own, "as_measured", None)
    assert core.cluster(PLACES, "dbscan", radius=500, metric=core.haversine).labels.max() == 3
    assert core.cluster(PLACES, "single", height=500, metric=core.haversine).labels.max() == 3


def test_rows_that_are_not_places_are_still_refused():
    with pytest.raises(InvalidInput, match="latitude"):
        core.cluster(PLACES[:, ::-1], "hdbscan", metric=core.haversine)
