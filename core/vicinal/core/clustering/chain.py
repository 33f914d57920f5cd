"""The nearest-neighbor chain, which finds the merges of complete, average and Ward linkage.

It steps from a group to its nearest group until two are each other's nearest, and merges them. Under
these linkages a merge brings no third group nearer, so the rest of the chain stays good, and all
merges take under three searches a row. A group is named by its first row.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.merges import Edges
from vicinal.core.machine.kernels import inner
from vicinal.values.job import Job
from vicinal.values.table import Array

NONE = -1

_DEPTH, _MERGED = range(2)


class Chain(NamedTuple):
    """`links` holds each place's distance from the one before, and `levels` each group's own height."""

    groups: Array
    links: Array
    is_on: Array
    levels: Array
    counters: Array
    edges: Edges


def run_chain(count: int, advance: Callable[[Chain, int], None], steps: int, job: Job) -> Edges:
    """`advance(chain, steps)` repeats, up to that often: `tip_of`, a search, `follow`, maybe a merge."""
    edges = Edges(np.empty(count - 1, np.int64), np.empty(count - 1, np.int64), np.empty(count - 1))
    groups, links, counters = np.zeros(count, np.int64), np.full(count, np.inf), np.zeros(2, np.int64)
    chain = Chain(groups, links, np.zeros(count, bool), np.zeros(count), counters, edges)
    while (left := count - int(counters[_MERGED])) > 1:
        job.check()
        job.report(count**2 - left**2, count**2)
        advance(chain, max(steps, 1))
    return edges


@inner
def groups_left(chain: Chain) -> int:
    return len(chain.groups) - chain.counters[_MERGED]  # type: ignore[no-any-return]


@inner
def tip_of(chain: Chain) -> tuple[int, float]:
    """The group to search from, and the distance that another must be strictly under. Group 0 is the root."""
    depth = chain.counters[_DEPTH]
    chain.is_on[chain.groups[depth]] = True
    return chain.groups[depth], chain.links[depth]


@inner
def follow(chain: Chain, nearest: int, distance: float) -> tuple[int, int]:
    """Step to the group that the search found. If it found `NONE`, returns the two to merge, in order."""
    depth, merged = chain.counters[_DEPTH], chain.counters[_MERGED]
    if nearest != NONE and not chain.is_on[nearest]:  # Only rounding can lead back into the chain.
        chain.groups[depth + 1], chain.links[depth + 1] = nearest, distance
        chain.counters[_DEPTH] = depth + 1
        return NONE, NONE
    one, other = chain.groups[depth - 1], chain.groups[depth]
    kept, gone = min(one, other), max(one, other)
    chain.levels[kept] = max(chain.links[depth], max(chain.levels[kept], chain.levels[gone]))
    edges = chain.edges
    edges.ones[merged], edges.others[merged], edges.heights[merged] = kept, gone, chain.levels[kept]
    chain.is_on[kept] = False
    chain.counters[_DEPTH], chain.counters[_MERGED] = max(depth - 2, 0), merged + 1
    return kept, gone
