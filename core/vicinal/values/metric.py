"""The names of the metrics, and the rules for choosing one."""

import difflib
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import MappingProxyType
from typing import Any, TypeAlias

from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.options import real_number
from vicinal.values.table import Array

METRIC_NAMES = ("euclidean", "manhattan", "chebyshev", "cosine", "hamming", "canberra", "minkowski")

MetricFunction: TypeAlias = Callable[[Array, Array], Any]
"""A metric of the user's own: from float64 queries and rows to a table of queries × rows."""
MetricLike: TypeAlias = str | MetricFunction

_NAMES_ELSEWHERE = {
    "euclidean": ("l2", "sqeuclidean"),
    "manhattan": ("l1", "cityblock", "taxicab"),
    "chebyshev": ("linf", "infinity", "max", "chessboard"),
    "cosine": ("cos", "angular", "dot", "ip", "inner_product"),
    "minkowski": ("lp", "p"),
}
_SUGGESTIONS = {other: name for name, others in _NAMES_ELSEWHERE.items() for other in others}
_NAMED_ORDERS = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}


class _Plugins(threading.local):
    by_name: Mapping[str, MetricFunction] = MappingProxyType({})


_plugins = _Plugins()


def offer_plugins(by_name: Mapping[str, MetricFunction]) -> None:
    """Let this thread resolve more names. Each server does so on the threads that handle its calls."""
    _plugins.by_name = by_name


def offered_plugins() -> Mapping[str, MetricFunction]:
    return _plugins.by_name


@dataclass(frozen=True)
class Metric:
    """A metric that is known to exist. Only Minkowski has a `p`, and only a user's own has a `function`."""

    name: str = "euclidean"
    p: float | None = None
    function: MetricFunction | None = field(default=None, compare=False)
    _identity: int = field(init=False, repr=False)  # A user's callable need not be hashable.

    def __post_init__(self) -> None:
        object.__setattr__(self, "_identity", 0 if self.function is None else id(self.function))

    def as_choice(self) -> "MetricChoice":
        """What resolves to this metric again, on any thread."""
        if self.function is None:
            return MetricChoice(self.name, self.p)
        named = partial(self.function)
        vars(named)["__name__"] = self.name
        return MetricChoice(named)

    def simplified(self) -> "Metric":
        """Minkowski's orders 1, 2 and ∞ are other metrics, bit for bit."""
        return Metric(_NAMED_ORDERS[self.p]) if self.p in _NAMED_ORDERS else self


@dataclass(frozen=True)
class MetricChoice:
    """A metric as a caller asked for it. The side that computes says whether it exists."""

    name: MetricLike | None = None
    p: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str | None) and not callable(self.name):
            raise InvalidInput(f"metric must be one of {', '.join(METRIC_NAMES)}, not {quoted(self.name)}")
        if self.p is not None:
            object.__setattr__(self, "p", real_number("p", self.p))

    def resolve(self, default: Metric | None = None) -> Metric:
        """Check the choice, taking what it leaves out from `default` (Euclidean if there is none)."""
        default = default or Metric()
        chosen = default if self.name is None else _chosen(self.name, default)
        if (name := chosen.name) != "minkowski":
            if self.p is not None:
                raise InvalidInput(
                    f"p belongs to the minkowski metric, not {name}: drop p, or choose minkowski"
                )
            return chosen
        p = default.p if self.p is None else self.p
        if p is None:
            raise InvalidInput("the minkowski metric needs its order p, such as p=3")
        if p <= 0:
            raise InvalidInput(f"p must be above 0, not {p:g}")
        return Metric(name, p)


UNCHOSEN = MetricChoice()


def with_choice(fields: dict[str, Any]) -> dict[str, Any]:
    """The same fields, with any `metric` and `p` made one, as a request holds them."""
    if "metric" in fields or "p" in fields:
        fields["metric"] = MetricChoice(fields.get("metric"), fields.pop("p", None))
    return fields


def choices_of(metrics: Sequence[MetricLike], p: float | None) -> list[MetricChoice]:
    """Several metrics, with `p` for Minkowski alone. If that is not among them, each will refuse `p`."""
    takes_p = [isinstance(name, str) and name.strip().lower() == "minkowski" for name in metrics]
    return [
        MetricChoice(name, p if takes or not any(takes_p) else None)
        for name, takes in zip(metrics, takes_p, strict=True)
    ]


def metric_names() -> tuple[str, ...]:
    return (*METRIC_NAMES, *_plugins.by_name)


def _chosen(given: MetricLike, default: Metric) -> Metric:
    if callable(given):
        name = getattr(given, "__name__", type(given).__name__)
        # A built-in name promises that metric's properties, which the engine relies on.
        return Metric(f"own {name}" if name in METRIC_NAMES else name, None, given)
    if default.function is not None and given == default.name:
        return default
    name, names = given.strip().lower(), metric_names()
    if name in names:
        return Metric(name, None, _plugins.by_name.get(name))
    suggestions = _SUGGESTIONS | {name: name for name in names}
    likely = difflib.get_close_matches(name[:48], suggestions, n=1, cutoff=0.7)
    hint = f" (did you mean {suggestions[likely[0]]!r}?)" if likely else ""
    if name == "haversine":
        hint = (
            " (give core metric=core.haversine, or a server --metric-plugin haversine=vicinal.core:haversine)"
        )
    raise InvalidInput(f"unknown metric {quoted(given)}{hint}; the metrics are {', '.join(names)}")
