"""A model's answer to a search, in blocks of whole queries."""

import math
from collections.abc import Iterator

import numpy as np

from vicinal.core.metrics.measuring import too_large
from vicinal.core.model import LocalModel
from vicinal.core.search.blocks import nearest_blocks, radius_blocks, working_bytes
from vicinal.core.search.found import Found, nothing_found
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.requests import QueryRequest
from vicinal.values.results import Hits
from vicinal.values.table import Array


def query_blocks(model: LocalModel, request: QueryRequest, job: Job) -> Iterator[Hits]:
    """At least one block."""
    segments, include = model.segments, request.include
    for kind in include:
        if getattr(segments.blank, kind) is None or (kind == "tags" and not segments.blank.tags):
            raise InvalidInput(f"this model has no {kind} to include: fit it with {kind}")
    included_bytes = 8 * (1 + model.target_columns + len(segments.blank.tags)) if include else 0
    for found in Search(model, request, job, neighbor_bytes=included_bytes):
        distances, positions = found.flat()
        yield Hits(
            found.counts,
            distances,
            segments.ids_at(positions),
            segments.labels_at(positions) if "labels" in include else None,
            segments.targets_at(positions) if "targets" in include else None,
            model.version,
            segments.tags_at(positions) if "tags" in include else None,
        )


class Search:
    """A request, checked against a model. It yields what consecutive blocks of its queries find."""

    def __init__(
        self,
        model: LocalModel,
        request: QueryRequest,
        job: Job,
        query_bytes: int = 0,
        neighbor_bytes: int = 0,
    ) -> None:
        """The sizes are of what the caller will make for each query, and for each neighbor."""
        segments, k = model.segments, request.k
        self._metric, self.queries = model.measuring(request.queries, request.metric, request.ids)
        own, self._eligible = self.queries.own, segments
        if request.where or own is not None:
            job.loan.reach(segments.selecting_bytes(own), "choosing the rows")
            self._eligible = segments.narrowed(request.where)
        others = segments.count if own is None else max(segments.count - 1, 0)
        if k is not None and k > others and not request.where:
            aside = "" if own is None else f", so each has {others} others"
            raise InvalidInput(f"k is {k}, but the model has {segments.count} rows{aside}: lower k")
        self._segments, self._k, self._job = segments, k, job
        self._most = min(k or request.limit or others, others, self._eligible.count)
        self._radius = math.inf if request.radius is None else request.radius
        self._query_bytes, self._neighbor_bytes = 8 * model.columns + query_bytes, neighbor_bytes

    def __iter__(self) -> Iterator[Found]:
        count, most, start = self.queries.count, self._most, 0
        if not count or not most:
            yield nothing_found(count, most)
            return
        blocks = nearest_blocks if self._k else radius_blocks
        each = self._query_bytes + self._neighbor_bytes * (self._k or 0)
        for found in blocks(self._find, count, most, each, self._job.loan.block_bytes):
            if self._radius == math.inf and np.count_nonzero(is_infinite := np.isinf(found.distances)):
                for query, place in np.argwhere(is_infinite & found.filled())[:1]:
                    [row] = self._segments.ids_at(found.positions[query, place : place + 1])
                    raise too_large(start + query, row)
            start += len(found.counts)
            yield found

    def _find(self, some: slice | Array, k: int) -> Found:
        queries, job = self.queries, self._job
        count = some.stop - some.start if isinstance(some, slice) else len(some)
        each = self._query_bytes + self._neighbor_bytes * k
        job.loan.reach(working_bytes(count, k, each, queries.columns, not self._k), "the search")
        wanted = k if queries.own is None else k + 1
        found = self._eligible.search(queries.as_measured(some), self._metric, wanted, self._radius, job)
        return found if queries.own is None else found.without(queries.own[some]).trimmed(k)
