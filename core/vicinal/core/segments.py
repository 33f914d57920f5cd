"""A model's rows, as a list of immutable segments.

Each row has a sequence number for life. Segments, and the rows in them, lie in that order, so a
row's position among all of them compares as its sequence number does. A masked row still takes up
its position, but nothing here returns or counts it.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from vicinal.core.search import sharing
from vicinal.core.search.found import Found
from vicinal.core.search.merging import merged
from vicinal.core.stored.columns import as_type, places_among, united
from vicinal.core.stored.kinds import require_kind
from vicinal.core.stored.matching import checked_against, matching
from vicinal.core.stored.records import Records
from vicinal.core.stored.segment import Segment
from vicinal.values.errors import NotFound, quoted
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array
from vicinal.values.where import Where

_SELECTING_ROW_BYTES = 16
_CELLS_WORTH_SHARING = 2**20  # A scan of fewer is over sooner than a thread could hand it to another.


class Classes(NamedTuple):
    """The labels in use, sorted; their numbers of rows; and each segment's own labels' places among them."""

    labels: Array
    sizes: Array
    numbers: dict[Segment, Array]


class Segments:
    """`blank` has no rows, and gives the types of all that is returned."""

    def __init__(self, segments: Sequence[Segment], blank: Records, next_sequence: int, next_id: int) -> None:
        self._segments = tuple(segment for segment in segments if segment.count)
        self._starts = np.cumsum([0, *(segment.index.count for segment in self._segments)])
        self._shared = sharing.SharedScans()
        self._filter: Hashable = None
        self.blank, self.next_sequence, self.next_id = blank, next_sequence, next_id
        self.count = sum(segment.count for segment in self._segments)

    def __iter__(self) -> Iterator[Segment]:
        return iter(self._segments)

    @property
    def bytes(self) -> int:
        return sum(segment.bytes for segment in self._segments)

    @cached_property
    def classes(self) -> Classes | None:
        if self.blank.labels is None:
            return None
        kind = self.blank.labels.dtype
        own = [each.labels.distinct.astype(kind, copy=False) for each in self._segments if each.labels]
        every, places = united(own or [self.blank.labels])
        sizes = np.zeros(len(every), np.int64)
        for segment, its in zip(self._segments, places, strict=False):
            sizes[its] += segment.class_sizes
        ranks = np.cumsum(sizes > 0, dtype=np.int32) - 1
        numbers = {segment: ranks[its] for segment, its in zip(self._segments, places, strict=False)}
        return Classes(every[sizes > 0], sizes[sizes > 0], numbers)

    def holding(self, segments: Sequence[Segment]) -> "Segments":
        return Segments(segments, self.blank, self.next_sequence, self.next_id)

    def selecting_bytes(self, own: Array | None) -> int:
        """What it takes to narrow the rows, or to ask about the stored ones at the positions `own`."""
        return _SELECTING_ROW_BYTES * self.count

    def narrowed(self, where: Where) -> "Segments":
        """A view in which the rows that do not match are masked. Positions stay as they are."""
        if not where:
            return self
        where, view = checked_against(where, self.blank), self.holding(self._segments)
        view._segments = tuple(matching(segment, where) for segment in self._segments)
        view.count = sum(segment.count for segment in view._segments)
        view._shared = self._shared
        view._filter = tuple((each.tag, each.operator, *each.values.tolist()) for each in where)
        return view

    def search(self, queries: Array, metric: Metric, k: int, radius: float, job: Job) -> Found:
        """The k nearest rows within the radius, for float64 queries as the metric sees them."""
        is_brief = self.count * queries.shape[1] < _CELLS_WORTH_SHARING
        if is_brief or len(queries) > sharing.MOST_QUERIES or k > sharing.MOST_NEIGHBORS:
            return self._search_each(metric, k, radius, queries, job)
        # A key of plain values is hashed with no call into Python.
        key = metric.name, metric.p, id(metric.function), k, radius, self._filter
        return self._shared.search(key, partial(self._search_each, metric, k, radius), queries, job)

    def fill_table(self, queries: Array, metric: Metric, table: Array, job: Job) -> bool:
        """A column for each of `positions()`. Returns whether every distance is finite."""
        finite, start = True, 0
        for segment, _ in self._placed:
            finite &= segment.selection.fill_table(queries, metric, table, job, start)
            start += segment.count
        return finite

    def positions(self) -> Array:
        each = (segment.mask.positions() + start for segment, start in self._placed)
        return np.concatenate([self.blank.sequences, *each])

    def find(self, ids: Array) -> Array:
        """Each id's position, or -1."""
        require_kind(ids, self.blank.ids, "ids")
        found = np.full(len(ids), -1)
        for segment, start in self._placed if len(ids) else ():
            which, positions = segment.ids.find(ids)
            is_live = segment.mask.holds(positions)
            found[which[is_live]] = positions[is_live] + start
        return found

    def positions_of(self, ids: Array | None) -> Array:
        """Of the ids, which must all be here; or with none, of all the rows."""
        if ids is None:
            return self.positions()
        positions = self.find(ids)
        if len(unknown := ids[positions < 0]):
            raise NotFound(f"no row has the id {quoted(unknown.item(0))}")
        return positions

    def positions_numbered(self, sequences: Array) -> Array:
        """Of the rows with these sequence numbers, which must all be here."""
        positions = np.empty(len(sequences), np.int64)
        for segment, start in self._placed:
            which, places = places_among(segment.sequences, sequences)
            positions[which] = places + start
        return positions

    def tag_fits(self, name: str, dtype: np.dtype) -> bool:
        """Whether that type can hold every value that the tag has."""
        return all(as_type(segment.tags[name].distinct, dtype)[1].all() for segment in self._segments)

    def values_at(self, positions: Array) -> Array:
        """Rows as they were sent."""
        return self._take(Segment.values_at, positions, self.blank.rows)

    def indexed_at(self, positions: Array) -> Array:
        """Rows as the index holds them: under PCA their components, and otherwise as they were sent."""
        first = self._segments[0]
        blank = self.blank.rows if first.sent is None else first.index.values_at(positions[:0])
        return self._take(lambda segment, at: segment.index.values_at(at), positions, blank)

    def sequences_at(self, positions: Array) -> Array:
        return self._take(lambda segment, at: segment.sequences[at], positions, self.blank.sequences)

    def ids_at(self, positions: Array) -> Array:
        return self._take(lambda segment, at: segment.ids.at(at), positions, self.blank.ids)

    def labels_at(self, positions: Array) -> Array:
        return self._take(lambda segment, at: segment.labels.at(at), positions, self.blank.labels)

    def targets_at(self, positions: Array) -> Array:
        return self._take(lambda segment, at: segment.targets[at], positions, self.blank.targets)

    def tag_at(self, name: str, positions: Array) -> Array:
        return self._take(lambda segment, at: segment.tags[name].at(at), positions, self.blank.tags[name])

    def tags_at(self, positions: Array) -> dict[str, Array]:
        return {name: self.tag_at(name, positions) for name in self.blank.tags}

    def outcomes_at(self, positions: Array) -> Array:
        """The rows' numbers among the classes, or their targets."""
        if (classes := self.classes) is None:
            return self.targets_at(positions)
        blank = np.empty(0, np.int32)
        return self._take(lambda each, at: classes.numbers[each][each.labels.codes[at]], positions, blank)

    @cached_property
    def _placed(self) -> list[tuple[Segment, int]]:
        """The segments that have rows, each with its first position."""
        return [pair for pair in zip(self._segments, self._starts.tolist(), strict=False) if pair[0].count]

    def _search_each(self, metric: Metric, k: int, radius: float, queries: Array, job: Job) -> Found:
        parts: list[Found] = []
        for segment, start in self._placed:
            if len(parts) == 1 and parts[0].counts.min() == k:
                radius = parts[0].distances[:, k - 1].max()
            found = segment.selection.search(queries, metric, min(k, segment.count), radius, job)
            parts.append(found._replace(positions=found.positions + start) if start else found)
        return parts[0] if len(parts) == 1 else merged(parts, k)

    def _take(self, take: Callable[[Any, Array], Array], positions: Array, blank: Array | None) -> Array:
        assert blank is not None
        if len(self._segments) == 1:
            return take(self._segments[0], positions).astype(blank.dtype, copy=False)
        taken = np.empty((*positions.shape, *blank.shape[1:]), blank.dtype)
        owners = np.searchsorted(self._starts, positions, side="right") - 1
        for number in np.flatnonzero(np.bincount(owners.ravel())):
            is_here = owners == number
            taken[is_here] = take(self._segments[number], positions[is_here] - self._starts[number])
        return taken
