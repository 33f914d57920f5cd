"""Searches: by k and by radius, from queries and from stored rows, narrowed and with more included."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import faiss
import numpy as np
import pandas as pd
from scipy.spatial import cKDTree
from sklearn import neighbors

import vicinal.sklearn as ours
from benchmarks import peers
from benchmarks.checks import Judge, scipy_table
from benchmarks.datasets import Data
from benchmarks.harness import Side, require
from benchmarks.machine import THREADS
from benchmarks.peers import K
from benchmarks.wide import rivals, tables
from benchmarks.wide.tables import KINDS, Kind
from benchmarks.wide.work import Case, Work
from vicinal.values.table import Array


def nearest(kind: Kind, queries: int, rows: int) -> Work:
    data = kind.data(rows).asking(queries)
    estimator = ours.NearestNeighbors(**kind.parameters).fit(data.rows)
    return Work(
        str(data),
        given=lambda api: api.fit(data.rows, **kind.options),
        call=lambda model: model.query(data.queries, K),
        sklearn=lambda: estimator.kneighbors(data.queries, K),
        peers=rivals.nearest(data, kind.metric),
        check=lambda answer, theirs: Judge(data, kind.metric).nearest(answer, K, theirs),
    )


def _reach(data: Data, kind: Kind) -> float:
    """A radius that holds about 20 rows."""
    return float(np.quantile(scipy_table(data.queries[:9], data.rows, kind.metric), 20 / len(data.rows)))


def _radius_peers(data: Data, kind: Kind, radius: float) -> list[Side]:
    if kind is KINDS["narrow"]:
        tree = cKDTree(data.rows, balanced_tree=False)
        return [
            Side("cKDTree", partial(tree.query_ball_point, data.queries, radius, np.inf, workers=THREADS))
        ]
    index, queries = peers.flat_index(data.rows, kind.metric), data.queries.astype(np.float32)
    limit = radius**2 if kind.metric.name == "euclidean" else radius
    return peers.flat_sides(lambda: index.range_search(queries, limit), queries)


def within(kind: Kind, rows: int) -> Work:
    data = kind.data(rows)
    radius, estimator = _reach(data, kind), ours.NearestNeighbors(**kind.parameters).fit(data.rows)
    return Work(
        str(data),
        given=lambda api: api.fit(data.rows, **kind.options),
        call=lambda model: model.query_radius(data.queries, radius),
        sklearn=lambda: estimator.radius_neighbors(data.queries, radius),
        peers=_radius_peers(data, kind, radius),
        check=lambda answer, _: Judge(data, kind.metric).radius(answer, radius),
    )


def _self_asking(kind: Kind, rows: int) -> Data:
    data = kind.data(rows)
    return replace(data, queries=data.rows)


def stored(kind: Kind, rows: int) -> Work:
    data = _self_asking(kind, rows)
    estimator = ours.NearestNeighbors(**kind.parameters).fit(data.rows)
    return Work(
        str(data),
        given=lambda api: api.fit(data.rows, **kind.options),
        call=lambda model: model.query_stored(k=K),
        sklearn=lambda: estimator.kneighbors(n_neighbors=K),
        peers=rivals.nearest(data, kind.metric, K + 1),
        check=lambda answer, _: Judge(data, kind.metric, stored=True).nearest(answer, K),
    )


def stored_within(kind: Kind, rows: int) -> Work:
    data = _self_asking(kind, rows)
    radius, estimator = _reach(data, kind), ours.NearestNeighbors(**kind.parameters).fit(data.rows)
    return Work(
        str(data),
        given=lambda api: api.fit(data.rows, **kind.options),
        call=lambda model: model.query_stored(radius=radius),
        sklearn=lambda: estimator.radius_neighbors(radius=radius),
        peers=_radius_peers(data, kind, radius),
        check=lambda answer, _: Judge(data, kind.metric, stored=True).radius(answer, radius),
    )


def graph(rows: int) -> Work:
    data = _self_asking(KINDS["table"], rows)
    return Work(
        f"fit_transform, {data}",
        sklearn=lambda: ours.KNeighborsTransformer().fit_transform(data.rows),
        peers=[Side("scikit-learn", lambda: neighbors.KNeighborsTransformer().fit_transform(data.rows))],
        check=lambda answer, theirs: require(np.array_equal(answer.indices, theirs.indices), "another graph"),
    )


def _catalog(rows: int) -> Any:
    """What is known of each row besides its features."""
    known = {"label": tables.choices(rows, 12, "class"), "shop": tables.choices(rows, 40, "shop")}
    return pd.DataFrame({"id": tables.names(rows, "item"), "price": tables.random().random(rows), **known})


def _fit_catalog(data: Data, catalog: Any, api: Any) -> Any:
    return api.fit(data.rows, ids=catalog["id"], labels=catalog["label"], tags=catalog[["shop", "price"]])


def including(rows: int) -> Work:
    kind = KINDS["vectors"]
    data, catalog = kind.data(rows), _catalog(rows)
    arrays = {name: column.to_numpy() for name, column in catalog.items()}

    def look_up(search: Callable[[], Array]) -> list[Array]:
        places = search()
        return [column[places] for column in arrays.values()]

    def check(answer: Any, _: object) -> None:
        places = pd.Index(catalog["id"]).get_indexer(answer.ids.ravel()).reshape(answer.ids.shape)
        Judge(data, kind.metric).nearest((answer.distances, places), K)
        for name, values in {"label": answer.labels, **answer.tags}.items():
            require(np.array_equal(values, arrays[name][places]), f"a {name} is another row's")

    return Work(
        f"text ids, labels, tags, {data}",
        given=partial(_fit_catalog, data, catalog),
        call=lambda model: model.query(data.queries, K, include=["labels", "tags"]),
        peers=[Side(side.name, partial(look_up, side.call)) for side in rivals.nearest(data, kind.metric)],
        check=check,
    )


def narrowed(by: str, queries: int, rows: int) -> Work:
    """The peer tests a pandas column, and hands FAISS the bitmap or the rows that it keeps."""
    kind = KINDS["vectors"]
    data, catalog = kind.data(rows).asking(queries), _catalog(rows)
    shops, ids = tables.choices(10, 10, "shop"), catalog["id"][:: max(rows // 1000, 2)].tolist()
    frame, index = catalog.astype({"shop": "category"}), peers.flat_index(data.rows, kind.metric)
    filters: dict[str, tuple[Any, Callable[[], Any]]] = {
        "shop": (shops, lambda: frame["shop"].isin(shops)),
        "price": ({"gte": 0.2, "lt": 0.8}, lambda: frame["price"].between(0.2, 0.8, "left")),
        "id": (ids, lambda: frame["id"].isin(ids)),
    }
    where, keeps = filters[by]

    def with_bitmap() -> Any:
        bits = np.packbits(keeps().to_numpy(), 0, "little")
        parameters, selector = (
            faiss.SearchParameters(),
            faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits)),
        )
        parameters.sel = selector
        return index.search(data.queries, K, params=parameters)

    def gathered() -> Any:
        return faiss.knn(data.queries, data.rows[keeps().to_numpy()], K)

    def check(answer: Any, _: object) -> None:
        kept = keeps().to_numpy()
        places = pd.Index(catalog["id"][kept]).get_indexer(answer.ids.ravel()).reshape(answer.ids.shape)
        require((places >= 0).all(), "a neighbor does not match the filter")
        Judge(replace(data, rows=data.rows[kept]), kind.metric).nearest((answer.distances, places), K)

    return Work(
        f"by {by}, {data}",
        given=partial(_fit_catalog, data, catalog),
        call=lambda model: model.query(data.queries, K, where={by: where}),
        peers=[Side("FAISS flat, a bitmap", with_bitmap), *peers.flat_sides(gathered, data.queries)],
        check=check,
    )


_BATCHES = dict.fromkeys(KINDS, 30_000) | {"zeros": 10_000, "canberra": 10_000, "minkowski": 10_000}
CASES = [
    *(Case(f"query/{name}", partial(nearest, KINDS[name], 200), rows) for name, rows in _BATCHES.items()),
    *(
        Case(f"lone/{name}", partial(nearest, KINDS[name], 1), 30_000)
        for name in ("vectors", "counts", "narrow")
    ),
    *(
        Case(f"radius/{name}", partial(within, KINDS[name]), 20_000)
        for name in ("vectors", "counts", "narrow")
    ),
    Case("stored/zeros", partial(stored, KINDS["zeros"]), 1_500, growth=2),
    Case("stored/narrow", partial(stored, KINDS["narrow"]), 10_000),
    Case("stored/radius", partial(stored_within, KINDS["vectors"]), 2_000, growth=2),
    Case("stored/graph", graph, 2_000, growth=2),
    Case("include", including, 20_000),
    Case("where/text", partial(narrowed, "shop", 200), 20_000),
    Case("where/range", partial(narrowed, "price", 1), 20_000),
    Case("where/ids", partial(narrowed, "id", 1), 20_000),
]
