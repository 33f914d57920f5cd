"""The collector: for each query, the k nearest rows within a radius, ordered by (distance, position)."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner, shared
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.routines import routine
from vicinal.core.search.found import NO_POSITION, Found
from vicinal.core.search.layout import Members
from vicinal.core.search.masks import is_eligible
from vicinal.core.search.shortlist import LENGTHS, shortlist
from vicinal.core.search.sorting import precedes, sort
from vicinal.values.table import Array


class Nearest(NamedTuple):
    """A small k has a `shortlist` that is always in order. A large one piles rows up and sorts now and then.

    A row is of use only if it precedes (`worst`, `last`). The lists' final row is room for sorting.
    """

    k: int
    shortlist: int
    distances: Array
    positions: Array
    counts: Array
    worst: Array
    last: Array
    members: Members
    eligible: Array


@lru_cache
def shortlist_for(k: int, cpu: Cpu) -> tuple[int, int]:
    """The routine, if there is one, and the room that a list needs."""
    fitting = [length for length in LENGTHS if k <= length.lanes]
    return (routine(shortlist, cpu, fitting[0]), fitting[0].lanes) if fitting else (0, 2 * k)


def new_nearest(queries: int, k: int, radius: float, members: Members, eligible: Array, cpu: Cpu) -> Nearest:
    address, room = shortlist_for(k, cpu)
    if len(eligible) and len(members.starts):  # A shortlist takes all of a slot's rows or none.
        address, room = 0, 2 * k
    distances, positions = aligned((2, queries + 1, room), np.float64)
    counts, worst, last = np.zeros(queries, np.int64), np.empty(queries), np.empty(queries, np.int64)
    worst.fill(radius)
    last.fill(NO_POSITION)
    return Nearest(k, address, distances, positions.view(np.int64), counts, worst, last, members, eligible)


def found_by(nearest: Nearest) -> Found:
    """The result, once every query is settled."""
    return Found(nearest.counts, nearest.distances[:-1, : nearest.k], nearest.positions[:-1, : nearest.k])


@inner
def offer(nearest: Nearest, query: int, offered: Array, first: int, offsets: Array) -> None:
    """Offer the rows of the slots `first + offsets`. `offered` has their distances, and room for 64."""
    if not nearest.shortlist:
        _pile_up(nearest, query, offered, first, offsets)
        return
    members, starts = nearest.members
    if len(nearest.eligible):
        _strike_masked(nearest, query, offered, first, offsets)
    slots = (offered, len(offsets), first, offsets, members, len(members), starts, len(starts))
    limit = (nearest.worst[query], nearest.last[query])
    lists = (nearest.distances[query], nearest.positions[query], nearest.counts[query])
    nearest.counts[query] = call(nearest.shortlist, slots + limit + lists)
    _cut(nearest, query)


@shared
def _strike_masked(nearest: Nearest, query: int, offered: Array, first: int, offsets: Array) -> None:
    members, worst = nearest.members.positions, nearest.worst[query]
    for lane in range(len(offsets)):
        if offered[lane] <= worst:
            slot = first + offsets[lane]
            if not is_eligible(nearest.eligible, members[slot] if len(members) else slot):
                offered[lane] = np.nan


@shared
def _pile_up(nearest: Nearest, query: int, offered: Array, first: int, offsets: Array) -> None:
    members, starts = nearest.members
    for lane in range(len(offsets)):
        distance, slot = offered[lane], first + offsets[lane]
        if distance > nearest.worst[query]:
            continue
        start, stop = (starts[slot], starts[slot + 1]) if len(starts) else (slot, slot + 1)
        for member in range(start, stop):
            position, count = members[member] if len(members) else member, nearest.counts[query]
            if not precedes(distance, position, nearest.worst[query], nearest.last[query]):
                break
            if len(nearest.eligible) and not is_eligible(nearest.eligible, position):
                continue
            nearest.distances[query, count], nearest.positions[query, count] = distance, position
            nearest.counts[query] = count + 1
            if count + 1 == nearest.distances.shape[1]:
                settle(nearest, query)


@inner
def settle(nearest: Nearest, query: int) -> None:
    """Put a query's rows in order, and keep k of them."""
    if not nearest.shortlist:
        count, distances, positions = nearest.counts[query], nearest.distances, nearest.positions
        sort(distances[query, :count], positions[query, :count], distances[-1], positions[-1])
        _cut(nearest, query)


@inner
def _cut(nearest: Nearest, query: int) -> None:
    if nearest.counts[query] >= nearest.k:
        nearest.counts[query] = nearest.k
        nearest.worst[query] = nearest.distances[query, nearest.k - 1]
        nearest.last[query] = nearest.positions[query, nearest.k - 1]
