"""The clustering methods, the options that each takes, and what they give."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from vicinal.values.conversion import as_table
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.metric import Metric, MetricChoice
from vicinal.values.options import flag, one_of, real_number, whole_number
from vicinal.values.table import Array, Table

NOISE = -1
LEAST_DENSE = 5
"""The default of DBSCAN's `min_samples`, and of HDBSCAN's `min_cluster_size`."""


@dataclass(frozen=True)
class Rules:
    """A method needs exactly one of `needs`, and may have any of `takes`. `advice` is for one who gave none.

    One that works under Euclidean distance alone names its `stand_in` for the other metrics.
    """

    needs: tuple[str, ...]
    takes: tuple[str, ...] = ()
    stand_in: str | None = None
    advice: str = ""


_CUTS = ("n_clusters", "height")
_FINDING_A_RADIUS = ", in the metric's units: diagnose gives one to try, and hdbscan needs none"
METHODS = {
    "dbscan": Rules(("radius",), ("min_samples",), advice=_FINDING_A_RADIUS),
    "hdbscan": Rules((), ("min_cluster_size", "min_samples")),
    "single": Rules(_CUTS),
    "complete": Rules(_CUTS),
    "average": Rules(_CUTS),
    "ward": Rules(_CUTS, stand_in="average"),
    "kmeans": Rules(("n_clusters",), ("seed", "restarts", "max_iterations", "init"), stand_in="kmedoids"),
    "kmedoids": Rules(("n_clusters",), ("seed",)),
    "som": Rules(("grid",), ("seed", "epochs"), stand_in="kmedoids"),
}


def _radius(name: str, value: object) -> float:
    if not 0 < (radius := real_number(name, value)) < math.inf:
        raise InvalidInput(f"{name} must be above 0 and finite, not {radius:g}")
    return radius


def _height(name: str, value: object) -> float:
    if (height := real_number(name, value)) < 0:
        raise InvalidInput(f"{name} must be 0 or more, not {height:g}")
    return height


def _grid(name: str, value: Any) -> tuple[int, int]:
    try:
        rows, columns = value
    except (TypeError, ValueError):
        raise InvalidInput(f"{name} must be a pair, (rows, columns), not {quoted(value)}") from None
    return whole_number("the grid's rows", rows, 1), whole_number("the grid's columns", columns, 1)


def _centers(name: str, value: Any) -> Table:
    if isinstance(value, str):
        raise InvalidInput(f"{name} must be a table of centers, not {quoted(value)}")
    return value if isinstance(value, Table) else as_table(value, "init centers")


OPTIONS: dict[str, Callable[[str, Any], object]] = {
    "radius": _radius,
    "min_samples": partial(whole_number, least=1),
    "min_cluster_size": partial(whole_number, least=2),
    "n_clusters": partial(whole_number, least=1),
    "height": _height,
    "seed": partial(whole_number, least=0),
    "restarts": partial(whole_number, least=1),
    "max_iterations": partial(whole_number, least=1),
    "init": _centers,
    "grid": _grid,
    "epochs": partial(whole_number, least=1),
}


@dataclass(frozen=True, eq=False)
class Method:
    """A method with its options. None leaves an option to the method. `checked` makes one."""

    name: str
    radius: float | None = None
    min_samples: int | None = None
    min_cluster_size: int | None = None
    n_clusters: int | None = None
    height: float | None = None
    seed: int | None = None
    restarts: int | None = None
    max_iterations: int | None = None
    init: Table | None = None
    grid: tuple[int, int] | None = None
    epochs: int | None = None

    @classmethod
    def checked(cls, name: str, options: Mapping[str, object]) -> "Method":
        """The name may have any case, and a hyphen, as in "K-Means"."""
        if isinstance(name, str) and (plain := name.strip().lower().replace("-", "")) in METHODS:
            name = plain
        rules = METHODS[one_of("method", name, list(METHODS))]
        own = rules.needs + rules.takes
        given: dict[str, Any] = {}
        for option, value in options.items():
            if value is None and option in OPTIONS:
                continue
            if option not in own:
                raise InvalidInput(f"{name} has no option {quoted(option)}; its options are {', '.join(own)}")
            given[option] = OPTIONS[option](option, value)
        if "init" in given:
            _check_init(given)
        if rules.needs and (count := len(given.keys() & rules.needs)) != 1:
            advice = ", not both" if count else rules.advice
            raise InvalidInput(f"{name} needs {' or '.join(rules.needs)}{advice}")
        return cls(name, **given)

    def require_metric(self, metric: Metric) -> None:
        stand_in = METHODS[self.name].stand_in
        if stand_in and metric.simplified().name != "euclidean":
            raise InvalidInput(
                f"{self.name} takes the euclidean metric alone, since its step lowers squared Euclidean "
                f"distance only: for {metric.name}, use {stand_in}"
            )

    def require_rows(self, count: int) -> None:
        if not count:
            raise InvalidInput("there are no rows: give at least one")
        if (self.n_clusters or 0) > count:
            raise InvalidInput(
                f"n_clusters is {self.n_clusters}, but there are {count} rows: ask for fewer groups"
            )
        if self.name == "hdbscan":
            sizes = {
                "min_cluster_size": self.min_cluster_size or LEAST_DENSE,
                "min_samples": self.min_samples,
            }
            for option, size in sizes.items():
                if (size or 0) > count:
                    raise InvalidInput(f"{option} is {size}, but there are {count} rows: lower it")


def _check_init(given: dict[str, Any]) -> None:
    centers = len(given["init"])
    if not centers:
        raise InvalidInput("init has no centers: give at least one")
    if given.setdefault("n_clusters", centers) != centers:
        raise InvalidInput(
            f"n_clusters is {given['n_clusters']}, but init has {centers} centers: give one a group"
        )
    if given.get("restarts", 1) > 1:
        raise InvalidInput("every restart from init would end the same: give init or restarts, not both")


@dataclass(frozen=True, eq=False)
class ClusterRequest:
    """Groups to find among `rows`, or without them, among a model's."""

    method: Method
    metric: MetricChoice = field(default_factory=MetricChoice)
    rows: Table | None = None
    standardize: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "standardize", flag("standardize", self.standardize))
        if self.standardize and self.rows is None:
            raise InvalidInput("standardize belongs to rows sent with the call: a model stays as fitted")


@dataclass(frozen=True, eq=False)
class Clustering:
    """A group's number for each row in stored order, or -1 for noise. What a method does not give is None.

    `core` marks DBSCAN's core rows. `probabilities` says how firmly HDBSCAN holds each row. `merges` is
    SciPy's linkage matrix. `medoids` are ids, and `sampled` says that they were chosen from samples of the
    rows. `cost` is the sum of squared distances to the `centers`; for k-medoids, the sum of distances.
    """

    labels: Array
    core: Array | None = None
    probabilities: Array | None = None
    merges: Array | None = None
    centers: Array | None = None
    medoids: Array | None = None
    cost: float | None = None
    sampled: bool = False
    version: int = 0
