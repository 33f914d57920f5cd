"""The collector: for each query, the k nearest rows within a radius, ordered by (distance, position)."""

from typing import NamedTuple

import numpy as np

from vicinal.core.machine.kernels import inner
from vicinal.core.search.found import NO_POSITION, Found
from vicinal.core.search.layout import Members
from vicinal.core.search.sorting import insert, precedes, sort
from vicinal.values.table import Array

_MOST_KEPT_SORTED = 48  # Past this k, it is quicker to pile rows up and sort now and then.


class Nearest(NamedTuple):
    """A row is taken only if it precedes (`worst`, `last`). The lists' final row is room for sorting."""

    k: int
    distances: Array
    positions: Array
    counts: Array
    worst: Array
    last: Array
    members: Members


def new_nearest(queries: int, k: int, radius: float, members: Members) -> Nearest:
    shape = (queries + 1, k if k <= _MOST_KEPT_SORTED else 2 * k)
    worst, last = np.empty(queries), np.empty(queries, np.int64)
    worst.fill(radius)
    last.fill(NO_POSITION)
    return Nearest(
        k, np.empty(shape), np.empty(shape, np.int64), np.zeros(queries, np.int64), worst, last, members
    )


def found_by(nearest: Nearest) -> Found:
    """The result, once every query is settled."""
    return Found(nearest.counts, nearest.distances[:-1, : nearest.k], nearest.positions[:-1, : nearest.k])


@inner
def offer(nearest: Nearest, query: int, distance: float, slot: int) -> None:
    """Offer each of the rows that share a slot."""
    positions, starts = nearest.members
    start, stop = (starts[slot], starts[slot + 1]) if len(starts) else (slot, slot + 1)
    distances, kept, k = nearest.distances[query], nearest.positions[query], nearest.k
    for member in range(start, stop):
        position = positions[member] if len(positions) else member
        if not precedes(distance, position, nearest.worst[query], nearest.last[query]):
            return
        count = nearest.counts[query]
        if len(distances) == k:
            insert(distances, kept, 0, min(count, k - 1), distance, position)
            nearest.counts[query] = min(count + 1, k)
        else:
            distances[count], kept[count] = distance, position
            nearest.counts[query] = count + 1
        if len(distances) == k or count + 1 == len(distances):
            settle(nearest, query)


@inner
def settle(nearest: Nearest, query: int) -> None:
    """Put a query's rows in order, and keep k of them."""
    distances, positions, count = nearest.distances[query], nearest.positions[query], nearest.counts[query]
    if len(distances) > nearest.k:
        sort(distances[:count], positions[:count], nearest.distances[-1], nearest.positions[-1])
    if count >= nearest.k:
        nearest.counts[query] = nearest.k
        nearest.worst[query], nearest.last[query] = distances[nearest.k - 1], positions[nearest.k - 1]
