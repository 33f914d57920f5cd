"""From scikit-learn's parameters and inputs to the engine's."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import issparse
from scipy.spatial.distance import cdist
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import VALID_METRICS

from vicinal.core.machine.threads import at_most_threads
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.metric import METRIC_NAMES
from vicinal.values.table import Array

_ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "p": "minkowski",
}
_MOST_SPARSE_CELLS = 2**27


def is_precomputed(estimator: Any) -> bool:
    """Given the distances, the engine has nothing to measure, so scikit-learn reads them itself."""
    return bool(estimator.metric == "precomputed")


def metric_options(estimator: Any) -> dict[str, Any]:
    """The `metric` and `p` to give the engine. Any metric that it lacks goes in as one of a user's own."""
    given, settings = estimator.metric, dict(estimator.metric_params or {})
    if isinstance(given, DistanceMetric):
        return {"metric": given.pairwise}
    if callable(given):
        return _own(getattr(given, "__name__", "callable"), _by_class, "pyfunc", {"func": given} | settings)
    name = _ALIASES.get(given, given)
    if name == "nan_euclidean":
        raise InvalidInput("metric='nan_euclidean' is not supported: fill in the missing values first")
    if name not in METRIC_NAMES:
        return _own(name, _by_class if name in VALID_METRICS["ball_tree"] else _by_scipy, name, settings)
    p = settings.pop("p", estimator.p) if name == "minkowski" else None
    if name == "minkowski":
        p = 2 if p is None else p
        if (weights := settings.pop("w", None)) is not None:
            return _own("weighted minkowski", _by_scipy, name, settings | {"p": p, "w": weights})
    if settings:
        raise InvalidInput(f"metric_params {quoted(list(settings))} is not supported with metric={given!r}")
    return {"metric": name, "p": p}


def _own(title: str, measure: Any, name: str, settings: dict[str, Any]) -> dict[str, Any]:
    function = partial(measure, name, settings)
    vars(function)["__name__"] = title
    return {"metric": function}


def _by_class(name: str, settings: dict[str, Any], queries: Array, rows: Array) -> Any:
    """Some of these objects hold scratch space, so threads cannot share one."""
    return DistanceMetric.get_metric(name, **settings).pairwise(queries, rows)


def _by_scipy(name: str, settings: dict[str, Any], queries: Array, rows: Array) -> Any:
    return cdist(queries, rows, name, **settings)


def threads_of(estimator: Any) -> AbstractContextManager[None]:
    """Without `n_jobs` every core works, as in scikit-learn's brute search, but not on a user's own code."""
    if estimator.n_jobs is None and isinstance(estimator.metric, str) and estimator.metric != "pyfunc":
        return nullcontext()
    return at_most_threads(effective_n_jobs(estimator.n_jobs))


def dense(rows: Any) -> Array:
    """Validated rows as the engine takes them. Like scikit-learn, this rounds what float64 cannot hold."""
    if issparse(rows):
        if (cells := rows.shape[0] * rows.shape[1]) > _MOST_SPARSE_CELLS:
            raise InvalidInput(
                f"sparse input is supported up to {_MOST_SPARSE_CELLS:,} cells, zeros included, and this has "
                f"{cells:,}: reduce its columns, as TruncatedSVD does, or pass its .toarray()"
            )
        rows = rows.toarray()
    return np.asarray(rows, np.float64 if rows.itemsize >= 8 else None)
