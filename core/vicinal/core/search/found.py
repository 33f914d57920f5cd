"""The rows that a search found, and how the finds of several searches combine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vicinal.values.table import Array

NO_POSITION = 2**62


class Found(NamedTuple):
    """Queries × some width, nearest first. Past a query's count, its row holds anything."""

    counts: Array
    distances: Array
    positions: Array

    def filled(self) -> Array:
        return np.asarray(np.arange(self.distances.shape[1]) < self.counts[:, np.newaxis])

    def trimmed(self, width: int | None = None) -> "Found":
        """No wider than is needed, or than `width`."""
        counts = self.counts if width is None else np.minimum(self.counts, width)
        needed = counts.max(initial=0)
        return Found(counts, self.distances[:, :needed], self.positions[:, :needed])

    def of_queries(self, which: slice | Array) -> "Found":
        return Found(self.counts[which], self.distances[which], self.positions[which])

    def put(self, which: slice | Array, part: "Found") -> None:
        width = part.distances.shape[1]
        self.counts[which], self.distances[which, :width], self.positions[which, :width] = part

    def flat(self) -> tuple[Array, Array]:
        """The distances and positions, end to end."""
        if self.counts.sum() == self.distances.size:
            return self.distances.ravel(), self.positions.ravel()
        filled = self.filled()
        return self.distances[filled], self.positions[filled]

    def without(self, own: Array) -> "Found":
        """Each query's rows but the one at its own position."""
        is_own = (self.positions == own[:, np.newaxis]) & self.filled()
        moves_up = np.logical_or.accumulate(is_own, axis=1)
        distances, positions = (np.where(moves_up, np.roll(each, -1, axis=1), each) for each in self[1:])
        return Found(self.counts - is_own.any(axis=1), distances, positions)


def nothing_found(queries: int, width: int) -> Found:
    return Found(
        np.zeros(queries, np.int64), np.empty((queries, width)), np.empty((queries, width), np.int64)
    )


def stacked(parts: Sequence[Found], places: Sequence[slice | Array]) -> Found:
    """The finds of different queries as one, with each part's queries at its places."""
    if len(parts) == 1 and isinstance(places[0], slice):
        return parts[0]
    parts = [part.trimmed() for part in parts]
    whole = nothing_found(
        sum(len(part.counts) for part in parts), max(part.distances.shape[1] for part in parts)
    )
    for part, place in zip(parts, places, strict=True):
        whole.put(place, part)
    return whole
