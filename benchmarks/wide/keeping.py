"""Writing, fetching and describing what a model holds."""

from functools import partial
from typing import Any

import faiss
import numpy as np
import pandas as pd

from benchmarks.harness import Side, require
from benchmarks.wide import tables
from benchmarks.wide.tables import KINDS
from benchmarks.wide.work import Case, Work
from vicinal.values.table import Array

KIND = KINDS["vectors"]
CALL_BUDGET = 0.0004
MODELS = 20


class Shelf:
    """Rows with ids, and the few that a call is about."""

    def __init__(self, rows: int, count: int) -> None:
        self.data, self.ids = KIND.data(rows), 7 * tables.random().permutation(rows)
        self.some, self.new_rows = self.ids[:: rows // count][:count], self.data.queries[:count]
        self.title = f"{count} of {rows:,} × {KIND.columns}"
        self.index: Any = faiss.IndexIDMap(faiss.IndexFlatL2(KIND.columns))
        self.index.add_with_ids(self.data.rows, self.ids)

    def fit(self, api: Any) -> Any:
        return api.fit(self.data.rows, ids=self.ids)

    def upsert_by_faiss(self) -> None:
        self.index.remove_ids(self.some)
        self.index.add_with_ids(self.new_rows, self.some)


def upsert(count: int, rows: int) -> Work:
    shelf = Shelf(rows, count)

    def write(model: Any) -> Any:
        model.upsert(shelf.new_rows, shelf.some)
        return model

    def check(model: Any, _: object) -> None:
        is_there = np.array_equal(model.get(shelf.some).rows, shelf.new_rows)
        require(is_there and model.info().rows == rows, "a write was lost")

    peer = Side("FAISS flat, remove and add", shelf.upsert_by_faiss)
    return Work(shelf.title, given=shelf.fit, call=write, peers=[peer], check=check)


def delete(count: int, rows: int) -> Work:
    shelf = Shelf(rows, count)
    return Work(
        shelf.title,
        given=shelf.fit,
        reset=lambda model: model.upsert(shelf.new_rows, shelf.some),
        call=lambda model: model.delete(shelf.some),
        peers=[Side("FAISS flat", partial(shelf.index.remove_ids, shelf.some), shelf.upsert_by_faiss)],
        check=lambda gone, _: require(gone == count, f"{gone} rows went"),
    )


def get(count: int | None, rows: int) -> Work:
    """`count` rows by their text ids, or all."""
    data, ids, labels = KIND.data(rows), tables.names(rows, "item"), tables.choices(rows, 12, "class")
    frame = pd.DataFrame(data.rows, pd.Index(ids, object)).assign(label=pd.Categorical(labels))
    wanted = None if count is None else ids[:: rows // count][:count]

    def check(held: Any, theirs: Any) -> None:
        same: list[tuple[Array, Any]] = [(held.ids, theirs.index), (held.labels, theirs["label"])]
        same.append((held.rows, theirs.drop(columns="label")))
        require(all(np.array_equal(*pair) for pair in same), "the rows are not those that were sent")

    return Work(
        f"text ids and labels, {count or 'all'} of {rows:,} × {KIND.columns}",
        given=lambda api: api.fit(data.rows, ids=ids, labels=labels),
        call=lambda model: model.get(wanted),
        peers=[Side("pandas", frame.copy if wanted is None else lambda: frame.loc[wanted])],
        check=check,
    )


def info(rows: int) -> Work:
    return Work(
        f"of {rows:,} × {KIND.columns}",
        given=lambda api: api.fit(KIND.data(rows).rows, labels=np.arange(rows) % 12),
        call=lambda model: model.info(),
        budget=CALL_BUDGET,
        check=lambda answer, _: require(answer.rows == rows, f"it has {answer.rows} rows"),
    )


def models(rows: int) -> Work:
    def fill(client: Any) -> Any:
        for number in range(MODELS):
            client.fit(KIND.data(rows).rows, f"model-{number}")
        return client

    return Work(
        f"{MODELS} of them",
        given=fill,
        call=lambda client: client.models(),
        needs_server=True,
        budget=CALL_BUDGET,
        check=lambda answer, _: require(len(answer) == MODELS, f"there are {len(answer)} models"),
    )


def drop(rows: int) -> Work:
    data = KIND.data(rows)

    def forget(client: Any) -> Any:
        client.drop("dropped")
        return client

    return Work(
        f"of {rows:,} × {KIND.columns}",
        reset=lambda client: client.fit(data.rows, "dropped"),
        call=forget,
        needs_server=True,
        budget=CALL_BUDGET,
        check=lambda client, _: require(not client.models(), "the model is still there"),
    )


CASES = [
    Case("upsert/one", partial(upsert, 1), 30_000, growth=0),
    Case("upsert/hundred", partial(upsert, 100), 30_000, growth=0),
    Case("delete/one", partial(delete, 1), 30_000, growth=0),
    Case("delete/fifty", partial(delete, 50), 30_000, growth=0),
    Case("get/fifty", partial(get, 50), 20_000, growth=0),
    Case("get/all", partial(get, None), 20_000),
    Case("info", info, 20_000, growth=0),
    Case("models", models, None),
    Case("drop", drop, None),
]
