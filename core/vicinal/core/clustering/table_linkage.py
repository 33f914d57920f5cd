"""Complete and average linkage: the chain, on a table of the distances between groups."""

from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.chain import NONE, Chain, follow, groups_left, run_chain, tip_of
from vicinal.core.clustering.half_table import HalfTable, measure_half, read_line, write_line
from vicinal.core.clustering.merges import cut, linkage_matrix
from vicinal.core.clustering.points import Points
from vicinal.core.machine.kernels import inner, kernel
from vicinal.values.clustering import Clustering, Method
from vicinal.values.table import Array

_CELLS_AT_ONCE = 2**22


class _Groups(NamedTuple):
    """`names` begins with the groups that are left, ascending. `bits` views the last two `lines` read."""

    table: HalfTable
    names: Array
    sizes: Array
    lines: Array
    bits: Array
    is_average: bool


def table_linkage(points: Points, method: Method) -> Clustering:
    count, job = points.count, points.job
    with job.stage(0, 0.5):
        table = measure_half(points, method.name)
    lines = np.empty((2, count))
    groups = _Groups(
        table, np.arange(count), np.ones(count), lines, lines.view(np.int64), method.name == "average"
    )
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
        nearest = _least(groups.bits[side, : len(names)])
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
def _least(bits: Array) -> int:
    """The first least distance. Their bits are in the same order, and integers can be taken in vectors."""
    least = bits[0]
    for at in range(len(bits)):
        least = min(least, bits[at])
    for at in range(len(bits)):
        if bits[at] == least:
            break
    return at


@inner
def _combine(line: Array, other: Array, share: float, is_average: bool) -> None:
    """This form of the mean cannot overflow, and keeps equal distances equal."""
    for at in range(len(line)):
        line[at] = line[at] + (other[at] - line[at]) * share if is_average else max(line[at], other[at])


@inner
def _drop_first(names: Array) -> None:
    for at in range(len(names) - 1):
        names[at] = names[at + 1]
