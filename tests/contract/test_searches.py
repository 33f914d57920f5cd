"""The order, shape and contents of what the three searches return."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests import oracle
from tests.contract.helpers import assert_same, definition, every_metric

# On a small lattice most distances tie, and many rows are duplicates or zero.
QUERIES, ROWS = np.split(np.random.default_rng(0).integers(-2, 3, (425, 3)) / 10, [25])


def assert_within(answer, table, radius, limit=None):
    assert isinstance(answer.distances, list)
    assert isinstance(answer.ids, list)
    everything = oracle.nearest(table, table.shape[1])
    for distances, ids, all_distances, all_ids in zip(*answer, *everything, strict=True):
        inside = all_distances <= radius
        assert_same((distances, ids), (all_distances[inside][:limit], all_ids[inside][:limit]))


@every_metric
def test_among_equals_the_earlier_row_comes_first(api, metric):
    model = api.fit(ROWS, **metric)
    for k in (1, 7, 150, len(ROWS)):
        assert_same(model.query(QUERIES, k), definition(QUERIES, ROWS, k, **metric))


def test_order_goes_by_the_returned_distance_and_not_by_its_square(api):
    distances, ids = api.fit([[1, 2.0**-26], [1, 0]]).query([0, 0], k=2)
    assert (ids.tolist(), distances.tolist()) == ([[0, 1]], [[1, 1]])


@every_metric
@pytest.mark.parametrize("limit", [None, 4])
def test_a_returned_distance_is_a_radius_that_finds_its_row(api, metric, limit):
    model, table = api.fit(ROWS, **metric), oracle.distances(QUERIES, ROWS, **metric)
    for radius in (0, *model.query(QUERIES[0], k=200).distances[0, [9, 199]]):
        assert_within(model.query_radius(QUERIES, radius, limit=limit), table, radius, limit)


@every_metric
def test_a_stored_row_leaves_out_itself_and_keeps_its_duplicates(api, metric):
    rows = ROWS[:150]
    model, table = api.fit(rows, **metric), oracle.distances(rows, rows, **metric)
    np.fill_diagonal(table, np.inf)
    assert_same(model.query_stored(), oracle.nearest(table, 5))
    assert_same(model.query_stored([9, 2, 9], k=149), oracle.nearest(table[[9, 2, 9]], 149))
    radius = np.quantile(table, 0.1, method="lower")
    assert_within(model.query_stored(radius=radius), table, radius)
    assert_within(model.query_stored([7, 140], radius=radius, limit=2), table[[7, 140]], radius, 2)


@every_metric
def test_a_batch_changes_nothing(api, metric):
    rng = np.random.default_rng(1)
    model, queries = api.fit(rng.standard_normal((3000, 24), np.float32), **metric), rng.normal(size=(70, 24))
    distances, ids = model.query(queries)
    for part in (slice(0, 1), slice(69, 70), slice(3, 20), slice(None, None, -3)):
        assert_same(model.query(queries[part]), (distances[part], ids[part]))


def test_searches_can_include_labels(api, crowd):
    model, groups = api.fit(crowd.rows, labels=crowd.groups), np.array(crowd.groups)
    assert model.query(crowd.rows).labels is None
    for answer in (
        model.query(crowd.rows, include=["labels"]),
        model.query_stored(k=2, include=["labels"]),
        model.query_radius([[150, 45], [0, 0]], 15, include=["labels"]),
    ):
        assert [labels.tolist() for labels in answer.labels] == [groups[ids].tolist() for ids in answer.ids]


@pytest.mark.parametrize("shape", [(11,), (11, 1), (11, 3)])
def test_searches_can_include_targets(api, crowd, shape):
    targets = np.random.default_rng(0).random(shape)
    model = api.fit(crowd.rows, targets=targets)
    nearest = model.query(crowd.rows, include=["targets"])
    assert_array_equal(nearest.targets, targets[nearest.ids], strict=True)
    within = model.query_radius([[0, 0], [150, 45]], 15, include=["targets"])
    for found, ids in zip(within.targets, within.ids, strict=True):
        assert_array_equal(found, targets[ids], strict=True)


@pytest.mark.parametrize("nothing", [[], np.empty((0, 2))], ids=["list", "array"])
def test_no_queries_give_an_answer_with_no_rows(api, crowd, nothing):
    model = api.fit(crowd.rows, labels=crowd.groups)
    assert [part.shape for part in model.query(nothing, k=3)] == [(0, 3), (0, 3)]
    assert list(model.query_radius(nothing, 1)) == [[], []]
    assert model.query_stored([], k=3).ids.shape == (0, 3)
    prediction = model.predict(nothing)
    assert (prediction.values.shape, prediction.probabilities.shape) == ((0,), (0, 2))
    assert prediction.classes.tolist() == ["adult", "child"]
    assert model.pairwise(nothing).shape == api.pairwise(nothing, crowd.rows).shape == (0, 11)
    assert list(model.pairwise_blocks(nothing)) == []


def test_info_describes_the_model(api, crowd):
    info = api.fit(crowd.frame, metric="minkowski", p=3).info()
    assert (info.rows, info.columns, info.feature_names) == (11, 2, ("height", "weight"))
    assert (info.metric, info.p) == ("minkowski", 3)
    assert info.bytes >= crowd.rows.size
    assert api.fit(crowd.rows).info().feature_names is None
