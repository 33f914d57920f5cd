"""Tables of distances."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import pairwise_distances, pairwise_distances_chunked

from benchmarks.checks import Judge, scipy_table
from benchmarks.harness import Side, require
from benchmarks.wide.tables import KINDS, Kind
from benchmarks.wide.work import Case, Work
from tests import oracle
from vicinal.values.table import Array


def between(kind: Kind, rows: int) -> Work:
    data, name = kind.data(rows), kind.metric.name
    wide = data.astype(np.float64)
    scipy = Side("SciPy cdist", partial(scipy_table, wide.queries, wide.rows, kind.metric))
    by_blas = Side("scikit-learn", partial(pairwise_distances, wide.queries, wide.rows, name))
    return Work(
        str(data),
        call=lambda api: api.pairwise(data.queries, data.rows, **kind.options),
        peers=[scipy, by_blas] if name in ("euclidean", "cosine") else [scipy],
        check=lambda table, _: Judge(data, kind.metric).table(table),
    )


def among(rows: int) -> Work:
    kind = KINDS["counts"]
    data = kind.data(rows)
    data, wide = replace(data, queries=data.rows), data.rows.astype(np.float64)
    return Work(
        str(data),
        given=lambda api: api.fit(data.rows, **kind.options),
        call=lambda model: model.pairwise(),
        peers=[Side("SciPy pdist", lambda: squareform(pdist(wide, "cityblock")))],
        check=lambda table, theirs: require(np.array_equal(table, theirs), "the table is not SciPy's"),
    )


def in_blocks(rows: int) -> Work:
    data = KINDS["table"].data(rows)
    expected = oracle.paired(data.queries, data.rows[-1], "euclidean")

    def last_column(blocks: Iterable[Array]) -> Array:
        return np.concatenate([block[:, -1].copy() for block in blocks])

    chunks = partial(pairwise_distances_chunked, data.queries, data.rows, working_memory=32)
    return Work(
        str(data),
        given=lambda api: api.fit(data.rows),
        call=lambda model: last_column(model.pairwise_blocks(data.queries)),
        peers=[Side("scikit-learn", lambda: last_column(chunks()))],
        check=lambda answer, _: require(np.array_equal(answer, expected), "a distance is wrong"),
    )


CASES = [
    *(
        Case(f"pairwise/{name}", partial(between, KINDS[name]), 3_000)
        for name in ("vectors", "zeros", "booleans")
    ),
    Case("pairwise/stored", among, 300, growth=2),
    Case("pairwise/blocks", in_blocks, 10_000),
]
