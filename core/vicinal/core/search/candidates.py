"""Rows that passed a filter and wait to be measured.

Measuring is put off, since most candidates are soon outdone: once k rows have upper bounds within
some distance, any row whose lower bound is past it can go unmeasured.
"""

from typing import NamedTuple

import numpy as np

from vicinal.core.machine.kernels import inner
from vicinal.core.search.filters.encodings import TILE_ROWS
from vicinal.values.table import Array

_INFINITY_BITS = 0x7F800000


class Candidates(NamedTuple):
    """A bounded list for each query, which is tidied when its count passes `due`.

    `reach` is the distance, in filter space, past which a row cannot be among the query's neighbors.
    """

    slots: Array
    lowers: Array
    uppers: Array
    counts: Array
    due: Array
    reach: Array


def candidate_room(k: int) -> int:
    return 4 * k + 8 * TILE_ROWS


def new_candidates(queries: int, k: int) -> Candidates:
    shape = (queries, candidate_room(k))
    lists = np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    return Candidates(
        *lists, np.zeros(queries, np.int64), np.zeros(queries, np.int64), np.empty(queries, np.float32)
    )


@inner
def upper_of_nearest(uppers: Array, k: int) -> float:
    """A bound with at least k of the uppers at or below it, and few more. Infinity if there are too few.

    It bisects on the floats' bits, which sort as they do. Counting is vectorized, and never branches.
    """
    bits = uppers.view(np.int32)
    if len(bits) < k:
        return np.inf
    low, high = np.int32(_INFINITY_BITS), np.int32(0)
    for place in range(len(bits)):
        low, high = min(low, bits[place]), max(high, bits[place])
    while low < high:
        middle, within = np.int32(low + (high - low) // 2), np.int32(0)
        for place in range(len(bits)):
            within = np.int32(within + (bits[place] <= middle))
        if within < k:
            low = np.int32(middle + 1)
        else:
            high = middle
            if within <= k + k // 16:
                break
    return float(np.int32(high).view(np.float32))


@inner
def drop_outdone(candidates: Candidates, query: int) -> None:
    slots, lowers, uppers = candidates.slots[query], candidates.lowers[query], candidates.uppers[query]
    reach, kept = candidates.reach[query], np.uint64(0)
    for place in range(candidates.counts[query]):
        lower = lowers[place]
        slots[kept], lowers[kept], uppers[kept] = slots[place], lower, uppers[place]
        kept += np.uint64(lower <= reach)
    candidates.counts[query] = kept


@inner
def put_last(candidates: Candidates, query: int, bound: float) -> int:
    """Move the slots whose upper bound is within `bound` to the end, and return where they start."""
    slots, lowers, uppers = candidates.slots[query], candidates.lowers[query], candidates.uppers[query]
    others = 0
    for place in range(candidates.counts[query]):
        if uppers[place] > bound:
            slots[others], slots[place] = slots[place], slots[others]
            lowers[others], uppers[others] = lowers[place], uppers[place]
            others += 1
    return others
