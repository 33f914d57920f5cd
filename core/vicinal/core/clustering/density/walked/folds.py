"""Folding each lane's distances to the rows near it into an answer.

A fold is a routine that takes a leaf's table into the party's state, and lowers the limits as it can.
Each row brings a number and a group, whose meaning is the fold's.
"""

import math
from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.density.walked.walk import (
    DONE,
    MIXED,
    PAUSE_NANOSECONDS,
    Party,
    Walk,
    descend,
    each_leaf,
    gather,
    is_near,
    measure_leaf,
    next_node,
    widest_limit,
)
from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, kernel, shared
from vicinal.core.machine.lanes import F64, Variable, maximum, minimum, span, when, where
from vicinal.core.machine.routines import Doubles, Int, Longs
from vicinal.core.rows.panels import LANES
from vicinal.values.job import Job
from vicinal.values.table import Array

NO_NUMBERS, NO_GROUPS = np.empty(0), np.empty(0, np.int64)


class Fold(NamedTuple):
    """`numbers` and `groups` are by slot, `node_groups` by node. Those that the routine ignores are empty."""

    address: int
    k: int = 1
    numbers: Array = NO_NUMBERS
    groups: Array = NO_GROUPS
    node_groups: Array = NO_GROUPS


def fold_rows(walk: Walk, fold: Fold, limit: float, answers: Array, job: Job, state_rows: int = 1) -> None:
    """Replace each answer by the last row of the state, all of which start from it. NaN is left as it is."""

    def visit(party: Party, start: int, stop: int) -> int:
        return _fold_leaves(walk, fold, party, start, stop, limit, answers)

    each_leaf(walk, visit, job, state_rows)


@kernel
def _fold_leaves(
    walk: Walk, fold: Fold, party: Party, start: int, stop: int, limit: float, answers: Array
) -> int:
    spent = 0.0
    for leaf in range(start, stop):
        ours, is_asking = answers[walk.tree.starts[leaf] : walk.tree.starts[leaf + 1]], False
        for lane in range(len(ours)):
            is_asking |= not np.isnan(ours[lane])
            party.limits[lane] = DONE if np.isnan(ours[lane]) else limit
            for row in range(len(party.state)):
                party.state[row, lane] = ours[lane]
        if is_asking:
            spent += fold_leaf(walk, fold, party, leaf)
            for lane in range(len(ours)):
                ours[lane] = party.state[-1, lane]
        if spent > PAUSE_NANOSECONDS:
            return leaf + 1
    return stop


@shared
def fold_leaf(walk: Walk, fold: Fold, party: Party, leaf: int) -> float:
    """Fold the leaf itself, and then the others within its limits. Returns about the nanoseconds taken."""
    starts, spent = walk.tree.starts, 0.0
    gather(walk, party, starts[leaf], starts[leaf + 1])
    node, depth, limit = leaf, -1, 0.0
    while True:
        if node < len(starts) - 1:
            first, stop = starts[node], starts[node + 1]
            if node != leaf or not len(fold.node_groups) or fold.node_groups[leaf] == MIXED:
                spent += measure_leaf(walk, party, first, stop)
                theirs = (party.table, first, stop, fold.numbers, fold.groups)
                call(fold.address, (*theirs, fold.k, party.groups, party.limits, party.state))
            limit = widest_limit(walk, party)
            if limit < 0:
                return spent
        if node == leaf or node >= len(starts) - 1:
            depth = descend(walk, party, walk.tree.children[-1] if node == leaf else node, depth)
        while True:
            node, depth = next_node(walk, party, depth, limit)
            if depth < 0:
                return spent + 300
            group = fold.node_groups[node] if len(fold.node_groups) else MIXED
            if node != leaf and is_near(walk, party, node, depth, group):
                break


def count_down(
    cpu: Cpu, table: Doubles, first: Int, stop: Int, _numbers: Doubles, _groups: Longs, _k: Int,
    _own_groups: Longs, limits: Doubles, state: Doubles,
) -> None:  # fmt: skip
    """The state is how many more rows must be within the limit."""
    limit, wanted = limits.load(LANES), Variable(state.load(LANES))
    for row in span(0, stop - first):
        wanted.value = where((table + row * LANES).load(LANES) <= limit, wanted.value - 1, wanted.value)
    state.store(wanted.value)
    limits.store(where(wanted.value > 0, limit, DONE))


def least_number(
    cpu: Cpu, table: Doubles, first: Int, stop: Int, numbers: Doubles, _groups: Longs, _k: Int,
    _own_groups: Longs, limits: Doubles, state: Doubles,
) -> None:  # fmt: skip
    """The state is the least number of the rows within the limit."""
    limit, least = limits.load(LANES), Variable(state.load(LANES))
    for row in span(0, stop - first):
        is_within = (table + row * LANES).load(LANES) <= limit
        least.value = where(is_within, minimum(least.value, numbers[first + row]), least.value)
    state.store(least.value)


def keep_nearest(
    cpu: Cpu, table: Doubles, first: Int, stop: Int, _numbers: Doubles, _groups: Longs, k: Int,
    _own_groups: Longs, limits: Doubles, state: Doubles,
) -> None:  # fmt: skip
    """The state is the k least distances, in order. Once all are 0, no row can be nearer."""
    farthest = state + (k - 1) * LANES
    for row in span(0, stop - first):
        moving = Variable((table + row * LANES).load(LANES))
        with when((moving.value < farthest.load(LANES)).any()):
            for place in span(0, k):
                kept = (state + place * LANES).load(LANES)
                (state + place * LANES).store(minimum(kept, moving.value))
                moving.value = maximum(kept, moving.value)
    limits.store(where(farthest.load(LANES) > 0, minimum(farthest.load(LANES), limits.load(LANES)), DONE))


def count_measured(
    cpu: Cpu, table: Doubles, first: Int, stop: Int, numbers: Doubles, groups: Longs, k: Int,
    own_groups: Longs, limits: Doubles, state: Doubles,
) -> None:  # fmt: skip
    """The state is that of `keep_nearest`, and then how many rows it has seen. Infinity stands for none."""
    keep_nearest(cpu, table, first, stop, numbers, groups, k, own_groups, limits, state)
    seen = (state + k * LANES).load(LANES)
    (state + k * LANES).store(where(seen < math.inf, seen, 0) + (stop - first).to(F64))


def lightest_edge(
    cpu: Cpu, table: Doubles, first: Int, stop: Int, cores: Doubles, groups: Longs, _k: Int,
    own_groups: Longs, limits: Doubles, state: Doubles,
) -> None:  # fmt: skip
    """The state is a floor under the height, the least height so far, and the slot that it leads to."""
    ours, floor = own_groups.load(LANES), state.load(LANES)
    height, target = (Variable((state + row * LANES).load(LANES)) for row in (1, 2))
    for row in span(0, stop - first):
        edge = maximum(maximum((table + row * LANES).load(LANES), cores[first + row]), floor)
        is_lighter = (edge < height.value) & ours.differs(groups[first + row])
        height.value = where(is_lighter, edge, height.value)
        target.value = where(is_lighter, (first + row).to(F64), target.value)
    (state + LANES).store(height.value)
    (state + 2 * LANES).store(target.value)
    limits.store(where(height.value > floor, minimum(limits.load(LANES), height.value), DONE))
