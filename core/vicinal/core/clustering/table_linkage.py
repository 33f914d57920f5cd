"""Complete and average linkage: the chain, on a table of the distances between groups."""

from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.chain import NONE, Chain, follow, groups_left, run_chain, tip_of
from vicinal.core.clustering.half_table import HalfTable, measure_half, read_line, write_line
from vicinal.core.clustering.merges import cut, linkage_matrix
from vicinal.core.clustering.points import Points
from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner, kernel
from vicinal.core.machine.lanes import (
    I64,
    Value,
    Variable,
    constant,
    first_lanes,
    lane_numbers,
    least,
    minimum,
    span,
    where,
)
from vicinal.core.machine.routines import Int, Longs, routine
from vicinal.values.clustering import Clustering, Method
from vicinal.values.table import Array

_CELLS_AT_ONCE = 2**22
_VECTOR = 16
_HIGHEST = 2**63 - 1


class _Groups(NamedTuple):
    """`names` begins with the groups that are left, ascending. `lines` are the last two that were read."""

    table: HalfTable
    names: Array
    sizes: Array
    lines: Array
    first_least: int
    is_average: bool


def table_linkage(points: Points, method: Method) -> Clustering:
    count, job = points.count, points.job
    with job.stage(0, 0.5):
        table = measure_half(points, method.name)
    lines, first_least = np.empty((2, count)), routine(_first_least, points.paths.cpu)
    groups = _Groups(table, np.arange(count), np.ones(count), lines, first_least, method.name == "average")
    with job.stage(0.5, 1):
        edges = run_chain(count, lambda *step: _advance(groups, *step), _CELLS_AT_ONCE // count, job)
    return cut(linkage_matrix(edges), method)


@kernel
def _advance(groups: _Groups, chain: Chain, steps: int) -> None:
    side, has_previous = 0, False
    for _ in range(steps):
        names = groups.names[: groups_left(chain)]
        if len(names) == 1:
            return
        tip, bound = tip_of(chain)
        line, previous, own = groups.lines[side], groups.lines[1 - side], _place_of(names, tip)
        read_line(groups.table, names, own, line)
        line[own] = np.inf
        nearest = call(groups.first_least, (line, len(names)))
        kept, gone = follow(chain, names[nearest] if line[nearest] < bound else NONE, line[nearest])
        if kept != NONE:
            other = kept + gone - tip
            if not has_previous:
                read_line(groups.table, names, _place_of(names, other), previous)
            size = groups.sizes[kept] + groups.sizes[gone]
            _combine(line[: len(names)], previous, groups.sizes[other] / size, groups.is_average)
            groups.sizes[kept] = size
            write_line(groups.table, names, _place_of(names, kept), line)
            _drop_first(names[_place_of(names, gone) :])
        side, has_previous = 1 - side, kept == NONE


@inner
def _place_of(names: Array, name: int) -> int:
    low, high = 0, len(names)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if names[middle] <= name else (low, middle)
    return low


@inner
def _combine(line: Array, other: Array, share: float, is_average: bool) -> None:
    """This form of the mean cannot overflow, and keeps equal distances equal."""
    for at in range(len(line)):
        line[at] = line[at] + (other[at] - line[at]) * share if is_average else max(line[at], other[at])


@inner
def _drop_first(names: Array) -> None:
    for at in range(len(names) - 1):
        names[at] = names[at + 1]


def _first_least(cpu: Cpu, line: Longs, count: Int) -> Value:
    """The place of the least distance. Distances are not negative, so their bits are in the same order."""
    lowest, starts = Variable(constant(_HIGHEST, I64, _VECTOR)), Variable(constant(0, I64, _VECTOR))

    def offer(start: Value, bits: Value) -> None:
        starts.value = where(bits < lowest.value, start.spread(_VECTOR), starts.value)
        lowest.value = minimum(bits, lowest.value)

    whole = count & -_VECTOR
    for start in span(0, whole, _VECTOR):
        offer(start, (line + start).load(_VECTOR))
    offer(
        whole,
        where(first_lanes(_VECTOR, count - whole), (line + whole).load(_VECTOR, count - whole), _HIGHEST),
    )
    places = starts.value + lane_numbers(_VECTOR).to(I64)
    return least(where(lowest.value.equals(least(lowest.value)), places, _HIGHEST))
