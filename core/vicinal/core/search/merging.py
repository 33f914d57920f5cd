"""Combining what the same queries found among different rows."""

from collections.abc import Sequence

import numpy as np

from vicinal.core.machine.kernels import kernel
from vicinal.core.search.found import Found, nothing_found
from vicinal.core.search.sorting import precedes


def merged(parts: Sequence[Found], k: int) -> Found:
    """The nearest k of all the parts' rows."""
    best, *others = parts
    for other in others:
        both = nothing_found(len(best.counts), min(k, best.distances.shape[1] + other.distances.shape[1]))
        _merge(Found(*map(np.ascontiguousarray, best)), Found(*map(np.ascontiguousarray, other)), both)
        best = both
    return best


@kernel
def _merge(a: Found, b: Found, both: Found) -> None:
    for query in range(len(both.counts)):
        both.counts[query] = min(a.counts[query] + b.counts[query], both.distances.shape[1])
        in_a = 0
        for place in range(both.counts[query]):
            at_a, at_b = (query, in_a), (query, place - in_a)
            from_a = place - in_a == b.counts[query] or (
                in_a < a.counts[query]
                and precedes(a.distances[at_a], a.positions[at_a], b.distances[at_b], b.positions[at_b])
            )
            both.distances[query, place] = a.distances[at_a] if from_a else b.distances[at_b]
            both.positions[query, place] = a.positions[at_a] if from_a else b.positions[at_b]
            in_a += from_a
