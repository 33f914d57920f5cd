"""Giving stored rows back."""

from collections.abc import Iterator

import numpy as np

from vicinal.core.machine.threads import spans
from vicinal.core.segments import Segments
from vicinal.values.changes import GetRequest, StoredRows
from vicinal.values.job import Job
from vicinal.values.table import Array


def fetch(segments: Segments, request: GetRequest, version: int) -> StoredRows:
    return _rows_at(_asked(segments, request), segments, request.ids_only, version)


def fetch_blocks(
    segments: Segments, request: GetRequest, version: int, job: Job
) -> tuple[int, Iterator[StoredRows]]:
    """How many rows there are, and at least one block of them."""
    positions = _asked(segments, request)

    def block(some: slice) -> StoredRows:
        job.check()
        return _rows_at(positions[some], segments, request.ids_only, version)

    size = job.loan.block_bytes // segments.blank.bytes_a_row
    return len(positions), map(block, spans(len(positions), size) or [slice(0)])


def _asked(segments: Segments, request: GetRequest) -> Array:
    eligible = segments.narrowed(request.where)
    if request.ids is None:
        return eligible.positions()
    positions = segments.positions_of(request.ids)
    return positions[eligible.find(request.ids) >= 0] if request.where else positions


def _rows_at(at: Array, segments: Segments, ids_only: bool, version: int) -> StoredRows:
    ids, blank = segments.ids_at(at), segments.blank
    if ids_only:
        return StoredRows(ids, np.empty((len(at), 0)), None, None, {}, version)
    labels = None if blank.labels is None else segments.labels_at(at)
    targets = None if blank.targets is None else segments.targets_at(at)
    return StoredRows(ids, segments.values_at(at), labels, targets, segments.tags_at(at), version)
