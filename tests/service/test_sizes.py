"""Requests and replies past the size of a message give what the engine gives."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from vicinal import core
from vicinal.client import LimitExceeded
from vicinal.values.table import Table


def rows_of(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def both(client, rows, **options):
    return client.fit("m", rows, **options), core.fit(rows, **options)


def assert_same(remote, local):
    for name, expected in vars(local).items():
        if isinstance(expected, list):
            assert [list(one) for one in getattr(remote, name)] == [list(one) for one in expected]
        else:
            assert_array_equal(getattr(remote, name), expected, strict=True)


def test_many_queries_with_several_targets(client):
    remote, local = both(client, rows_of(50, 3), targets=rows_of(50, 4))
    queries = rows_of(200_000, 3)
    assert_same(*(model.query(queries, 2, include=["targets"]) for model in (remote, local)))
    assert_same(remote.predict(queries), local.predict(queries))


def test_one_query_or_one_row_of_a_table_that_exceeds_a_message(client):
    remote, local = both(client, rows_of(600_000, 1))
    assert_same(remote.query([0], k=600_000), local.query([0], k=600_000))
    assert_same(remote.query_radius([0], 3), local.query_radius([0], 3))
    assert_array_equal(remote.pairwise([[0], [1]]), local.pairwise([[0], [1]]))


def test_a_reply_of_several_blocks(client):
    remote, local = both(client, rows_of(3000, 2), labels=[f"class {row}" for row in range(3000)])
    queries = rows_of(1500, 2)
    assert_same(remote.predict(queries), local.predict(queries))
    assert_array_equal(np.concatenate(list(remote.pairwise_blocks())), local.pairwise())


def test_one_row_that_exceeds_a_message(client):
    a, b = rows_of(2, 600_000), rows_of(3, 600_000)
    assert_array_equal(client.pairwise(a, b), core.pairwise(a, b))


@pytest.mark.parametrize(("count", "length"), [(100_000, 60), (2, 5_000_000)])
def test_many_labels_and_long_labels(client, count, length):
    labels = [str(row).rjust(length, "é") for row in range(count)]
    model = client.fit("m", np.arange(count)[:, np.newaxis], labels=labels)
    assert model.query([0], k=count, include=["labels"]).labels.tolist() == [labels]
    assert model.predict([1], k=1).values.tolist() == [labels[1]]


def test_models_with_long_descriptions_are_all_listed(client):
    names = tuple(f"{column:0100}" for column in range(20_000))
    for name in "cab":
        client.fit(name, Table(np.zeros((1, len(names))), names))
    assert [(info.name, info.feature_names) for info in client.models()] == [(name, names) for name in "abc"]


def test_feature_names_past_their_limit_are_refused(client):
    limit = client.info().limits["feature_name_bytes"]
    with pytest.raises(LimitExceeded, match=f"feature_name_bytes is {limit:,}"):
        client.fit("m", Table(np.zeros((1, 1)), ("x" * limit,)))
