"""Improving medoids on a table of distances, by swaps, as FasterPAM does.

With each row's two nearest medoids at hand, one pass over the rows prices the swap of a candidate for
every medoid at once. Candidates are priced side by side, a batch at a time; the best offer for each
medoid is then priced again, since an earlier swap may have spoiled it, and taken if it still helps.
"""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from vicinal.core.machine.kernels import inner, kernel
from vicinal.core.machine.threads import in_parallel, spans
from vicinal.values.job import Job
from vicinal.values.table import Array

_BATCH = 1024
_CANDIDATES_PER_TASK = 256
_LEAST_GAIN = 2.0**-40  # Of the cost. Rounding alone must not keep swaps going.
_CELLS_AT_ONCE = 2**21


class _State(NamedTuple):
    """`owners` and `gaps` are 2 × rows: the nearest medoid, then the second, as places in `medoids`."""

    table: Array
    medoids: Array
    owners: Array
    gaps: Array


def improved(table: Array, medoids: Array, job: Job) -> tuple[Array, float]:
    """Medoids that no single swap improves, and their cost."""
    count = len(table)
    state = _State(table, medoids.copy(), np.zeros((2, count), np.int64), np.empty((2, count)))
    for rows in spans(count, _CELLS_AT_ONCE // len(medoids)):
        job.check()
        _rank_rows(state, rows.start, rows.stop, 0)
    batches, unchanged = spans(count, _BATCH), 0
    for batch in cycle(batches):
        unchanged = 0 if _try_batch(state, batch, job) else unchanged + 1
        job.report(unchanged, len(batches))
        if unchanged == len(batches):
            break
    return state.medoids, _cost(state)


def _cost(state: _State) -> float:
    with np.errstate(over="ignore"):
        return float(state.gaps[0].sum())


def _try_batch(state: _State, batch: slice, job: Job) -> bool:
    def changes_for(first: int, count: int) -> Array:
        """The change in cost, for medoids × candidates."""
        gains, losses = np.zeros(count), np.zeros((len(state.medoids), count))
        _price(state, first, gains, losses)
        with np.errstate(invalid="ignore"):
            return losses + gains

    tasks = spans(batch.stop - batch.start, _CANDIDATES_PER_TASK)
    changes = np.hstack(
        in_parallel(lambda some: changes_for(batch.start + some.start, some.stop - some.start), tasks, job)
    )
    needed, offers, swapped = -_LEAST_GAIN * _cost(state), changes.min(axis=1), False
    hopeful = np.argsort(offers, kind="stable")[: np.count_nonzero(offers < needed)]
    for candidate in dict.fromkeys((batch.start + changes[hopeful].argmin(axis=1)).tolist()):
        job.check()
        if (now := changes_for(candidate, 1)).min() < needed:
            state.medoids[place := int(now.argmin())] = candidate
            _rank_rows(state, 0, len(state.table), place)
            swapped = True
    return swapped


@kernel
def _price(state: _State, first: int, gains: Array, losses: Array) -> None:
    """A row gains if the candidate is nearer than its medoid, and can lose only if that medoid goes."""
    for row in range(len(state.table)):
        distances, own = state.table[row, first:], losses[state.owners[0, row]]
        nearest, second = state.gaps[0, row], state.gaps[1, row]
        for place in range(len(gains)):
            change = min(distances[place], second) - nearest
            gains[place] += min(change, 0.0)
            own[place] += max(change, 0.0)


@kernel
def _rank_rows(state: _State, start: int, stop: int, changed: int) -> None:
    """A row that had the changed medoid among its two looks at all again. At first each has medoid 0."""
    for row in range(start, stop):
        if state.owners[0, row] == changed or state.owners[1, row] == changed:
            state.gaps[0, row] = state.gaps[1, row] = np.inf
            for place in range(len(state.medoids)):
                _offer(state, row, place)
        else:
            _offer(state, row, changed)


@inner
def _offer(state: _State, row: int, place: int) -> None:
    distance, gaps, owners = state.table[row, state.medoids[place]], state.gaps, state.owners
    if distance < gaps[0, row]:
        gaps[1, row], owners[1, row] = gaps[0, row], owners[0, row]
        gaps[0, row], owners[0, row] = distance, place
    elif distance < gaps[1, row]:
        gaps[1, row], owners[1, row] = distance, place
