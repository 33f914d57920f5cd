"""Improving medoids on a table of distances, by swaps, as FasterPAM does.

With each row's two nearest medoids at hand, one line of the table prices the swap of a candidate for
every medoid at once, and only the rows that the candidate is among the two nearest of take any work.
In a large table, candidates are first priced side by side, a batch at a time. Those that would help are
then priced again, best first, since an earlier swap may have spoiled them.
"""

from itertools import cycle
from typing import NamedTuple, cast

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner, kernel
from vicinal.core.machine.lanes import F64, Value, Variable, constant, maximum, minimum, set_bits, span
from vicinal.core.machine.routines import Doubles, Int, Longs, routine
from vicinal.core.machine.threads import even_spans, in_parallel, spans
from vicinal.values.job import Job
from vicinal.values.table import Array

_LEAST_GAIN = 2.0**-40  # Of the cost. Rounding alone must not keep swaps going.
_LARGEST_SUM, _HUGE_UNIT = 2.0**1022, 2.0**64
_CELLS_PER_BATCH = 2**22
_CELLS_WORTH_THREADS = 2**19
_VECTOR = 64
_AHEAD = 512
_COST = -1
_FIRST_ROW = cast(int, np.int64(0))  # numba would compile a callee again for a literal.


class _State(NamedTuple):
    """`table[candidate, row]` is the distance from the row to the candidate.

    `owners` and `gaps` are 2 × rows: the nearest medoid, then the second, as places in `medoids`.
    `fallbacks` is what each row would cost without its medoid, held to the whole cost: past that no swap
    helps, and larger numbers would swamp the sums. `losses` has the rise for each medoid, then the cost.
    """

    table: Array
    medoids: Array
    owners: Array
    gaps: Array
    fallbacks: Array
    losses: Array
    price: int


def improved(table: Array, order: Array, groups: int, cpu: Cpu, job: Job) -> tuple[Array, float]:
    """Medoids that no single swap improves, and their cost. They start as the first rows in `order`."""
    count = len(table)
    ranks, sums = (np.zeros((2, count), np.int64), np.empty((2, count))), np.empty(groups + 1)
    state = _State(table, order[:groups].copy(), *ranks, np.empty(count), sums, routine(_price, cpu))
    for rows in spans(count, _CELLS_PER_BATCH // groups):
        job.check()
        _rank_rows(state, rows.start, rows.stop, 0)
    _add_up(state)
    if state.losses[_COST] > _LARGEST_SUM / count:  # Each row's fallback can be the whole cost.
        table /= _HUGE_UNIT
        medoids, cost = improved(table, order, groups, cpu, job)
        table *= _HUGE_UNIT
        return medoids, cost * _HUGE_UNIT
    batches, unchanged = spans(count, _CELLS_PER_BATCH // count), 0
    candidates = order[::-1].copy()
    for batch in cycle(batches):
        unchanged = 0 if _try_batch(state, candidates[batch], job) else unchanged + 1
        job.report(unchanged, len(batches))
        if unchanged == len(batches):
            break
    return state.medoids, float(state.losses[_COST])


def _try_batch(state: _State, candidates: Array, job: Job) -> bool:
    offers = np.empty(len(candidates))

    def price(some: slice, may_swap: bool = False) -> bool:
        return _try_each(state, candidates[some], np.empty_like(state.losses), offers[some], may_swap)

    if state.table.size >= _CELLS_WORTH_THREADS:
        in_parallel(price, even_spans(len(candidates), len(candidates)), job)
        candidates = candidates[np.argsort(offers, kind="stable")[: np.count_nonzero(offers < 0)]]
    swapped = False
    for some in spans(len(candidates), _CELLS_WORTH_THREADS // len(state.table)):
        job.check()
        swapped |= price(some, may_swap=True)
    return swapped


@kernel
def _try_each(state: _State, candidates: Array, changes: Array, offers: Array, may_swap: bool) -> bool:
    """Returns whether it swapped. An offer is a difference of large sums, so the new cost decides."""
    swapped = False
    for at, candidate in enumerate(candidates):
        place, offers[at] = _best_swap(state, candidate, changes)
        needed = state.losses[_COST] * (1 - _LEAST_GAIN)
        if may_swap and offers[at] < 0 and _cost_after(state, candidate, place) < needed:
            state.medoids[place], swapped = candidate, True
            _rank_rows(state, _FIRST_ROW, len(state.table), place)
            _add_up(state)
    return swapped


@inner
def _best_swap(state: _State, candidate: int, changes: Array) -> tuple[int, float]:
    """The place that the candidate would best take, and the change in cost."""
    for place in range(len(changes)):
        changes[place] = state.losses[place]
    rows = (state.table[candidate], state.gaps, state.fallbacks, state.owners, len(state.table))
    call(state.price, (*rows, changes, changes[_COST:]))
    best, least = 0, np.inf
    for place in range(len(state.medoids)):
        if changes[place] < least:
            best, least = place, changes[place]
    return best, least + changes[_COST]


def _price(
    cpu: Cpu, line: Doubles, nearest: Doubles, fallbacks: Doubles, owners: Longs, count: Int,
    losses: Doubles, gain: Doubles,
) -> None:  # fmt: skip
    """A row gains if the candidate is nearer than its medoid, and loses less if nearer than its fallback."""
    total = Variable(constant(0, F64))

    def take(first: Value, width: Value | None) -> None:
        is_near = (line + first).load(_VECTOR, width) < (fallbacks + first).load(_VECTOR, width)
        for lane in set_bits(is_near.mask()):
            row = first + lane
            distance, gap, loss = line[row], nearest[row], losses + owners[row]
            total.value += minimum(distance - gap, 0)
            loss.store(loss[0] + (maximum(distance, gap) - fallbacks[row]))

    whole = count & -_VECTOR
    for first in span(0, whole, _VECTOR):
        for cell in range(0, _VECTOR, 8):
            (line + (first + (_AHEAD + cell))).prefetch(1)
        take(first, None)
    take(whole, count - whole)
    gain.store(total.value)


@inner
def _cost_after(state: _State, candidate: int, place: int) -> float:
    cost, line = 0.0, state.table[candidate]
    for row in range(len(line)):
        cost += min(line[row], state.gaps[int(state.owners[0, row] == place), row])
    return cost


@kernel
def _add_up(state: _State) -> None:
    cost, gaps = 0.0, state.gaps
    for row in range(len(state.table)):
        cost += gaps[0, row]
    for place in range(len(state.medoids)):
        state.losses[place] = 0
    state.losses[_COST] = cost
    for row in range(len(state.table)):
        state.fallbacks[row] = min(gaps[1, row], cost)
        state.losses[np.uint64(state.owners[0, row])] += state.fallbacks[row] - gaps[0, row]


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
    distance, gaps, owners = state.table[state.medoids[place], row], state.gaps, state.owners
    if distance < gaps[0, row]:
        gaps[1, row], owners[1, row] = gaps[0, row], owners[0, row]
        gaps[0, row], owners[0, row] = distance, place
    elif distance < gaps[1, row]:
        gaps[1, row], owners[1, row] = distance, place
