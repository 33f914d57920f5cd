"""The distances in plain NumPy, sharing no code with the engine. They hold for values of ordinary size."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_NAMED_ORDERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


def distances(queries: ArrayLike, rows: ArrayLike, metric: str, p: float | None = None) -> Floats:
    """The table of queries × rows."""
    return paired(np.asarray(queries)[:, np.newaxis], np.asarray(rows)[np.newaxis], metric, p)


def nearest(table: Floats, k: int) -> tuple[Floats, NDArray[np.intp]]:
    """The `k` smallest distances in each row of a table, and their places, the earlier of equals first."""
    ids = np.argsort(table, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(table, ids, axis=1), ids


def paired(a: ArrayLike, b: ArrayLike, metric: str, p: float | None = None) -> Floats:
    """The distance along the last axis; the other axes broadcast. `sum` adds the features left to right."""
    left, right = _features(a), _features(b)
    pairs = list(zip(left, right, strict=True))
    gaps = (np.abs(x - y) for x, y in pairs)
    result: Any
    match metric if p is None else _NAMED_ORDERS.get(p, metric):
        case "euclidean":
            result = np.sqrt(sum(gap * gap for gap in gaps))
        case "manhattan":
            result = sum(gaps)
        case "chebyshev":
            result = 0.0
            for gap in gaps:
                result = np.maximum(result, gap)
        case "cosine":
            lengths = np.sqrt(sum(x * x for x in left) * sum(y * y for y in right))
            result = np.clip(1 - _share(sum(x * y for x, y in pairs), lengths), 0, 2)
        case "hamming":
            result = sum(x != y for x, y in pairs) / len(pairs)
        case "canberra":
            result = sum(_share(np.abs(x - y), np.abs(x) + np.abs(y)) for x, y in pairs)
        case "minkowski" if p is not None:
            result = _power(sum(_power(gap, p) for gap in gaps), 1 / p)
        case _:
            raise ValueError(f"no formula for {metric} with p={p}")
    return np.asarray(result, np.float64)


def _features(table: ArrayLike) -> list[Floats]:
    return list(np.ascontiguousarray(np.moveaxis(np.asarray(table), -1, 0), np.float64))


def _share(part: Any, whole: Any) -> Any:
    """part / whole, where 0 / 0 is 0."""
    return part / np.where(whole == 0, 1, whole)


def _power(bases: Any, exponent: float) -> Floats:
    """The C library's power. NumPy's vectorized one may round differently."""
    return np.asarray(np.frompyfunc(math.pow, 2, 1)(bases, exponent), np.float64)
