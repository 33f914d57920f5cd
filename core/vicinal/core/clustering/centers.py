"""The mean of each group, and how far the rows lie from theirs.

Centers are in the units of the rows as sent, and are standardized as rows are whenever they are measured.
"""

import math
from typing import Any

import numpy as np

from vicinal.core.clustering.points import Points
from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, kernel
from vicinal.core.machine.lanes import F64, I64, Value, span, when
from vicinal.core.machine.routines import Doubles, Int, Words, routine
from vicinal.core.machine.threads import in_parallel, spans
from vicinal.core.metrics.definitions import Pairs, euclidean
from vicinal.core.rows.panels import (
    LANES,
    Rows,
    cell_kind,
    new_panels,
    octets_of,
    padded,
    read_run,
    read_slots,
)
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array

_CELLS_PER_TASK = 2**20
_LEAST_ROWS_PER_GROUP = 16  # In a block, so that all blocks' sums take less room than the rows.
_VECTOR = 8


def group_means(points: Points, labels: Array, groups: int) -> tuple[Array, Array]:
    """Each group's mean and size. An empty group's mean is some row.

    Gaps from a group's first row are what is added up, so no digits are lost far from the origin. The
    blocks depend on the input's shape alone, and are added in order, so threads change nothing.
    """
    sizes, firsts = np.zeros(groups, np.int64), np.zeros(groups, np.int64)
    _count(labels, sizes, firsts)
    # Whole vectors, since a load must wait for a store of part of one.
    anchors = np.zeros((groups, padded(columns := points.columns)))
    anchors[:, :columns] = points.values[firsts]
    address = adder_for(points.values.dtype, points.paths.cpu)

    def add_up(block: slice) -> Array:
        sums = np.zeros_like(anchors)
        _sum_block(address, octets_of(points.values[block]), columns, labels[block], anchors, sums)
        return sums

    blocks = _blocks(points, groups)
    with np.errstate(all="ignore"):
        means = anchors + sum(in_parallel(add_up, blocks, points.job)) / sizes.clip(1)[:, np.newaxis]
    return require_finite(means[:, :columns].copy(), "a group's mean"), sizes


def sums_bytes(points: Points, groups: int) -> int:
    """What `group_means` holds at once."""
    return 8 * groups * int(padded(points.columns)) * len(_blocks(points, groups))


def _blocks(points: Points, groups: int) -> list[slice]:
    return spans(points.count, max(_CELLS_PER_TASK // points.columns, _LEAST_ROWS_PER_GROUP * groups))


def adder_for(dtype: np.dtype[Any], cpu: Cpu) -> int:
    return routine(_add_gaps, cpu, dtype)


def gaps_to(points: Points, centers: Array, labels: Array) -> Array:
    """The Euclidean distance from each row to its own center."""
    gaps, placed = np.empty(points.count), points.holding(centers).rows
    address = routine(_measure_lanes, points.paths.cpu)

    def measure(some: slice) -> None:
        rows, panels = points.holding(points.values[some]).rows, new_panels(2, points.columns)
        _measure_gaps(address, rows, placed, labels[some], panels, gaps[some])

    in_parallel(measure, spans(points.count, _CELLS_PER_TASK // points.columns), points.job)
    return gaps


def squared_cost(gaps: Array) -> float:
    with np.errstate(all="ignore"):
        return float(require_finite(np.square(gaps).sum(), "the sum of squared distances to the centers"))


def root_cost(gaps: Array) -> float:
    """The root of the cost, which still ranks results where the cost itself is too small for float64."""
    largest = float(gaps.max())
    return largest * math.sqrt(squared_cost(gaps / largest)) if 0 < largest < math.inf else largest


def require_finite(numbers: Array, what: str) -> Array:
    if not np.isfinite(numbers).all():
        raise InvalidInput(f"{what} is too large for float64: scale the values down")
    return numbers


@kernel
def _count(labels: Array, sizes: Array, firsts: Array) -> None:
    for row in range(len(labels) - 1, -1, -1):
        sizes[labels[row]] += 1
        firsts[labels[row]] = row


@kernel
def _sum_block(address: int, octets: Array, columns: int, labels: Array, anchors: Array, sums: Array) -> None:
    call(address, (octets, len(labels), columns, labels, anchors, sums))


def _add_gaps(
    cpu: Cpu,
    dtype: np.dtype[Any],
    table: Doubles,
    count: Int,
    columns: Int,
    labels: Words,
    anchors: Doubles,
    sums: Doubles,
) -> None:
    def add(row: Value, column: Value, width: Value | None) -> None:
        place = labels[row].to(I64) * padded(columns) + column
        cells = (table.of(cell_kind(dtype)) + (row * columns + column)).load(_VECTOR, width)
        gaps = cells.to(F64, unsigned=dtype.kind in "ub") - (anchors + place).load(_VECTOR)
        (sums + place).store((sums + place).load(_VECTOR) + gaps)

    whole = columns & -_VECTOR
    for row in span(0, count):
        for column in span(0, whole, _VECTOR):
            add(row, column, None)
        with when(whole < columns):
            add(row, whole, columns - whole)


@kernel
def _measure_gaps(address: int, rows: Rows, centers: Rows, labels: Array, panels: Array, gaps: Array) -> None:
    for first in range(0, len(gaps), LANES):
        count = min(LANES, len(gaps) - first)
        read_run(rows, first, first + count, panels)
        read_slots(centers, labels[first : first + count], panels[1])
        call(address, (panels[0], panels[1], rows.columns, count, gaps[first:]))


def _measure_lanes(cpu: Cpu, one: Doubles, other: Doubles, columns: Int, count: Int, gaps: Doubles) -> None:
    def feature(column: Value) -> tuple[Value, Value]:
        return (one + column * LANES).load(LANES), (other + column * LANES).load(LANES)

    gaps.store(euclidean(Pairs(feature, columns, LANES, columns.to(F64).like(2))), count)
