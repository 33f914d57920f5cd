"""Reading rows into panels: float64, one row to a vector lane.

A panel is columns × 16. Going down it adds each row's features left to right, as the definitions
demand, for 16 rows at once.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner
from vicinal.core.machine.lanes import F32, F64, I64, Pointer, Value, minimum, span, when, where
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.routines import Doubles, Int, Words, routine
from vicinal.core.rows.scaling import UNSCALED, standardized
from vicinal.values.table import Array

LANES = 16
_BLOCK = 8  # Rows and columns that are transposed together.
_AHEAD_BYTES = 512
CONSECUTIVE = np.arange(4 * LANES, dtype=np.int32)


class Rows(NamedTuple):
    """A table of any cell type, in the one form that kernels take."""

    octets: Array
    columns: int
    scaling: Array
    gather: int


def rows_of(values: Array, cpu: Cpu, scaling: Array = UNSCALED) -> Rows:
    return Rows(octets_of(values), values.shape[1], scaling, routine(gather, cpu, values.dtype))


def octets_of(values: Array) -> Array:
    octets = np.ascontiguousarray(values).view(np.uint8)
    octets.flags.writeable = False  # numba would compile again for each kind of array.
    return octets


def padded(columns: Any) -> Any:
    """The height of a panel, which has room for a last whole block."""
    return (columns + _BLOCK - 1) & -_BLOCK


def new_panels(count: int, columns: int) -> Array:
    return aligned((count, padded(columns), LANES), np.float64)


@inner
def read_slots(rows: Rows, slots: Array, panel: Array) -> None:
    """Fill a panel with the first 16 rows that `slots` names. Spare lanes repeat the last one."""
    _read(rows, 0, slots, len(slots), False, panel)


@inner
def read_run(rows: Rows, start: int, stop: int, panels: Array) -> None:
    """Fill panels with consecutive rows."""
    for first in range(start, stop, LANES):
        _read(rows, first, CONSECUTIVE, stop - first, True, panels[(first - start) // LANES])


@inner
def _read(rows: Rows, first: int, offsets: Array, count: int, is_run: bool, panel: Array) -> None:
    call(
        rows.gather,
        (rows.octets, rows.columns, first, offsets, count, is_run, rows.scaling, len(rows.scaling), panel),
    )


def cell_kind(dtype: np.dtype[Any]) -> Any:
    return {4: F32, 8: F64}[dtype.itemsize] if dtype.kind == "f" else ir.IntType(8 * dtype.itemsize)


def gather(
    cpu: Cpu,
    dtype: np.dtype[Any],
    table: Doubles,
    columns: Int,
    first: Int,
    offsets: Words,
    count: Int,
    is_run: Int,
    scaling: Doubles,
    is_scaled: Int,
    panel: Doubles,
) -> None:
    cells = table.of(cell_kind(dtype))

    def copy_block(rows: list[Pointer], column: Value, lane: Value, width: Value | None, kept: int) -> None:
        block = _transposed([(row + column).load(_BLOCK, width) for row in rows])
        for place, feature in enumerate(block[:kept]):
            (panel + ((column + place) * LANES + lane)).store(feature.to(F64, unsigned=dtype.kind in "ub"))

    whole = columns & -_BLOCK
    for lane in span(0, LANES, _BLOCK):
        places = (offsets[minimum(lane + row, count - 1)].to(I64) for row in range(_BLOCK))
        rows = [cells + (first + place) * columns for place in places]
        for column in span(0, whole, _BLOCK):
            # The CPU's own prefetcher is slow to notice scattered rows, and loses track of eight at once.
            further = minimum(column + _AHEAD_BYTES // dtype.itemsize, whole)
            for row in rows:
                (row + where(is_run > 0, column + LANES * columns, further)).prefetch(1)
            copy_block(rows, column, lane, None, _BLOCK)
        for kept in (_BLOCK // 2, _BLOCK):
            with when((columns - whole > kept - _BLOCK // 2) & (columns - whole <= kept)):
                copy_block(rows, whole, lane, columns - whole, kept)
    with when(is_scaled > 0):
        for column in span(0, columns):
            feature, terms = panel + column * LANES, (scaling[columns * term + column] for term in range(3))
            feature.store(standardized(feature.load(LANES), *terms))


def _transposed(block: list[Value]) -> list[Value]:
    """Swap ever larger squares across the diagonal."""
    block = list(block)
    for size in (1, 2, 4):
        upper = [lane - size + _BLOCK if lane & size else lane for lane in range(_BLOCK)]
        lower = [lane + _BLOCK if lane & size else lane + size for lane in range(_BLOCK)]
        for row in (row for row in range(_BLOCK) if not row & size):
            a, b = block[row], block[row + size]
            block[row], block[row + size] = a.pick(upper, b), a.pick(lower, b)
    return block
