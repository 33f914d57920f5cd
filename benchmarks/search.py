"""What most cases share: a checked race for the nearest rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import vicinal.core as core
from benchmarks import peers
from benchmarks.checks import Judge
from benchmarks.datasets import Data
from benchmarks.harness import Figure, Side, race, speedup
from vicinal.values.metric import Metric
from vicinal.values.model import Model
from vicinal.values.results import Neighbors
from vicinal.values.table import Array

EUCLIDEAN, COSINE = Metric("euclidean"), Metric("cosine")


def title(metric: Metric) -> str:
    return metric.name if metric.p is None else f"{metric.name}-{metric.p:g}"


def fit(data: Data, metric: Metric) -> Model:
    return core.fit(data.rows, metric=metric.name, p=metric.p)


def joined(answers: Sequence[Neighbors]) -> Neighbors:
    distances, ids = map(np.concatenate, zip(*answers, strict=True))
    return Neighbors(distances, ids)


def one_by_one(model: Model, queries: Array) -> Neighbors:
    return joined([model.query(query, peers.K) for query in queries])


def checked_race(
    judge: Judge, ours: Callable[[], Any], rivals: Sequence[Side], times: float, k: int = peers.K
) -> Figure:
    """Race for `k` neighbors. The figure says so if the peer missed more than rounding explains."""
    own, peer = race(ours, rivals)
    found = judge.nearest(own.answer, k, peer.answer)
    figure = speedup(str(judge.data), own, peer, times)
    return figure if found > 0.999 else replace(figure, against=f"{figure.against}, {found:.1%} right")


def nearest(data: Data, metric: Metric, rivals: Sequence[Side], times: float, k: int = peers.K) -> Figure:
    """All the queries in one call through `core`."""
    model = fit(data, metric)
    return checked_race(Judge(data, metric), lambda: model.query(data.queries, k), rivals, times, k)
