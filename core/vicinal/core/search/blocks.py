"""Answering any number of queries in blocks of bounded size."""

from collections.abc import Callable, Iterator

import numpy as np

from vicinal.core.machine.threads import spans, thread_count
from vicinal.core.search.found import Found, stacked
from vicinal.values.results import BLOCK_BYTES
from vicinal.values.table import Array

Search = Callable[[slice | Array, int], Found]
"""Finds at most k rows for each of the queries at those places."""

SCRATCH_COLUMN_BYTES = 2048
"""Panels and a tile, for a call's own thread and a helper."""

_BYTES_PER_NEIGHBOR = 16
_BLOCK_COPIES = 5  # A block is found, merged, named and sent, while the next is found.
_RADIUS_COPIES = 12  # One more waits at each k that proved too small.
_MOST_CANDIDATE_BYTES = 2**25
_FIRST_GUESS, _FIRST_QUERIES = 2048, 24
_LEAST_GUESS, _SHORT_GUESS = 32, 64
_QUERIES_A_THREAD = 128


def nearest_blocks(
    search: Search, queries: int, k: int, query_bytes: int, block_bytes: int = BLOCK_BYTES
) -> Iterator[Found]:
    """`query_bytes` is what else each query takes while its block is worked on."""
    for block in spans(queries, _block_size(k, query_bytes, block_bytes)):
        yield search(block, k)


def radius_blocks(
    search: Search, queries: int, most: int, query_bytes: int, block_bytes: int
) -> Iterator[Found]:
    """How many rows a radius holds is not known, so this guesses a k, and asks again where it was too few.

    A few queries go first, with a generous guess, and each block sets the guess for the next.
    """

    def completed(places: Array, found: Found, k: int) -> Iterator[Found]:
        is_full, wider = (found.counts == k) & (k < most), min(8 * k, most)
        if not is_full.any():
            yield found.trimmed()
            return
        full, done, redone = np.flatnonzero(is_full), 0, 0
        for some in spans(len(full), _block_size(wider, query_bytes, block_bytes)):
            again = places[full[some]]
            for whole in completed(again, search(again, wider), wider):
                # These, and the queries between them, make blocks that are as wide as the widest.
                theirs, redone = full[redone : redone + len(whole.counts)], redone + len(whole.counts)
                stop = theirs[-1] + 1 if redone < len(full) else len(places)
                for block in spans(stop - done, _block_size(whole.distances.shape[1], 0, block_bytes)):
                    rows = np.arange(done + block.start, done + block.stop)
                    kept, replaced = np.flatnonzero(~is_full[rows]), np.flatnonzero(is_full[rows])
                    parts = (
                        found.of_queries(rows[kept]),
                        whole.of_queries(np.searchsorted(theirs, rows[replaced])),
                    )
                    yield stacked(parts, [kept, replaced])
                done = stop

    start, guess = 0, _FIRST_GUESS
    while start < queries:
        k = min(guess, most)
        size = _block_size(k, query_bytes, block_bytes)
        if not start and queries * k > _FIRST_QUERIES * _FIRST_GUESS:
            size = min(size, _FIRST_QUERIES)
        elif k > _SHORT_GUESS:  # Long lists are mostly empty, and small blocks of them reuse their pages.
            size = min(size, _QUERIES_A_THREAD * thread_count())
        block = slice(start, min(start + size, queries))
        found = search(block, k)
        yield from completed(np.arange(block.start, block.stop), found, k)
        nearly_most = int(np.sort(found.counts)[len(found.counts) * 99 // 100])
        start, guess = block.stop, max(_LEAST_GUESS, 2 * nearly_most)


def working_bytes(queries: int, k: int, query_bytes: int, columns: int, is_radius: bool) -> int:
    """The most that a block takes, from its search to its sending. Threads may split a few queries' rows."""
    found = (_RADIUS_COPIES if is_radius else _BLOCK_COPIES) * _BYTES_PER_NEIGHBOR * k
    candidates = min(min(queries, 512) * (2**13 + 48 * k), _MOST_CANDIDATE_BYTES) + 96 * k * thread_count()
    return queries * (found + 3 * query_bytes) + candidates + SCRATCH_COLUMN_BYTES * columns


def _block_size(k: int, query_bytes: int, block_bytes: int) -> int:
    return max(1, block_bytes // (_BYTES_PER_NEIGHBOR * k + query_bytes))
