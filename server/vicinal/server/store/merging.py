"""Cutting changes into segments, and merging runs of parts so that they stay few and hold few dead rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from vicinal.core.machine.threads import spans
from vicinal.core.stored.records import Change, Records, joined
from vicinal.server.store.manifest import Part
from vicinal.values.table import Array

SEGMENT_BYTES = 2**25
FEWEST_MERGED = 32

_MOST_DEAD = 1 / 4
_SMALL_BYTES = 2**16


def size_of(change: Change) -> int:
    arrays = [change.rows, change.sequences, change.ids, change.labels, change.targets, change.removed]
    held = [array for array in (*arrays, *change.tags.values()) if array is not None]
    return sum(sum(map(len, array)) + len(array) if array.dtype == object else array.nbytes for array in held)


def segment_sized(changes: Iterable[Change]) -> Iterator[Change]:
    return resized(changes, SEGMENT_BYTES)


def resized(changes: Iterable[Change], most_bytes: int) -> Iterator[Change]:
    """The same changes, joined or cut."""
    gathered: list[Change] = []
    room = most_bytes
    for change in changes:
        size = size_of(change)
        if gathered and size > room:
            yield _joined(gathered)
            gathered, room = [], most_bytes
        if size > most_bytes and len(change):
            for some in spans(len(change), -(-len(change) // (size // most_bytes + 1))):
                yield _like(change, change.taken(some), change.removed[: 0 if some.start else None])
        else:
            gathered.append(change)
            room -= size
    if gathered:
        yield _joined(gathered)


def due_for_merging(parts: Sequence[Part]) -> tuple[Part, ...]:
    """All the parts once too many of their rows are dead; or else a long run of small ones, if any."""
    rows, dead = sum(part.rows for part in parts), sum(part.removed for part in parts)
    if dead > _MOST_DEAD * rows:
        return tuple(parts)
    for is_small, run in groupby(parts, lambda part: part.size < SEGMENT_BYTES // 4):
        if is_small and len(small := tuple(run)) >= FEWEST_MERGED:
            # An older part joins only if it then grows by half, so each row is rewritten few times.
            first = len(small) - FEWEST_MERGED // 2
            size = sum(part.size for part in small[first:])
            while first and small[first - 1].size <= 2 * size:
                first -= 1
                size += small[first].size
            return small[first:]
    return ()


def survivors(run: Sequence[Part], read: Callable[[Part], Sequence[Change]]) -> Iterator[Change]:
    """The run's changes, less the rows that it both adds and removes.

    The removals come first, so a part that has any is read twice, unless it is small enough to keep.
    """
    kept = {part: read(part) for part in run if part.size < _SMALL_BYTES}
    removals = [each.removed.copy() for part in run if part.removed for each in kept.get(part) or read(part)]
    removed = np.unique(np.concatenate([np.empty(0, np.int64), *removals]))
    for is_kept, parts in groupby(run, kept.__contains__):
        for changes in [[each for part in parts for each in kept[part]]] if is_kept else map(read, parts):
            change = _netted(changes, removed)
            removed = change.removed
            yield _like(change, change.taken(slice(None)), removed[:0])
    yield _like(change, change.blank(), removed)


def _joined(changes: Sequence[Change]) -> Change:
    if len(changes) == 1:
        return changes[0]
    return _netted(changes, np.sort(np.concatenate([change.removed for change in changes])))


def _netted(changes: Sequence[Change], removed: Array) -> Change:
    """One change, in which the rows that are `removed` and their removals have canceled out."""
    records = joined(changes)
    is_dead = np.isin(records.sequences, removed)
    left = np.setdiff1d(removed, records.sequences[is_dead], assume_unique=True)
    return _like(changes[-1], records.taken(~is_dead) if is_dead.any() else records, left)


def _like(change: Change, records: Records, removed: Array) -> Change:
    return Change.of(records, removed, change.next_sequence, change.next_id)
