"""Centering and multiplying blocks of rows, without BLAS: every sum runs in order, with nothing fused."""

import math
from typing import Any

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, kernel
from vicinal.core.machine.lanes import F32, F64, I64, Value, Variable, constant, minimum, span
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.routines import Doubles, Int, routine
from vicinal.core.rows.scaling import as_measured
from vicinal.values.table import Array

_LANES = 16
_CELLS_PER_STEP = 8


def centered(values: Array, scaling: Array, origin: Array, cpu: Cpu) -> tuple[Array, Array]:
    """The standardized rows less the origin, in float64, and the sum of each column of that."""
    if len(scaling) or values.dtype.kind != "f" or not values.flags.c_contiguous:
        values = as_measured(values, scaling)
    block, sums = aligned(values.shape, np.float64), np.zeros(values.shape[1])
    _center(routine(center, cpu, values.dtype), values.ctypes.data, origin, block, sums)
    return block, sums


def multiply_into(product: Array, block: Array, weights: Array, cpu: Cpu) -> bool:
    """Store block × weights. Returns whether all of it is finite."""
    product.fill(0)
    return not _add_product(routine(add_product, cpu), block, block.shape[1], 1, weights, product, 0)


def add_scatter(products: Array, block: Array, cpu: Cpu) -> None:
    """Add blockᵀ × block, on and below the diagonal. Above it, `products` means nothing."""
    _add_product(routine(add_product, cpu), block, 1, block.shape[1], block, products, 1)


@kernel
def _center(address: int, values: int, origin: Array, block: Array, sums: Array) -> None:
    call(address, (values, len(block), len(origin), origin, block, sums))


@kernel
def _add_product(
    address: int, left: Array, row_step: int, term_step: int, right: Array, product: Array, is_lower: int
) -> int:
    shape = (len(product), len(right), right.shape[1])
    return call(address, (left, row_step, term_step, right, product, *shape, is_lower))


def center(
    cpu: Cpu,
    dtype: np.dtype[Any],
    values: Doubles,
    count: Int,
    columns: Int,
    origin: Doubles,
    block: Doubles,
    sums: Doubles,
) -> None:
    cells = values.of(F32 if dtype == np.float32 else F64)

    def center_some(at: Value, column: Value, width: int) -> None:
        gaps = (cells + at).load(width).to(F64) - (origin + column).load(width)
        (block + at).store(gaps)
        (sums + column).store((sums + column).load(width) + gaps)

    whole = columns & -_CELLS_PER_STEP
    for row in span(0, count):
        start = row * columns
        for column in span(0, whole, _CELLS_PER_STEP):
            center_some(start + column, column, _CELLS_PER_STEP)
        for column in span(whole, columns):
            center_some(start + column, column, 1)


def add_product(
    cpu: Cpu,
    left: Doubles,
    row_step: Int,
    term_step: Int,
    right: Doubles,
    product: Doubles,
    count: Int,
    terms: Int,
    width: Int,
    is_lower: Int,
) -> Value:
    """One column of the product to a lane. Returns whether any cell is not finite."""
    overflowed = Variable(constant(0, I64))
    height = 8 if cpu.wide else 2  # Each sum waits on its last addition, so several rows go at once.
    for column in span(0, width, _LANES):
        used = width - column
        for first in span(column * is_lower, count, height):
            rows = [minimum(first + row, count - 1) for row in range(height)]
            cells = [product + (row * width + column) for row in rows]
            sums = [Variable(each.load(_LANES, used)) for each in cells]
            for term in span(0, terms):
                factors = (right + (term * width + column)).load(_LANES, used)
                for row, total in zip(rows, sums, strict=True):
                    total.value += factors * left[row * row_step + term * term_step]
            for each, total in zip(cells, sums, strict=True):
                each.store(total.value, used)
                overflowed.value |= (~(abs(total.value) < math.inf)).mask()
    return overflowed.value
