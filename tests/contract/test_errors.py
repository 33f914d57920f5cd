"""Bad input is refused with the same error by `core` and the client, and the message names the cause."""

import datetime
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from vicinal import core
from vicinal.client import AlreadyExists, InvalidInput, NotFound, VicinalError

ROWS = pd.DataFrame({"height": [1.0, 2, 3], "weight": [4.0, 5, 6]})
QUERY = [1, 2]
NAMES = "euclidean, manhattan, chebyshev, cosine, hamming, canberra, minkowski"


def refusal(remote, call, *words, error=InvalidInput):
    """Both sides raise `error` with one message, which has all the words."""
    messages = []
    for api in (core, remote):
        with pytest.raises(error) as caught:
            call(api)
        assert type(caught.value) is error
        messages.append(str(caught.value))
    assert messages[0] == messages[1]
    assert [word for word in words if word not in messages[0]] == [], messages[0]
    assert len(messages[0].encode()) < 1024


def classifier(api):
    return api.fit(ROWS, labels=["a", "b", "a"])


TAKING_ROWS = {
    "fit": lambda api, table: api.fit(table),
    "standardized fit": lambda api, table: api.fit(table, standardize=True),
    "pairwise alone": lambda api, table: api.pairwise(table),
    "pairwise rows": lambda api, table: api.pairwise(ROWS, table),
}
TAKING_QUERIES = {
    "query": lambda api, table: classifier(api).query(table, k=1),
    "query_radius": lambda api, table: classifier(api).query_radius(table, 1),
    "predict": lambda api, table: classifier(api).predict(table, k=1),
    "model pairwise": lambda api, table: classifier(api).pairwise(table),
    "pairwise queries": lambda api, table: api.pairwise(table, ROWS),
    "pairwise_blocks": lambda api, table: list(api.pairwise_blocks(table, ROWS)),
}
TAKING_A_METRIC = {
    "fit": lambda api, metric: api.fit(ROWS, **metric),
    "pairwise": lambda api, metric: api.pairwise(ROWS, **metric),
    "query": lambda api, metric: classifier(api).query(QUERY, k=1, **metric),
    "no queries": lambda api, metric: classifier(api).query([], k=1, **metric),
    "query_radius": lambda api, metric: classifier(api).query_radius(QUERY, 1, **metric),
    "query_stored": lambda api, metric: classifier(api).query_stored(k=1, **metric),
    "predict": lambda api, metric: classifier(api).predict(QUERY, k=1, **metric),
    "model pairwise": lambda api, metric: classifier(api).pairwise(QUERY, **metric),
}


def each_of(name, choices):
    return pytest.mark.parametrize(name, choices.values(), ids=choices)


def with_weights(frame, weights):
    return frame({"height": [1.0, 2.0], "weight": weights})


BAD_TABLES = {
    "NaN": ([[1, 2], [math.nan, 3]], "row 1", "column 0", "NaN"),
    "float32 infinity": (np.float32([[1, 2], [3, -np.inf]]), "row 1", "column 1", "inf"),
    "None": ([[1, 2], [3, None]], "row 1", "column 1", "missing"),
    "masked": (np.ma.masked_equal([[1, 2], [3, -9]], -9), "row 1", "column 1", "missing"),
    "pandas NaN": (with_weights(pd.DataFrame, [1, math.nan]), "row 1", "'weight'", "NaN"),
    "pandas NA": (with_weights(pd.DataFrame, pd.array([True, None])), "row 1", "'weight'"),
    "polars null": (with_weights(pl.DataFrame, [1, None]), "row 1", "'weight'", "missing"),
    "arrow null": (with_weights(pa.table, [1, None]), "row 1", "'weight'", "missing"),
    "ragged": ([[1, 2], [3]], "ragged", "row 1"),
    "text": ([[1, 2], [3, "4"]], "row 1", "column 1", "text"),
    "long text": ([[1, 2], [3, "é" * 100_000]], "row 1", "column 1", "text"),
    "text column": (with_weights(pd.DataFrame, ["light", "heavy"]), "'weight'", "text"),
    "dates": (with_weights(pl.DataFrame, [datetime.date(2020, 1, 1)] * 2), "'weight'"),
    "complex": (np.array([[1, 2j]]), "not a real number"),
    "inexact int64": (np.array([[1, 2], [2**53 + 1, 3]]), "row 1", "column 0", str(2**53 + 1)),
    "inexact uint64": (np.uint64([[1, 2**64 - 1]]), "row 0", "column 1", "float64"),
    "inexact beside floats": ([[0.5, 2], [2**53 + 1, 3]], "row 1", "column 0", "float64"),
    "inexact in a frame": (with_weights(pd.DataFrame, [0, 2**53 + 1]), "row 1", "'weight'", "float64"),
    "enormous integer": ([[1, 10**400]], "row 0", "column 1", "float64"),
    "three dimensions": (np.zeros((2, 2, 2)), "(2, 2, 2)"),
    "a number": (7, "table"),
    "sparse": (scipy.sparse.eye_array(2), "sparse"),
    "repeated name": (pd.DataFrame([[1, 2]], columns=["height", "height"]), "'height'"),
}
MISFITTING_QUERIES = {
    "too wide": ([[1, 2, 3]], "3", "2", "columns"),
    "too narrow": ([1], "1", "2", "columns"),
    "no columns": ([[], []], "0", "2", "columns"),
    "missing name": (ROWS[["height"]], "weight"),
    "extra name": (ROWS.assign(age=1), "age"),
    "other name": (ROWS.rename(columns={"weight": "mass"}), "weight", "mass"),
}
BAD_METRICS = {
    "haversine": ({"metric": "haversine"}, "core.haversine", "--metric-plugin"),
    "l2": ({"metric": "l2"}, "mean 'euclidean'", NAMES),
    "cityblock": ({"metric": "cityblock"}, "mean 'manhattan'"),
    "misspelled": ({"metric": "cosin"}, "mean 'cosine'"),
    "empty": ({"metric": ""}, NAMES),
    "long": ({"metric": "x" * 100_000}, NAMES),
    "not text": ({"metric": 2}, NAMES),
    "p beside another": ({"metric": "cosine", "p": 2}, "minkowski", "cosine"),
    "p alone": ({"p": 3}, "minkowski"),
    "no p": ({"metric": "minkowski"}, "needs", "p"),
    "p of 0": ({"metric": "minkowski", "p": 0}, "p must", "0"),
    "negative p": ({"metric": "minkowski", "p": -1}, "p must", "-1"),
    "NaN p": ({"metric": "minkowski", "p": math.nan}, "p must", "NaN"),
    "unknown option": ({"metrik": "cosine"}, "metrik"),
}
BAD_FITS = {
    "no rows": ([], {}, "no rows"),
    "empty frame": (ROWS[:0], {}, "no rows"),
    "no columns": ([[], []], {}, "no columns"),
    "flat rows": ([1, 2, 3], {}, "[[1], [2], [3]]"),
    "both": (ROWS, {"labels": [1, 2, 3], "targets": [1, 2, 3]}, "labels", "targets"),
    "few labels": (ROWS, {"labels": [1, 2]}, "2 labels", "3 rows"),
    "many targets": (ROWS, {"targets": [1, 2, 3, 4]}, "4 targets", "3 rows"),
    "missing label": (ROWS, {"labels": ["a", None, "b"]}, "row 1"),
    "NaN label": (ROWS, {"labels": [1.0, 2.0, math.nan]}, "row 2"),
    "mixed labels": (ROWS, {"labels": [1, "1", 2]}, "row 1"),
    "NaN target": (ROWS, {"targets": [1, math.nan, 2]}, "row 1", "targets"),
    "text target": (ROWS, {"targets": ["a", "b", "c"]}, "text", "targets"),
    "standardize as text": (ROWS, {"standardize": "no"}, "standardize"),
}
BAD_CALLS = {
    "another library's option": (
        lambda model: model.query(QUERY, filter={}),
        "'filter'",
        "k, metric, p, where",
    ),
    "another search's option": (lambda model: model.query(QUERY, radius=1), "no option 'radius'"),
    "delete by a filter": (lambda model: model.delete(where={"id": 1}), "ids_only=True"),
    "delete nothing": (lambda model: model.delete(), "id"),
    "k of 0": (lambda model: model.query(QUERY, k=0), "k must", "1"),
    "negative k": (lambda model: model.predict(QUERY, k=-1), "k must", "-1"),
    "fractional k": (lambda model: model.query(QUERY, k=1.5), "whole"),
    "k above the rows": (lambda model: model.query(QUERY, k=4), "4", "3"),
    "k above 32 bits": (lambda model: model.query(QUERY, k=2**32 + 1), "3"),
    "default k above the rows": (lambda model: model.predict(QUERY), "5", "3"),
    "k above the other rows": (lambda model: model.query_stored(k=3), "3", "2"),
    "negative radius": (lambda model: model.query_radius(QUERY, -1), "radius", "-1"),
    "NaN radius": (lambda model: model.query_stored(radius=math.nan), "radius", "NaN"),
    "k and radius": (lambda model: model.query_stored(k=1, radius=1), "k", "radius"),
    "limit of 0": (lambda model: model.query_radius(QUERY, 1, limit=0), "limit"),
    "weights": (lambda model: model.predict(QUERY, 1, weights="inverse"), "inverse", "uniform, distance"),
    "ties": (lambda model: model.predict(QUERY, 1, ties="first"), "first", "reduce, weighted, random"),
    "unknown include": (lambda model: model.query(QUERY, 1, include=["rows"]), "rows", "labels"),
    "absent include": (lambda model: model.query(QUERY, 1, include=["targets"]), "targets"),
}


@each_of("call", TAKING_ROWS | TAKING_QUERIES)
@each_of("bad", BAD_TABLES)
def test_bad_tables(remote, call, bad):
    refusal(remote, lambda api: call(api, bad[0]), *bad[1:])


@each_of("call", TAKING_ROWS | TAKING_QUERIES)
def test_a_bad_cell_is_named_far_into_a_long_table(remote, call):
    table = np.zeros((400_000, 2))
    table[399_998, 1] = math.nan
    refusal(remote, lambda api: call(api, table), "row 399998", "column 1")


@each_of("call", TAKING_QUERIES)
@each_of("bad", MISFITTING_QUERIES)
def test_queries_that_do_not_fit_the_rows(remote, call, bad):
    refusal(remote, lambda api: call(api, bad[0]), *bad[1:])


@each_of("call", TAKING_A_METRIC)
@each_of("bad", BAD_METRICS)
def test_bad_metrics(remote, call, bad):
    refusal(remote, lambda api: call(api, bad[0]), *bad[1:])


@each_of("bad", BAD_FITS)
def test_bad_fits(remote, bad):
    rows, options, *words = bad
    refusal(remote, lambda api: api.fit(rows, **options), *words)


@each_of("bad", BAD_CALLS)
def test_bad_options(remote, bad):
    call, *words = bad
    refusal(remote, lambda api: call(classifier(api)), *words)


def test_predicting_needs_labels_or_targets(remote):
    refusal(remote, lambda api: api.fit(ROWS).predict(QUERY, k=1), "labels", "targets")


def test_a_query_that_standardizing_would_overflow(remote):
    refusal(remote, lambda api: api.fit([[0], [1e-200]], standardize=True).query([1e200], k=1), "float64")


@pytest.mark.parametrize("unknown", [3, -1, 2**40])
def test_an_unknown_id(remote, unknown):
    refusal(remote, lambda api: api.fit(ROWS).query_stored([0, unknown], k=1), str(unknown), error=NotFound)


def test_the_errors_form_one_tree():
    assert issubclass(InvalidInput, ValueError)
    assert all(issubclass(error, VicinalError) for error in (InvalidInput, NotFound, AlreadyExists))


@pytest.mark.usefixtures("remote")
def test_a_refused_fit_leaves_the_model_that_it_would_replace(shared_client):
    before = shared_client.fit("kept", ROWS).info()
    with pytest.raises(InvalidInput, match="row 1, column 0"):
        shared_client.fit("kept", [[1, 2], [math.nan, 3]], replace=True)
    with pytest.raises(InvalidInput, match="unknown metric"):
        shared_client.fit("kept", [[1, 2]], metric="l2", replace=True)
    with pytest.raises(AlreadyExists, match="replace"):
        shared_client.fit("kept", [[1, 2]])
    assert shared_client.models() == [before]
    assert shared_client.model("kept").query([3, 6], k=1).ids.tolist() == [[2]]


def test_a_file_name_given_as_rows_is_shown(api):
    with pytest.raises(InvalidInput, match=r"must be a table .*, not 'crowd\.csv'"):
        api.fit("crowd.csv")


def test_progress_must_be_a_function(api):
    rows = [[1], [2], [3]]
    model = api.fit(rows, targets=[1, 2, 3])
    for call in (
        lambda: api.cluster(rows, "single", height=1, progress=True),
        lambda: model.cluster("single", height=1, progress=True),
        lambda: model.tune(folds=3, progress=True),
    ):
        with pytest.raises(InvalidInput, match="progress must be a function"):
            call()
