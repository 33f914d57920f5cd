"""Giving stored rows back."""

from collections.abc import Iterator

import numpy as np

from vicinal.core.machine.threads import spans
from vicinal.core.segments import Segments
from vicinal.values.changes import GetRequest, StoredRows
from vicinal.values.job import Job


def fetch(
    segments: Segments, request: GetRequest, version: int, job: Job
) -> tuple[int, Iterator[StoredRows]]:
    """How many rows there are, and at least one block of them."""
    positions, blank = segments.positions_of(request.ids), segments.blank
    if request.where:
        positions = positions[np.isin(positions, segments.narrowed(request.where).positions())]

    def block(some: slice) -> StoredRows:
        job.check()
        at = positions[some]
        if request.ids_only:
            return StoredRows(segments.ids_at(at), np.empty((len(at), 0)), None, None, {}, version)
        labels = None if blank.labels is None else segments.labels_at(at)
        targets = None if blank.targets is None else segments.targets_at(at)
        return StoredRows(
            segments.ids_at(at), segments.values_at(at), labels, targets, segments.tags_at(at), version
        )

    return len(positions), map(
        block, spans(len(positions), job.loan.block_bytes // blank.bytes_a_row) or [slice(0)]
    )
