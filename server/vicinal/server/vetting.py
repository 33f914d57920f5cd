"""The limits on models, ids, tags, filters and answers."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from vicinal.core.model import LocalModel
from vicinal.core.searching import query_blocks
from vicinal.server.registry import Registry
from vicinal.v1.rows_pb2 import Condition
from vicinal.values.errors import quoted
from vicinal.values.job import Job
from vicinal.values.requests import QueryRequest
from vicinal.values.results import Hits
from vicinal.values.table import Array, Table
from vicinal.wire.limits import Limits

_SAMPLED_QUERIES = 32
_SAMPLE_MARGIN = 0.8
_FEWER_NEIGHBORS = "ask about fewer queries at a time, lower k, the radius or limit"


class Places:
    """Models that are being fitted count as held, so that concurrent fits cannot pass `max_models`."""

    def __init__(self, limits: Limits, registry: Registry) -> None:
        self._limits, self._registry = limits, registry
        self._coming: list[str] = []
        self._lock = threading.Lock()

    @contextmanager
    def kept_for(self, name: str) -> Iterator[None]:
        with self._lock:
            if name not in (taken := self._registry.names_in_use().union(self._coming)):
                self._limits.require("max_models", len(taken) + 1, "this would make {} models", "drop one")
            self._coming.append(name)
        try:
            yield
        finally:
            with self._lock:
                self._coming.remove(name)


def require_short_keys(limits: Limits, ids: Array | None, tags: dict[str, Array] | None) -> None:
    if ids is not None:
        _require_short(limits, "max_id_length", ids, "the id")
    if tags:
        limits.require("max_tags", len(tags), "there are {} tags", "send fewer")
        limits.require("max_tag_length", max(map(len, tags)), "a tag's name has {} characters", "shorten it")
        for name, values in tags.items():
            _require_short(limits, "max_tag_length", values, f"the tag {quoted(name)}")


def require_small_filter(limits: Limits, where: Sequence[Condition]) -> None:
    limits.require("max_conditions", len(where), "where has {} conditions", "join them")
    lists = (items for each in where for kind, items in each.values.ListFields() if kind.is_repeated)
    advice = "give those rows a tag in common"
    limits.require("max_filter_values", sum(map(len, lists)), "where lists {} values", advice)


def bounded_hits(limits: Limits, model: LocalModel, request: QueryRequest, job: Job) -> Iterator[Hits]:
    """A search's blocks, until it is plain that the whole would pass `max_neighbors`."""
    rows, asked = model.segments.count, request.ids if request.queries is None else request.queries
    queries = rows if asked is None else len(asked)
    most = queries * min(request.k or request.limit or rows, rows)
    if most <= limits.max_neighbors:
        return query_blocks(model, request, job)
    if request.k and request.k < rows and not request.where:
        limits.require("max_neighbors", most, "the answer would have {} neighbors", _FEWER_NEIGHBORS)
    return _counted(limits, model, request, queries, job)


def _counted(
    limits: Limits, model: LocalModel, request: QueryRequest, queries: int, job: Job
) -> Iterator[Hits]:
    answered, found, has_sampled = 0, 0, queries <= _SAMPLED_QUERIES
    for hits in query_blocks(model, request, job):
        answered, found = answered + len(hits.counts), found + len(hits.distances)
        # The first queries may be unlike the rest, so their pace only prompts a fair sample.
        if not has_sampled and found * queries > limits.max_neighbors * answered:
            has_sampled, likely = True, int(queries * _least_likely(limits, model, request, queries, job))
            what = "to judge by a sample, the answer would have over {} neighbors"
            limits.require("max_neighbors", likely, what, _FEWER_NEIGHBORS)
        limits.require("max_neighbors", found, "the answer has at least {} neighbors", _FEWER_NEIGHBORS)
        yield hits


def _least_likely(limits: Limits, model: LocalModel, request: QueryRequest, queries: int, job: Job) -> float:
    """Neighbors a query, erring low: none counts for more than the median, so a hub cannot sway it."""
    picks = np.random.default_rng(0).choice(queries, _SAMPLED_QUERIES, replace=False)
    if request.queries is not None:
        sample = replace(request, queries=Table(request.queries.values[picks], request.queries.names))
    else:
        sample = replace(request, ids=model.segments.ids_at(model.segments.positions_of(request.ids)[picks]))
    if sample.radius is not None:  # Counting further would only make the refusal slower.
        enough = 2 * limits.max_neighbors // queries + 2
        sample = replace(sample, limit=min(sample.limit or enough, enough))
    counts = np.concatenate([hits.counts for hits in query_blocks(model, replace(sample, include=()), job)])
    return _SAMPLE_MARGIN * float(np.minimum(counts, np.median(counts)).mean())


def _require_short(limits: Limits, name: str, items: Array, what: str) -> None:
    if items.dtype == object and len(items):
        lengths = np.fromiter(map(len, items.tolist()), np.int64, len(items))
        row = int(lengths.argmax())
        limits.require(name, int(lengths[row]), f"row {row} has {{}} characters in {what}", "shorten it")
