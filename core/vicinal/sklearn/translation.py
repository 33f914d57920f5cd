"""From scikit-learn's parameters and inputs to the engine's."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import issparse
from scipy.spatial.distance import cdist
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import VALID_METRICS

from vicinal.core.machine.threads import at_most_threads
from vicinal.core.metrics.haversine import angles, on_unit_sphere
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.metric import METRIC_NAMES, MetricLike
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


@dataclass(frozen=True)
class Space:
    """What the engine measures in, with the way there for rows and radii, and the way back for distances."""

    metric: MetricLike
    p: float | None = None

    def rows(self, validated: Any) -> Array:
        """Like scikit-learn, this rounds what float64 cannot hold."""
        if issparse(validated):
            if (cells := math.prod(validated.shape)) > _MOST_SPARSE_CELLS:
                raise InvalidInput(
                    f"sparse input is supported up to {_MOST_SPARSE_CELLS:,} cells, zeros included, and this "
                    f"has {cells:,}: reduce its columns, as TruncatedSVD does, or pass its .toarray()"
                )
            validated = validated.toarray()
        return np.asarray(validated, np.float64 if validated.itemsize >= 8 else None)

    def radius(self, given: float) -> float:
        return given

    def distances(self, measured: Array) -> Array:
        return measured


class _Sphere(Space):
    """Haversine is an angle that grows with the chord through the sphere, which the engine finds fast."""

    def rows(self, validated: Any) -> Array:
        if validated.shape[1] != 2:
            raise InvalidInput("metric='haversine' takes two columns, in radians: latitude, then longitude")
        return on_unit_sphere(super().rows(validated).astype(np.float64))

    def radius(self, given: float) -> float:
        """A little wide, so that a returned angle finds its row again. No chord is longer than 2."""
        return 3.0 if given >= math.pi else 2 * math.sin(max(given, -1) / 2) * (1 + 2.0**-50)

    def distances(self, measured: Array) -> Array:
        return angles(measured)


def space_of(estimator: Any) -> Space:
    """A metric that the engine lacks goes in as one of a user's own."""
    given, settings = estimator.metric, dict(estimator.metric_params or {})
    if isinstance(given, DistanceMetric):
        return Space(given.pairwise)
    if callable(given):
        return _own(getattr(given, "__name__", "callable"), _by_class, "pyfunc", {"func": given} | settings)
    name, p = _ALIASES.get(given, given), None
    if name == "nan_euclidean":
        raise InvalidInput("metric='nan_euclidean' is not supported: fill in the missing values first")
    if name not in (*METRIC_NAMES, "haversine"):
        return _own(name, _by_class if name in VALID_METRICS["ball_tree"] else _by_scipy, name, settings)
    if name == "minkowski":
        p = settings.pop("p", estimator.p or 2)
        if (weights := settings.pop("w", None)) is not None:
            return _own("weighted minkowski", _by_scipy, name, settings | {"p": p, "w": weights})
    if settings:
        raise InvalidInput(f"metric_params {quoted(list(settings))} is not supported with metric={given!r}")
    return _Sphere("euclidean") if name == "haversine" else Space(name, p)


def _own(title: str, measure: Any, name: str, settings: dict[str, Any]) -> Space:
    function = partial(measure, name, settings)
    vars(function)["__name__"] = title
    return Space(function)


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
