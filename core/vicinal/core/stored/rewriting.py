"""Making new snapshots: applying changes, compacting segments, and rebuilding from a log."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from vicinal.core.machine.memory import aligned
from vicinal.core.machine.threads import spans
from vicinal.core.search.index import is_tiny
from vicinal.core.segments import Segments
from vicinal.core.stored.records import Change, Records, joined
from vicinal.core.stored.segment import Segment
from vicinal.values.job import Job

Build: TypeAlias = Callable[[Records], list[Segment]]
"""Indexes rows, and may keep their arrays."""

_MOST_MASKED = 1 / 6  # A search then reads at most 1.2 rows for each that is live.
_GROWTH = 4  # A segment is merged with those after it unless it has this many times their rows.
_BYTES_AT_ONCE = 2**22


def applied(segments: Segments, change: Change, build: Build) -> Segments:
    """Small writes gather in a last, loose segment, which is cheap to make again."""
    parts = [segment.without(change.removed) for segment in segments]
    blank = segments.blank
    if len(change):
        arriving = [blank, change]
        if (
            parts
            and parts[-1].index.is_loose
            and is_tiny(parts[-1].count + len(change), change.rows.shape[1])
        ):
            tail = parts.pop()
            arriving.insert(1, tail.records_at(tail.mask.positions()))
        records = joined(arriving)
        parts, blank = parts + build(records), records.blank()
    elif change.rows is not blank.rows:  # Rows that canceled out, or went to other shards, still widen it.
        blank = joined([blank, change])
    return Segments(parts, blank, change.next_sequence, change.next_id)


def due_for_compaction(segments: Segments, most_rows: int) -> list[Segment]:
    """Neighboring segments that are worth rewriting as one, if there are any."""
    settled = list(segments)
    if settled and settled[-1].index.is_loose:
        settled.pop()
    for first, segment in enumerate(settled):
        later = sum(each.count for each in settled[first + 1 :])
        if segment.count <= _GROWTH * later and segment.count + later <= most_rows:
            return settled[first:]
        if segment.count < segment.index.count * (1 - _MOST_MASKED):
            return [segment]
    return []


def compacted(segments: Segments, most_rows: int, build: Build, job: Job) -> Segments:
    while run := due_for_compaction(segments, most_rows):
        count = sum(segment.count for segment in run)
        merged = build(_poured(blocks_of(run, _BYTES_AT_ONCE), count, segments.blank, job))
        segments = _with_run_replaced(segments, run, merged)
    return segments


def carried_over(newer: Segments, before: Segments, after: Segments) -> Segments:
    """Give `newer` the segments that compaction made of `before`, less the rows that have gone since."""
    for merged in after:
        sources, present = _overlapping(before, merged), _overlapping(newer, merged)
        masks = {segment.index: segment.mask for segment in present}
        is_untouched = merged.index in masks
        if is_untouched or not present or masks.keys() - {source.index for source in sources}:
            continue
        for source in sources:
            mask = masks.get(source.index)
            gone = source.mask.positions() if mask is None else source.mask.lacking_from(mask)
            merged = merged.without(source.sequences[gone])
        newer = _with_run_replaced(newer, present, [merged])
    return newer


def replayed(blank: Records, changes: Iterable[Change], build: Build, job: Job) -> Segments:
    """The rows that outlive all the changes, indexed once."""
    log = list(changes)
    next_sequence = max((change.next_sequence for change in log), default=0)
    next_id = max((change.next_id for change in log), default=0)
    removed = np.unique(np.concatenate([blank.sequences, *(change.removed for change in log)]))
    blank = joined([blank, *(change.blank() for change in log)])
    sequences = np.concatenate([blank.sequences, *(change.sequences for change in log)])
    survives = np.isin(sequences, removed, assume_unique=True, invert=True)

    def survivors() -> Iterator[Records]:
        start = 0
        log.reverse()
        while log:  # Each is let go once it is copied, so that the rows are not held twice.
            change = log.pop()
            kept = survives[start : (start := start + len(change))]
            yield change if kept.all() else change.taken(kept)

    records = _poured(survivors(), int(survives.sum()), blank, job)
    return Segments(build(records), blank, next_sequence, next_id)


def blocks_of(segments: Iterable[Segment], most_bytes: int) -> Iterator[Records]:
    """The live rows, in order, in blocks of about that size."""
    for segment in segments:
        positions = segment.mask.positions()
        for some in spans(len(positions), most_bytes // segment.records_at(positions[:0]).bytes_a_row):
            yield segment.records_at(positions[some])


def _poured(blocks: Iterable[Records], count: int, blank: Records, job: Job) -> Records:
    """The blocks as one, with no more than one block of cells held beside it."""
    rows, rest, start = aligned((count, blank.rows.shape[1]), blank.rows.dtype), [blank], 0
    for block in blocks:
        job.check()
        rows[start : (start := start + len(block))] = block.rows
        rest.append(replace(block, rows=blank.rows))
    return replace(joined(rest), rows=rows)


def _overlapping(segments: Segments, other: Segment) -> list[Segment]:
    low, high = other.sequences[0], other.sequences[-1]
    return [each for each in segments if each.sequences[0] <= high and each.sequences[-1] >= low]


def _with_run_replaced(segments: Segments, run: Sequence[Segment], merged: list[Segment]) -> Segments:
    parts = list(segments)
    first = parts.index(run[0])
    parts[first : first + len(run)] = merged
    return segments.holding(parts)
