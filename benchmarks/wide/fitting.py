"""Fits, from each form that rows come in."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn import neighbors
from sklearn.preprocessing import StandardScaler

import vicinal.sklearn as ours
from benchmarks import peers
from benchmarks.checks import Judge
from benchmarks.harness import Side, require
from benchmarks.peers import K
from benchmarks.wide import tables
from benchmarks.wide.tables import KINDS, Kind
from benchmarks.wide.work import Case, Work
from vicinal.values.table import Array

FORMS: dict[str, tuple[Kind, Callable[[Array], Any]]] = {
    "array": (KINDS["vectors"], np.asarray),
    "counts": (KINDS["counts"], np.asfortranarray),
    "lists": (KINDS["table"], np.ndarray.tolist),
    "pandas": (KINDS["table"], lambda rows: pd.DataFrame(tables.columns_of(rows))),
    "polars": (KINDS["counts"], lambda rows: pl.DataFrame(tables.columns_of(rows))),
    "arrow": (KINDS["vectors"], lambda rows: pa.table(tables.columns_of(rows))),
}


def of_form(form: str, rows: int) -> Work:
    kind, convert = FORMS[form]
    data = kind.data(rows).asking(8)
    given = convert(data.rows)
    return Work(
        f"{form}, {data.name} {rows:,} × {kind.columns}",
        call=lambda api: api.fit(given, **kind.options),
        peers=[
            Side("FAISS flat's add", lambda: peers.flat_index(np.asarray(given, np.float32), kind.metric))
        ],
        check=lambda model, _: Judge(data, kind.metric).nearest(model.query(data.queries, K), K),
    )


def with_texts(rows: int) -> Work:
    """The peer does with pandas what a model needs: it indexes the ids, and numbers the labels and tags."""
    kind = KINDS["vectors"]
    data, ids = kind.data(rows), tables.names(rows, "item")
    labels, shops = tables.choices(rows, 12, "class"), tables.choices(rows, 40, "shop")

    def peer() -> Any:
        coded = [pd.Categorical(np.array(texts, object)) for texts in (labels, shops)]
        return peers.flat_index(data.rows, kind.metric), pd.Index(ids, object).is_unique, coded

    def check(model: Any, _: object) -> None:
        held = model.get(ids[-1])
        require((held.labels[0], held.tags["shop"][0]) == (labels[-1], shops[-1]), "the texts are mixed up")

    return Work(
        f"text ids, labels, tags, {data.name} {rows:,} × {kind.columns}",
        call=lambda api: api.fit(data.rows, ids=ids, labels=labels, tags={"shop": shops}),
        peers=[Side("FAISS flat's add and pandas", peer)],
        check=check,
    )


def standardized(rows: int) -> Work:
    kind = KINDS["table"]
    data = kind.data(rows).asking(8)

    def peer() -> Any:
        scaler = StandardScaler()
        return scaler, peers.brute_force(scaler.fit_transform(data.rows), kind.metric)

    def check(model: Any, theirs: Any) -> None:
        expected = theirs[1].kneighbors(theirs[0].transform(data.queries), K)[1]
        require(np.array_equal(model.query(data.queries, K).ids, expected), "the neighbors differ")

    return Work(
        f"standardized, {data.name} {rows:,} × {kind.columns}",
        call=lambda api: api.fit(data.rows, standardize=True),
        peers=[Side("scikit-learn", peer)],
        check=check,
    )


def then_query(kind: Kind, rows: int) -> Work:
    """scikit-learn's brute search does nothing until it is asked, so here a search follows the fit."""
    data = kind.data(rows)

    def search_by(estimator: Any) -> Any:
        return estimator.fit(data.rows).kneighbors(data.queries, K)

    return Work(
        f"and search, {data}",
        call=lambda api: api.fit(data.rows, **kind.options).query(data.queries, K),
        sklearn=lambda: search_by(ours.NearestNeighbors(**kind.parameters)),
        peers=[Side("scikit-learn", lambda: search_by(neighbors.NearestNeighbors(**kind.parameters))[1])],
        check=lambda answer, theirs: Judge(data, kind.metric).nearest(answer, K, theirs),
    )


CASES = [
    *(Case(f"fit/{form}", partial(of_form, form), 10_000 if form == "lists" else 50_000) for form in FORMS),
    Case("fit/texts", with_texts, 30_000),
    Case("fit/standardized", standardized, 50_000),
    *(Case(f"fit/search/{name}", partial(then_query, KINDS[name]), 30_000) for name in ("table", "narrow")),
]
