"""Under haversine, searches and the density methods walk a tree, and find what measuring every pair finds."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.engine.tables import assert_nearest, assert_within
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
    assert core.fit(PLACES, metric=core.haversine).query(_SPREAD[50:90], 3).ids[:, 0].tolist() == [
        *range(50, 90)
    ]
    assert core.cluster(PLACES, "dbscan", radius=500, metric=core.haversine).labels.max() == 3
    assert core.cluster(PLACES, "single", height=500, metric=core.haversine).labels.max() == 3


def test_rows_that_are_not_places_are_still_refused():
    with pytest.raises(InvalidInput, match="latitude"):
        core.cluster(PLACES[:, ::-1], "hdbscan", metric=core.haversine)
    with pytest.raises(InvalidInput, match="latitude"):
        core.fit(PLACES[:, ::-1], metric=core.haversine).query([0, 0])
    with pytest.raises(InvalidInput, match="latitude"):
        core.fit(PLACES, metric=core.haversine).query([91, 0])


# On a grid, and around a pole, many chords differ in their last bits and round to the same kilometers.
GRID = _rng.permutation(np.mgrid[-90:91:6, -180:181:6].reshape(2, -1).T)
CROWDS = _rng.permutation(np.repeat(_SPREAD[:40], np.arange(40) + 1, axis=0))


@pytest.mark.parametrize("rows", [PLACES, GRID, CROWDS], ids=["places", "grid", "crowds"])
def test_searches_give_the_rows_of_the_whole_table(rows):
    queries = np.vstack([rows[:150], np.add(rows[:50], [0, 3]), [[90, 0], [0, 0]]])
    model, truth = core.fit(rows, metric=core.haversine), core.haversine(queries, rows)
    for k in (1, 2, 5, 70, len(rows) - 3, len(rows)):
        assert_nearest(model.query(queries, k), truth, k)
    boundary = np.sort(truth[0])[30]
    for radius in (0, 1e-320, boundary, np.nextafter(boundary, 0), truth.max(), 1e9):
        assert_within(model.query_radius(queries, radius), truth, radius)
        assert_within(model.query_radius(queries, radius, limit=3), truth, radius, 3)


def test_searches_follow_filters_and_writes():
    models = [
        core.fit(GRID, metric=each, tags={"east": GRID[:, 1] > 0}) for each in (core.haversine, every_pair)
    ]
    before = models[0].info().bytes
    models[0].query([0, 0])
    assert models[0].info().bytes >= before + 24 * len(GRID)
    for model in models:
        model.delete(range(0, 900, 3))
        model.upsert(PLACES, tags={"east": PLACES[:, 1] > 0})
    for where in (None, {"east": True}):
        fast, slow = (model.query_stored(k=6, where=where) for model in models)
        assert_array_equal(fast.ids, slow.ids)
        assert_array_equal(fast.distances, slow.distances)


def test_a_query_too_near_for_haversine_to_tell_apart_is_at_its_distance():
    queries = np.array([[1e-200, 0]])
    assert_nearest(core.fit(GRID, metric=core.haversine).query(queries, 2), core.haversine(queries, GRID), 2)
