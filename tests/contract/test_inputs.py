"""Rows in every form that callers have, and labels in every type."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from tests import oracle
from tests.contract.helpers import assert_same, definition
from vicinal.client import InvalidInput

QUERIES, ROWS = np.split(np.random.default_rng(0).integers(0, 100, (34, 3)), [4])
NAMES = ["a", "b", "c"]


def columns(table, names=NAMES):
    return {name: table[:, NAMES.index(name)].copy() for name in names}


def read_only(table):
    return np.frombuffer(table.astype(float).tobytes()).reshape(table.shape)


def unaligned(table):
    return np.frombuffer(b"\0" + table.astype(float).tobytes(), offset=1).reshape(table.shape)


FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
FORMS = {
    "lists": np.ndarray.tolist,
    "tuples": lambda table: tuple(map(tuple, table.tolist())),
    "list of arrays": list,
    "objects": lambda table: table.astype(object),
    "fortran order": lambda table: np.asfortranarray(table, float),
    "strided": lambda table: np.repeat(table.astype(float), 2, axis=1)[:, ::2],
    "negative strides": lambda table: table[::-1, ::-1].astype(np.float32)[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "unnamed pandas": pd.DataFrame,
    "mixed pandas": lambda table: pd.DataFrame(columns(table)).astype({"a": "float32", "b": "uint8"}),
    "nullable pandas": lambda table: pd.DataFrame(columns(table)).astype({"a": "Int64", "b": "Float64"}),
    "reindexed pandas": lambda table: pd.DataFrame(columns(table), index=range(len(table), 0, -1)),
    "pandas column of vectors": lambda table: pd.Series(list(table), [f"r{at}" for at in range(len(table))]),
    "polars column of vectors": lambda table: pl.Series(table.tolist()),
    "arrow column of vectors": lambda table: pa.array(table.tolist()),
    "arrow batch": lambda table: pa.record_batch(columns(table)),
    "chunked arrow": lambda table: pa.concat_tables(pa.table(columns(part)) for part in np.split(table, 2)),
    **{name: lambda table, frame=frame: frame(columns(table)) for name, frame in FRAMES.items()},
    **{
        dtype: lambda table, dtype=dtype: table.astype(dtype)
        for dtype in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "longdouble", ">f8", ">i4")
    },
}
every_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_rows_gives_the_same_answer(api, form):
    assert_same(api.fit(form(ROWS)).query(form(QUERIES)), definition(QUERIES, ROWS, 5))
    assert_array_equal(api.pairwise(form(QUERIES), form(ROWS)), oracle.distances(QUERIES, ROWS, "euclidean"))


@pytest.mark.parametrize("metric", ["euclidean", "hamming", "cosine"])
def test_booleans_are_zeros_and_ones(api, metric):
    queries, rows = QUERIES > 50, ROWS > 50
    assert_same(api.fit(rows, metric=metric).query(queries), definition(queries, rows, 5, metric))


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_widen_exactly(api, dtype):
    top = min(np.iinfo(dtype).max, 2**53)
    distances, ids = api.fit(np.array([[top - 3], [top], [0]], dtype)).query(np.array([top - 1], dtype), k=3)
    assert (ids.tolist(), distances.tolist()) == ([[1, 0, 2]], [[1, 2, top - 1]])


def test_a_query_may_leave_the_type_and_range_of_the_rows(api):
    assert api.fit(np.uint8([[0], [255]])).query([-0.5], k=2).distances.tolist() == [[0.5, 255.5]]


def test_a_large_integer_that_float64_holds_is_accepted(api):
    assert api.pairwise([[2**60]], np.array([[2**60 + 256]])).item() == 256


@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series, pl.Series, pa.array])
def test_a_flat_list_is_one_query(api, form):
    assert_same(api.fit(ROWS).query(form(QUERIES[0].tolist())), definition(QUERIES[:1], ROWS, 5))


@every_frame
def test_features_are_matched_by_name_in_any_order(api, frame):
    rows, shuffled = frame(columns(ROWS)), frame(columns(QUERIES, ["c", "a", "b"]))
    model, expected = api.fit(rows, targets=range(len(ROWS))), definition(QUERIES, ROWS, 5)
    assert_same(model.query(shuffled), expected)
    assert_array_equal(model.predict(shuffled, k=1).values, expected[1][:, 0])
    for table in (model.pairwise(shuffled), api.pairwise(shuffled, rows)):
        assert_array_equal(table, oracle.distances(QUERIES, ROWS, "euclidean"))


@pytest.mark.parametrize("renamed", [{}, {"a": "columns"}])
def test_a_row_of_a_frame_is_matched_by_name_too(api, renamed):
    one = pd.DataFrame(columns(QUERIES, ["c", "a", "b"])).rename(columns=renamed).iloc[0]
    model = api.fit(pd.DataFrame(columns(ROWS)).rename(columns=renamed))
    assert_same(model.query(one), definition(QUERIES[:1], ROWS, 5))


@every_frame
def test_features_go_by_position_where_one_side_has_no_names(api, frame):
    expected = definition(QUERIES, ROWS, 5)
    assert_same(api.fit(frame(columns(ROWS))).query(QUERIES), expected)
    assert_same(api.fit(ROWS).query(frame(columns(QUERIES))), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"standardize": True}], ids=str)
@pytest.mark.parametrize("outcome", ["labels", "targets"])
def test_a_model_and_the_callers_arrays_share_nothing(api, dtype, options, outcome):
    rows, queries, outcomes = ROWS.astype(dtype), QUERIES.astype(dtype), np.arange(len(ROWS), dtype=float)
    model = api.fit(rows, **{outcome: outcomes}, **options)

    def answers():
        nearest = model.query(queries, include=[outcome])
        return [*nearest, getattr(nearest, outcome), model.predict(queries).values, model.pairwise(queries)]

    first = answers()
    kept = [part.copy() for part in first]
    assert_array_equal(rows, ROWS)
    assert_array_equal(queries, QUERIES)
    for array in (rows, outcomes, *first):
        array[...] = 7
    for later, earlier in zip(answers(), kept, strict=True):
        assert_array_equal(later, earlier)


@pytest.mark.parametrize("dtype", ["<f8", "=f4", "q", "l"])
@pytest.mark.parametrize("form", [np.asarray, np.ma.asarray, memoryview, partial(pd.DataFrame, copy=False)])
def test_a_model_keeps_no_memory_of_the_callers(api, form, dtype):
    rows = np.random.default_rng(0).integers(0, 100, (40, 30)).astype(dtype)
    sent, model = rows.copy(), api.fit(form(rows))
    rows[...] = 7
    assert_array_equal(model.get().rows, sent)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("width", [1, 3])
def test_a_model_keeps_no_memory_behind_a_frame(api, frame, width):
    rows = np.asfortranarray(np.random.default_rng(0).random((40, width)))
    sent, model = rows.copy(), api.fit(frame(rows))
    rows[...] = 7
    assert_array_equal(model.get().rows, sent)


@pytest.mark.parametrize("rows", [pl.DataFrame({"e": ROWS}), pd.DataFrame({"a": 1, "e": list(ROWS)})])
def test_a_column_of_vectors_inside_a_frame_is_named(api, rows):
    with pytest.raises(InvalidInput, match="column 'e' of the rows has several values"):
        api.fit(rows)


@every_frame
def test_a_long_frame_of_mixed_types_keeps_each_cell_in_its_place(api, frame):
    rows = np.arange(3 * 4500).reshape(-1, 3)
    assert_array_equal(api.fit(frame(columns(rows) | {"b": rows[:, 1] / 1})).get().rows, rows)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "u8"])
def test_close_integers_at_the_ends_of_their_type_stay_as_they_were(api, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    for used in ([high, high - 9], [low + 3, low], [high, low]):
        labels = np.array(used * 150, dtype)
        model = api.fit(np.arange(300)[:, np.newaxis], labels=labels)
        assert_array_equal(model.get().labels, labels, strict=True)
        assert model.predict([0]).classes.tolist() == sorted(used)


def test_changing_the_returned_classes_does_not_change_the_model(api):
    model = api.fit([[0], [1]], labels=[4, 5])
    model.predict([0], k=1).classes[:] = 9
    assert model.predict([0], k=1).values.tolist() == [4]


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize(
    "labels", [["é", "007", ""], [-5, 2**60 + 1, 0], [True, False, False], [0.1, -2.5, 1e300]], ids=str
)
def test_labels_come_back_unchanged_in_their_type(api, labels, form):
    rows = [[0], [1], [2]]
    model = api.fit(rows, labels=form(labels))
    prediction, included = model.predict(rows, k=1), model.query(rows, k=1, include=["labels"]).labels
    assert repr(prediction.values.tolist()) == repr(included[:, 0].tolist()) == repr(labels)
    assert repr(prediction.classes.tolist()) == repr(sorted(set(labels)))


@pytest.mark.parametrize(
    "labels", [np.uint8([3, 200]), np.float32([0.1, 2]), np.uint64([2**64 - 1, 0])], ids=repr
)
def test_an_array_of_labels_keeps_its_dtype(api, labels):
    assert_array_equal(
        api.fit([[0], [1]], labels=labels).predict([[0], [1]], k=1).values, labels, strict=True
    )


@pytest.mark.parametrize(
    "form", [list, pd.Categorical, lambda labels: pl.Series(labels, dtype=pl.Categorical)]
)
def test_texts_that_look_alike_stay_apart(api, form):
    labels = ["a", "a ", "a\0", "A", "é", "e\u0301", "nan", "None", "😀"]
    rows = np.arange(len(labels))[:, np.newaxis]
    assert api.fit(rows, labels=form(labels)).predict(rows, k=1).values.tolist() == labels


def test_a_true_cell_is_one_whatever_its_byte(api):
    rows = np.array([[255, 0], [1, 2], [0, 0]], np.uint8).view(bool)
    assert api.fit(rows, metric="manhattan").query(rows[0], k=3).distances.tolist() == [[0, 1, 1]]
