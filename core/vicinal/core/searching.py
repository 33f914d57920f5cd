"""A model's answer to a search, in blocks of whole queries."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from vicinal.core.metrics.measuring import too_large
from vicinal.core.model import LocalModel
from vicinal.core.queries import Queries
from vicinal.core.search.blocks import nearest_blocks, radius_blocks, working_bytes
from vicinal.core.search.found import Found, nothing_found
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.requests import QueryRequest
from vicinal.values.results import Hits
from vicinal.values.table import Array


def query_blocks(model: LocalModel, request: QueryRequest, job: Job) -> Iterator[Hits]:
    """At least one block."""
    segments = model.segments
    takers = {"labels": segments.labels_at, "targets": segments.targets_at, "tags": segments.tags_at}
    for kind in request.include:
        if getattr(segments.blank, kind) is None or (kind == "tags" and not segments.blank.tags):
            raise InvalidInput(f"this model has no {kind} to include: fit it with {kind}")
    metric, queries = model.measuring(request.queries, request.metric, request.ids)
    reply_bytes = 8 * len(segments.blank.tags) * (request.k or 0) * ("tags" in request.include)
    for _, found in neighbors(model, queries, metric, request, reply_bytes, job):
        distances, positions = found.flat()
        included: dict[str, Any] = {kind: takers[kind](positions) for kind in request.include}
        yield Hits(found.counts, distances, segments.ids_at(positions), version=model.version, **included)


def neighbors(
    model: LocalModel, queries: Queries, metric: Metric, asked: QueryRequest, reply_bytes: int, job: Job
) -> Iterator[tuple[slice, Found]]:
    segments = model.segments
    if asked.where or queries.own is not None:
        job.loan.reach(segments.selecting_bytes(queries.own), "choosing the rows")
    itself, eligible = int(queries.own is not None), segments.narrowed(asked.where)
    others, radius = max(segments.count - itself, 0), math.inf if asked.radius is None else asked.radius
    if asked.k is not None and asked.k > others and not asked.where:
        aside = f", so each has {others} others" if itself else ""
        raise InvalidInput(f"k is {asked.k}, but the model has {segments.count} rows{aside}: lower k")
    most = min(asked.k or asked.limit or others, others, eligible.count)
    if not queries.count or not most:
        yield slice(0, queries.count), nothing_found(queries.count, most)
        return

    target_bytes = 8 * model.target_columns
    included_bytes = 8 + target_bytes + 8 * len(segments.blank.tags)

    def search(some: slice | Array, k: int) -> Found:
        count = some.stop - some.start if isinstance(some, slice) else len(some)
        each = 8 * model.columns + (k * included_bytes if asked.include else reply_bytes + k * target_bytes)
        job.loan.reach(working_bytes(count, k, each, model.columns, not asked.k), "the search")
        found = eligible.search(queries.as_measured(some), metric, k + itself, radius, job)
        return found if queries.own is None else found.without(queries.own[some]).trimmed(k)

    blocks, start = nearest_blocks if asked.k else radius_blocks, 0
    query_bytes = 8 * model.columns + target_bytes * (asked.k or 0) + reply_bytes
    for found in blocks(search, queries.count, most, query_bytes, job.loan.block_bytes):
        if radius == math.inf and found.has_infinity():
            query, place = np.argwhere(np.isinf(found.distances) & found.filled())[0]
            raise too_large(start + query, segments.ids_at(found.positions[query, place : place + 1])[0])
        yield slice(start, start := start + len(found.counts)), found
