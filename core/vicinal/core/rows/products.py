"""Centering and multiplying rows, without BLAS: every sum runs in order, with nothing fused.

A few rows at a time are centered into *strips* of 16 columns, which a product reads from end to end.
"""

import math
from typing import Any

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, kernel
from vicinal.core.machine.lanes import F64, I64, Value, Variable, constant, minimum, span, when
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.routines import Doubles, Int, routine
from vicinal.core.machine.threads import spans
from vicinal.core.rows.panels import cell_kind, octets_of
from vicinal.core.rows.scaling import standardized
from vicinal.values.job import Job
from vicinal.values.table import Array

_WIDTH = 16
_STRIP_ROWS = 128
_STRIP = (_STRIP_ROWS + 1) * _WIDTH  # The spare row keeps strips out of each other's cache sets.
_PRODUCTS_AT_ONCE = 2**28


def centerer_for(dtype: np.dtype[Any], cpu: Cpu) -> int:
    return routine(_center, cpu, dtype)


def scatter_about(origin: Array, values: Array, scaling: Array, cpu: Cpu, job: Job) -> tuple[Array, Array]:
    """The sums of the centered columns, and of their products on and below the diagonal."""
    strips, columns = _new_strips(values), values.shape[1]
    sums, products = np.zeros(columns), aligned((len(strips) * _WIDTH,) * 2, np.float64)
    products.fill(0)
    addresses = centerer_for(values.dtype, cpu), routine(_add_products, cpu)
    for some in spans(len(values), max(_PRODUCTS_AT_ONCE // products.size, _STRIP_ROWS)):
        job.check()
        _scatter(*addresses, octets_of(values[some]), scaling, origin, strips, sums, products)
    return sums, products[:columns, :columns]


def project_into(
    projected: Array, values: Array, scaling: Array, origin: Array, weights: Array, cpu: Cpu
) -> bool:
    """Store the centered rows × weights. Returns whether all of it is finite."""
    addresses = centerer_for(values.dtype, cpu), routine(_multiply, cpu)
    rows = octets_of(values), scaling, origin, _new_strips(values), np.zeros(len(origin))
    return not _project(*addresses, *rows, weights, projected)


def _new_strips(values: Array) -> Array:
    return aligned((-(-values.shape[1] // _WIDTH), _STRIP), np.float64)


@kernel
def _scatter(
    center: int, add: int, octets: Array, scaling: Array, origin: Array, strips: Array, sums: Array,
    products: Array,
) -> None:  # fmt: skip
    for first in range(0, len(octets), _STRIP_ROWS):
        count = min(_STRIP_ROWS, len(octets) - first)
        call(center, (octets[first], count, len(origin), scaling, len(scaling), origin, strips, sums))
        call(add, (strips, count, len(origin), products, len(products)))


@kernel
def _project(
    center: int, multiply: int, octets: Array, scaling: Array, origin: Array, strips: Array, sums: Array,
    weights: Array, projected: Array,
) -> int:  # fmt: skip
    overflowed = 0
    for first in range(0, len(octets), _STRIP_ROWS):
        count = min(_STRIP_ROWS, len(octets) - first)
        call(center, (octets[first], count, len(origin), scaling, len(scaling), origin, strips, sums))
        overflowed |= call(
            multiply, (strips, count, len(origin), weights, weights.shape[1], projected[first])
        )
    return overflowed


def _center(
    cpu: Cpu, dtype: np.dtype[Any], table: Doubles, count: Int, columns: Int, scaling: Doubles,
    is_scaled: Int, origin: Doubles, strips: Doubles, sums: Doubles,
) -> None:  # fmt: skip
    """Fill the strips, and add their columns to `sums`. Lanes past the last column mean nothing."""
    cells = table.of(cell_kind(dtype))

    def center(row: Value, column: Value, used: Value | None) -> None:
        (cells + ((row + 8) * columns + column)).prefetch(1)
        sent = (cells + (row * columns + column)).load(_WIDTH, used)
        measured = Variable(sent.to(F64, unsigned=dtype.kind in "ub"))
        with when(is_scaled > 0):
            terms = ((scaling + (columns * term + column)).load(_WIDTH, used) for term in range(3))
            measured.value = standardized(measured.value, *terms)
        gaps = measured.value - (origin + column).load(_WIDTH, used)
        (strips + (column // _WIDTH * _STRIP + row * _WIDTH)).store(gaps)
        (sums + column).store((sums + column).load(_WIDTH, used) + gaps, used)

    whole = columns & -_WIDTH
    for row in span(0, count):
        for column in span(0, whole, _WIDTH):
            center(row, column, None)
        with when(whole < columns):
            center(row, whole, columns - whole)


def _height(cpu: Cpu) -> int:
    """Each sum waits on its last addition, so this many rows of a product go at once."""
    return 8 if cpu.wide else 2


def _add_products(cpu: Cpu, strips: Doubles, count: Int, columns: Int, products: Doubles, side: Int) -> None:
    for column in span(0, columns, _WIDTH):
        right = strips + column // _WIDTH * _STRIP
        for first in span(column, columns, _height(cpu)):
            left = strips + (first // _WIDTH * _STRIP + (first & _WIDTH - 1))
            cells = [products + ((first + row) * side + column) for row in range(_height(cpu))]
            sums = [Variable(each.load(_WIDTH)) for each in cells]
            for each in cells:
                for lane in range(0, _WIDTH, 8):
                    (each + (side * _height(cpu) + lane)).prefetch(1)
            for term in span(0, count * _WIDTH, _WIDTH):
                factors = (right + term).load(_WIDTH)
                for row, total in enumerate(sums):
                    total.value += factors * left[term + row]
            for each, total in zip(cells, sums, strict=True):
                each.store(total.value)


def _multiply(
    cpu: Cpu, strips: Doubles, count: Int, columns: Int, weights: Doubles, width: Int, product: Doubles
) -> Value:
    """Returns whether any cell is not finite."""
    overflowed = Variable(constant(0, I64))
    for column in span(0, width, _WIDTH):
        used = width - column
        for first in span(0, count, _height(cpu)):
            sums = [Variable(constant(0, F64, _WIDTH)) for _ in range(_height(cpu))]
            for start in span(0, columns, _WIDTH):
                left = strips + (start // _WIDTH * _STRIP + first * _WIDTH)
                for term in span(0, minimum(columns - start, _WIDTH)):
                    factors = (weights + ((start + term) * width + column)).load(_WIDTH, used)
                    for row, total in enumerate(sums):
                        total.value += factors * left[term + row * _WIDTH]
            for row, total in enumerate(sums):
                with when(first + row < count):
                    (product + ((first + row) * width + column)).store(total.value, used)
                    overflowed.value |= (~(abs(total.value) < math.inf)).mask()
    return overflowed.value
