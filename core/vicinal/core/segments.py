"""A model's rows, as a list of immutable segments.

Each row has a sequence number for life. Segments, and the rows in them, lie in that order, so a
row's position among all of them compares as its sequence number does.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vicinal.core.search import sharing
from vicinal.core.search.found import Found
from vicinal.core.search.index import Index
from vicinal.core.search.merging import merged
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array


@dataclass(frozen=True, eq=False)
class Segment:
    """`outcomes` are the rows' class numbers or targets.

    The index holds the rows as they were sent, or under PCA their components. Then `sent` holds the rows.
    """

    index: Index
    sequences: Array
    outcomes: Array | None
    sent: Array | None = None

    @property
    def bytes(self) -> int:
        arrays = (self.sequences, self.outcomes, self.sent)
        return self.index.bytes + sum(array.nbytes for array in arrays if array is not None)

    def values_at(self, positions: Array) -> Array:
        return self.index.values_at(positions) if self.sent is None else np.asarray(self.sent[positions])

    def sequences_at(self, positions: Array) -> Array:
        first, last = self.sequences[0], self.sequences[-1]
        has_gaps = last - first >= len(self.sequences)
        return np.asarray(self.sequences[positions] if has_gaps else positions + first)


class Segments:
    def __init__(self, segments: Sequence[Segment]) -> None:
        self._segments = tuple(segments)
        self._starts = np.cumsum([0, *(segment.index.count for segment in segments)])
        self._shared = sharing.SharedScans()
        self.count = int(self._starts[-1])

    def __iter__(self) -> Iterator[Segment]:
        return iter(self._segments)

    @property
    def bytes(self) -> int:
        return sum(segment.bytes for segment in self._segments)

    def search(self, queries: Array, metric: Metric, k: int, radius: float, job: Job) -> Found:
        """The k nearest rows within the radius, for float64 queries as the metric sees them."""

        def search_each(queries: Array, job: Job) -> Found:
            parts = []
            for segment, start in zip(self._segments, self._starts, strict=False):
                found = segment.index.searcher(metric, job).search(
                    queries, min(k, segment.index.count), radius, job
                )
                parts.append(found._replace(positions=found.positions + start) if start else found)
            return merged(parts, k)

        if len(queries) > sharing.MOST_QUERIES or k > sharing.MOST_NEIGHBORS:
            return search_each(queries, job)
        return self._shared.search((metric, k, radius), search_each, queries, job)

    def fill_table(self, queries: Array, metric: Metric, table: Array, job: Job) -> bool:
        """Returns whether every distance is finite."""
        finite = [
            segment.index.fill_table(queries, metric, table, job, start)
            for segment, start in zip(self._segments, self._starts.tolist(), strict=False)
        ]
        return all(finite)

    def values_at(self, positions: Array) -> Array:
        """Rows as they were sent."""
        return self._take(Segment.values_at, positions)

    def indexed_at(self, positions: Array) -> Array:
        """Rows as the index holds them: under PCA their components, and otherwise as they were sent."""
        return self._take(lambda segment, at: segment.index.values_at(at), positions)

    def ids_at(self, positions: Array) -> Array:
        return self._take(Segment.sequences_at, positions)

    def outcomes_at(self, positions: Array) -> Array:
        return self._take(lambda segment, at: np.asarray(segment.outcomes)[at], positions)

    def _take(self, take: Callable[[Segment, Array], Array], positions: Array) -> Array:
        if len(self._segments) == 1:
            return take(self._segments[0], positions)
        sample = take(self._segments[0], np.empty(0, np.int64))
        taken = np.empty((*positions.shape, *sample.shape[1:]), sample.dtype)
        owners = np.searchsorted(self._starts, positions, side="right") - 1
        for number, segment in enumerate(self._segments):
            is_here = owners == number
            taken[is_here] = take(segment, positions[is_here] - self._starts[number])
        return taken
