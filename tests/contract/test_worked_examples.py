"""Published values for the crowd, and for other small examples."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests import oracle
from tests.contract.helpers import few_and_many_columns, named, planted, widened

QUERY = [150, 45]
GRAMS = np.array([1, 1000])

NEAREST_THREE = [
    ({"metric": "euclidean"}, [0, 1, 2], [5, 10, 13], "child"),
    ({"metric": "manhattan"}, [0, 1, 2], [7, 14, 17], "child"),
    ({"metric": "chebyshev"}, [0, 1, 2], [4, 8, 12], "child"),
    ({"metric": "cosine"}, [0, 1, 3], [0.00018929, 0.00064980, 0.00139159], "adult"),
    ({"metric": "canberra"}, [0, 1, 2], [0.05661264, 0.10124050, 0.13459621], "child"),
    ({"metric": "minkowski", "p": 3}, [0, 1, 2], [4.49794145, 8.99588289, 12.28264236], "child"),
]
CHANGED_BY_OTHER_ROWS = [
    ({"metric": "hamming"}, [0, 1, 2], [1, 1, 1], "child"),
    ({"metric": "euclidean", "standardize": True}, [0, 1, 2], [0.23315092, 0.46630184, 0.61798891], "child"),
    ({"metric": "cosine", "standardize": True}, [0, 5, 7], [0.01054533, 0.17469941, 0.18219534], "child"),
]


def distance(api, a, b, **metric):
    return api.pairwise([a], [b], **metric).item()


@pytest.mark.parametrize("example", NEAREST_THREE + CHANGED_BY_OTHER_ROWS, ids=lambda each: named(each[0]))
def test_the_nearest_three_and_their_vote(api, crowd, example):
    options, ids, distances, vote = example
    model = api.fit(crowd.rows, labels=crowd.groups, **options)
    answer = model.query(QUERY, k=3)
    assert answer.ids.tolist() == [ids]
    assert answer.distances[0] == pytest.approx(distances, abs=5e-9)
    assert model.predict(QUERY, k=3).values.tolist() == [vote]


@few_and_many_columns
def test_the_nearest_three_among_other_rows(api, crowd, columns):
    rows, places = planted(crowd.rows, columns, -200, 0)
    labels = np.full(len(rows), "other")
    labels[places] = crowd.groups
    model, query = api.fit(rows, labels=labels), widened(QUERY, columns)
    for metric, ids, distances, vote in NEAREST_THREE:
        answer = model.query(query, k=3, **metric)
        assert_array_equal(answer.ids[0], places[ids])
        assert answer.distances[0] == pytest.approx(distances, abs=5e-9)
        assert model.predict(query, k=3, **metric).values.tolist() == [vote]


@pytest.mark.parametrize(("p", "expected"), [(0.5, 13.9282), (1.5, 5.58425), (4, 4.28457), (10, 4.02197)])
def test_the_order_p(api, crowd, p, expected):
    assert distance(api, QUERY, crowd.rows[0], metric="minkowski", p=p) == pytest.approx(expected, abs=5e-6)


def test_grams_swamp_euclidean_and_cosine_but_not_canberra_or_hamming(api, crowd):
    kilograms, grams = api.fit(crowd.rows), api.fit(crowd.rows * GRAMS)
    assert grams.query(QUERY * GRAMS, k=3).distances[0] == pytest.approx(
        [4000.001, 8000.002, 12000.001], abs=5e-4
    )
    assert grams.pairwise(QUERY * GRAMS, metric="cosine")[0, 0] == pytest.approx(3.1759e-8, abs=5e-13)
    for metric in ("canberra", "hamming"):
        assert_array_equal(
            grams.pairwise(QUERY * GRAMS, metric=metric), kilograms.pairwise(QUERY, metric=metric)
        )


@pytest.mark.parametrize(
    ("units", "standardize", "share"), [(1, False, 0.5117), (GRAMS, False, 1.048e-6), (GRAMS, True, 0.4641)]
)
def test_the_share_that_height_has_of_the_squared_gaps(api, crowd, units, standardize, share):
    rows, query = crowd.rows * units, np.multiply(QUERY, units)
    height, both = (api.fit(rows[:, :n], standardize=standardize).pairwise(query[:n]) ** 2 for n in (1, 2))
    assert height.sum() / both.sum() == pytest.approx(share, rel=5e-4)


def test_cosine_sees_direction_alone(api, crowd):
    assert distance(api, [3, 4], [-3, -4], metric="cosine") == 2
    model = api.fit(crowd.rows, metric="cosine")
    assert_array_equal(model.pairwise(QUERY), api.fit(2 * crowd.rows, metric="cosine").pairwise(QUERY))
    assert model.pairwise([0, 0]).tolist() == [[1] * 11]
    assert model.query([0, 0], k=3).ids.tolist() == [[0, 1, 2]]


def test_cosine_breaks_the_triangle_inequality(api):
    table = api.pairwise([[150, 45], [150, 52], [150, 60]], metric="cosine")
    assert [table[0, 1], table[1, 2], table[0, 2]] == pytest.approx([0.000892, 0.001095, 0.003962], abs=5e-7)


def test_canberra_sees_ratios(api, crowd):
    assert distance(api, [0], [1], metric="canberra") == 1
    assert distance(api, [1], [2], metric="canberra") == 1 / 3
    assert distance(api, [0.001], [0.002], metric="canberra") == 1 / 3
    assert api.pairwise([[0, 0]], crowd.rows, metric="canberra").tolist() == [[2] * 11]


def test_far_from_the_origin(api):
    rows, query = [[1e6 + 1e-6, 1e6]], [1e6, 1e6]
    assert api.fit(rows).query(query, k=1).distances.item() == pytest.approx(1.00000761e-6, abs=5e-15)
    assert distance(api, query, rows[0]) == pytest.approx(1.00000761e-6, abs=5e-15)


@pytest.mark.parametrize(
    ("center", "metric", "cells"),
    [
        (0, "manhattan", 221),
        (0, "euclidean", 317),
        (0, "chebyshev", 441),
        (0, "canberra", 81),
        (0, "cosine", 1681),
        (0, "hamming", 1681),
        (1, "cosine", 861),
        (1, "canberra", 413),
    ],
)
def test_unit_balls(api, center, metric, cells):
    steps = np.arange(-20, 21) / 10
    model = api.fit([[x, y] for x in steps for y in steps], metric=metric)
    assert len(model.query_radius([center, center], 1).ids[0]) == cells
    assert (model.pairwise([center, center]) <= 1).sum() == cells


@pytest.mark.parametrize(
    ("metric", "columns", "contrast"),
    [
        ("euclidean", 1, 369.8),
        ("euclidean", 2, 28.34),
        ("euclidean", 5, 4.503),
        ("euclidean", 10, 1.979),
        ("euclidean", 50, 0.544),
        ("euclidean", 200, 0.235),
        ("cosine", 200, 0.540),
        ("manhattan", 200, 0.297),
        ("canberra", 200, 0.266),
        ("chebyshev", 200, 0.193),
        ("hamming", 200, 0),
    ],
)
def test_contrast_fades_as_columns_are_added(api, metric, columns, contrast):
    rows = np.random.default_rng(0).random((200, 200))[:, :columns]
    distances = api.fit(rows, metric=metric).query_stored(k=199).distances
    nearest, farthest = distances[:, 0], distances[:, -1]
    assert np.median((farthest - nearest) / nearest) == pytest.approx(contrast, rel=2e-4, abs=5e-4)


def test_a_large_table_comes_in_bounded_blocks_with_the_same_bits(api):
    rng = np.random.default_rng(0)
    queries, rows = rng.random((500, 20)), rng.random((20_000, 20))
    api.pairwise(queries[:1], rows)  # Loading the kernels is not the table's memory.
    tracemalloc.start()
    try:
        table = api.pairwise(queries, rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < table.nbytes + 2 * 64e6  # The answer, and a block at each end.
    assert_array_equal(table[::50], oracle.distances(queries[::50], rows, "euclidean"))
    for source in (api.pairwise_blocks(queries, rows), api.fit(rows).pairwise_blocks(queries)):
        blocks = list(source)
        assert max(block.nbytes for block in blocks) < 64e6
        assert np.array_equal(np.vstack(blocks), table)
