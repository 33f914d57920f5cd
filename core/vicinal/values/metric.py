"""The names of the metrics, and the rules for choosing one."""

import difflib
import math
from dataclasses import dataclass

from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.options import real_number

METRIC_NAMES = ("euclidean", "manhattan", "chebyshev", "cosine", "hamming", "canberra", "minkowski")

_NAMES_ELSEWHERE = {
    "euclidean": ("l2", "sqeuclidean"),
    "manhattan": ("l1", "cityblock", "taxicab"),
    "chebyshev": ("linf", "infinity", "max", "chessboard"),
    "cosine": ("cos", "angular"),
    "minkowski": ("lp", "p"),
}
_SUGGESTIONS = {name: name for name in METRIC_NAMES} | {
    other: name for name, others in _NAMES_ELSEWHERE.items() for other in others
}
_NAMED_ORDERS = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}


@dataclass(frozen=True)
class Metric:
    """A metric that is known to exist. Only Minkowski has a `p`."""

    name: str = "euclidean"
    p: float | None = None

    def simplified(self) -> "Metric":
        """Minkowski's orders 1, 2 and ∞ are other metrics, bit for bit."""
        return Metric(_NAMED_ORDERS[self.p]) if self.p in _NAMED_ORDERS else self


@dataclass(frozen=True)
class MetricChoice:
    """A metric as a caller asked for it. The side that computes says whether it exists."""

    name: str | None = None
    p: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str | None):
            raise InvalidInput(f"metric must be one of {', '.join(METRIC_NAMES)}, not {quoted(self.name)}")
        if self.p is not None:
            object.__setattr__(self, "p", real_number("p", self.p))

    def resolve(self, default: Metric | None = None) -> Metric:
        """Check the choice, taking what it leaves out from `default` (Euclidean if there is none)."""
        default = default or Metric()
        name = default.name if self.name is None else _known_name(self.name)
        if name != "minkowski":
            if self.p is not None:
                raise InvalidInput(
                    f"p belongs to the minkowski metric, not {name}: drop p, or choose minkowski"
                )
            return Metric(name)
        p = default.p if self.p is None else self.p
        if p is None:
            raise InvalidInput("the minkowski metric needs its order p, such as p=3")
        if p <= 0:
            raise InvalidInput(f"p must be above 0, not {p:g}")
        return Metric(name, p)


def _known_name(given: str) -> str:
    name = given.strip().lower()
    if name in METRIC_NAMES:
        return name
    likely = difflib.get_close_matches(name[:48], _SUGGESTIONS, n=1, cutoff=0.7)
    hint = f" (did you mean {_SUGGESTIONS[likely[0]]!r}?)" if likely else ""
    raise InvalidInput(f"unknown metric {quoted(given)}{hint}; the metrics are {', '.join(METRIC_NAMES)}")
