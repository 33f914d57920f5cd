"""Choosing k and the metric by cross-validation: the request and its result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from numbers import Number
from typing import Any

import numpy as np

from vicinal.values.cells import as_cells
from vicinal.values.errors import InvalidInput, LimitExceeded, quoted
from vicinal.values.metric import MetricChoice, MetricLike
from vicinal.values.options import flag, real_number, whole_number
from vicinal.values.requests import Vote
from vicinal.values.table import Array

DEFAULT_FOLDS = 5
LARGEST_DEFAULT_K = 30
LEAVE_ONE_OUT = "loo"
NEVER_HELD_OUT = -1
MOST_CANDIDATES = 10_000


@dataclass(frozen=True, eq=False)
class TuneRequest:
    """What to try. None leaves `ks` to the folds' sizes, and `metrics` and `standardize` to the model."""

    ks: Array | None = None
    folds: int | str | Array = DEFAULT_FOLDS
    metrics: tuple[MetricLike, ...] | None = None
    p: float | None = None
    standardize: bool | None = None
    vote: Vote = field(default_factory=Vote)

    def __post_init__(self) -> None:
        vars(self).update(
            ks=None if self.ks is None else _as_ks(self.ks),
            folds=_as_folds(self.folds),
            metrics=None if self.metrics is None else _as_metrics(self.metrics),
            p=None if self.p is None else real_number("p", self.p),
            standardize=None if self.standardize is None else flag("standardize", self.standardize),
        )


@dataclass(frozen=True, eq=False)
class Tuning:
    """`scores` is metrics × ks, each a mean over folds of the `measure`.

    `suspects` are the ids whose neighbors contradict them under the best choice, worst first.
    `folds` has the fold in which each row was held out, and `p` is the order of "minkowski".
    """

    ks: Array
    metrics: tuple[str, ...]
    scores: Array
    measure: str
    best_k: int
    best_metric: str
    best_score: float
    elbow_k: int
    sqrt_k: int
    suspects: Array = field(repr=False)
    folds: Array = field(repr=False)
    standardize: bool
    p: float | None = None
    version: int = 0

    @property
    def higher_is_better(self) -> bool:
        return self.measure.endswith("accuracy")

    @property
    def shown_score(self) -> str:
        return f"{self.best_score:.1%}" if self.higher_is_better else f"{self.best_score:.4g}"


def best_of(tunings: Sequence[Tuning]) -> Tuning:
    """The first of those with the best score."""
    return max(tunings, key=lambda each: each.best_score if each.higher_is_better else -each.best_score)


def _candidates(name: str, given: Any) -> list[Any]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str) and getattr(given, "ndim", 1) > 0
    items = list(islice(given, MOST_CANDIDATES + 1)) if is_many else [given]
    if not items:
        raise InvalidInput(f"{name} is empty: give at least one, or leave it out")
    if len(items) > MOST_CANDIDATES:
        raise LimitExceeded(f"{name} has more than {MOST_CANDIDATES:,} items: try fewer, such as every tenth")
    return items


def _as_ks(given: Any) -> Array:
    return np.unique(np.array([whole_number("k", k, 1) for k in _candidates("ks", given)], np.int64))


def _as_metrics(given: Any) -> tuple[MetricLike, ...]:
    metrics = _candidates("metrics", given)
    for metric in metrics:
        if MetricChoice(metric).name is None:
            raise InvalidInput("metrics must be a list of names, with no None in it")
    return tuple(metrics)


def _as_folds(given: Any) -> int | str | Array:
    if isinstance(given, str) and given == LEAVE_ONE_OUT:
        return given
    if isinstance(given, Number):
        return whole_number("folds", given, 2)
    numbers = as_cells(given, "folds")
    if numbers.ndim != 1 or numbers.dtype.kind not in "iu":
        raise InvalidInput(f"folds must be a count, 'loo', or one whole number a row, not {quoted(given)}")
    for extreme in (numbers.min(initial=0), numbers.max(initial=0)):
        whole_number("a fold's number", extreme, NEVER_HELD_OUT)
    return numbers.astype(np.int64)
