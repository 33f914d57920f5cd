"""Rows rounded to a lattice of 16-bit integers: a filter for distances to centers, which keep moving.

A row is moved to the `origin`, scaled, drawn into a ball and rounded. Drawing in brings no two rows
farther apart, and rounding moves each by at most √columns / 2. So, in lattice steps:

    distance ≥ distance of the codes − √columns, always;
    distance ≤ distance of the codes + √columns, if neither row was drawn in.

Codes are at most 32,767 long, so their dot products are exact in 32 bits. A panel's codes are a word
for each pair of features, then the squared length, then whether the row was drawn in.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vicinal.core.clustering.points import Points
from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, kernel
from vicinal.core.machine.lanes import (
    F64,
    I16,
    I32,
    Pointer,
    Value,
    Variable,
    constant,
    intrinsic,
    joined,
    maximum,
    minimum,
    rounded,
    span,
    sqrt,
)
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.routines import Doubles, Int, Real, Words, routine
from vicinal.core.machine.threads import in_parallel, spans
from vicinal.core.metrics.pairwise import distances_between
from vicinal.core.rows.panels import LANES, Rows, new_panels, padded, read_run
from vicinal.core.rows.scaling import as_measured
from vicinal.core.search.cells import sample_of
from vicinal.values.table import Array

TILE = 4 * LANES
"""Codes are read this many rows at a time."""

_LONGEST_CODE = 32767
_FAR = 2.0**40  # Coordinates are held to this first, so that their squares are finite.
_SAMPLES = 1024
_CELLS_PER_TASK = 2**20


class Lattice(NamedTuple):
    """`scale` is the steps in a unit of distance. `error` is √columns, and a step for float rounding."""

    origin: Array
    scale: float
    error: float
    pairs: int


def fit_lattice(points: Points) -> Lattice:
    """A ball about the median that holds nearly every row. Any other gives the same answers."""
    sample = as_measured(sample_of(points.values, _SAMPLES), points.scaling)
    median = np.sort(sample, axis=0)[[len(sample) // 2]]
    lengths = distances_between(points.ruler, median, sample, points.paths.cpu, points.job)
    radius = min(max(1.1 * float(np.sort(lengths[0])[len(sample) * 997 // 1000]), 2.0**-900), 2.0**1023)
    origin = np.pad(median[0], (0, padded(points.columns) - points.columns))
    return Lattice(origin, _LONGEST_CODE / radius, math.sqrt(points.columns) + 1, (points.columns + 1) // 2)


def encode_points(lattice: Lattice, points: Points) -> Array:
    """The codes of each panel, in whole tiles."""
    codes = aligned((-(-points.count // TILE) * TILE // LANES, lattice.pairs + 2, LANES), np.int32)
    codes[-TILE // LANES :] = 0
    address, rows = routine(_encode_panel, points.paths.cpu), points.rows

    def encode_some(some: slice) -> None:
        _encode_rows(address, lattice, rows, some.start, some.stop, new_panels(1, points.columns), codes)

    size = (_CELLS_PER_TASK // points.columns // LANES + 1) * LANES
    in_parallel(encode_some, spans(points.count, size), points.job)
    return codes


@kernel
def _encode_rows(
    address: int, lattice: Lattice, rows: Rows, start: int, stop: int, panels: Array, codes: Array
) -> None:
    for first in range(start, stop, LANES):
        read_run(rows, first, min(first + LANES, stop), panels)
        call(address, (panels, lattice.origin, lattice.scale, lattice.pairs, codes[first // LANES]))


def _encode_panel(cpu: Cpu, panel: Doubles, origin: Doubles, scale: Real, pairs: Int, codes: Words) -> None:
    encode(lambda at: (panel + at * LANES).load(LANES) * 0.5 - origin[at] * 0.5, scale, pairs, codes)


def encode(half_gap: Callable[[Value], Value], scale: Value, pairs: Value, codes: Pointer) -> None:
    """Write a panel's codes, given half of each feature's gap from the origin, which cannot overflow."""

    def coordinate(column: Value) -> Value:
        return minimum(maximum(half_gap(column) * (scale * 2), -_FAR), _FAR)

    length, squares = Variable(constant(0, F64, LANES)), Variable(constant(0, I32, LANES))
    for column in span(0, pairs * 2):
        each = coordinate(column)
        length.value += each * each
    shrink = minimum((_LONGEST_CODE - sqrt(pairs.to(F64))) / sqrt(length.value), 1)
    for pair in span(0, pairs):
        low, high = (rounded(coordinate(pair * 2 + part) * shrink).to(I32) for part in range(2))
        squares.value += low * low + high * high
        (codes + pair * LANES).store(low & 0xFFFF | high << 16)
    (codes + pairs * LANES).store(squares.value)
    (codes + (pairs + 1) * LANES).store((shrink < 1).to(I32))


def codes_of(codes: Pointer, pairs: Value, row: Value) -> Callable[[Any], Pointer]:
    """Where each of a row's words is. The rest of its panel follows it."""
    first = codes + ((row & -LANES) * (pairs + 2) + (row & LANES - 1))
    return lambda word: first + word * LANES


def add_products(cpu: Cpu, total: Value, a: Value, b: Value) -> Value:
    """Add to each 32-bit lane the products of its two pairs of codes."""
    if cpu.byte_dot is None:
        products = a.view(I16).to(I32) * b.view(I16).to(I32)
        return total + products.pick(range(0, 2 * LANES, 2)) + products.pick(range(1, 2 * LANES, 2))
    if total.width == LANES and not cpu.wide:
        halves = zip(total.parts(2), a.parts(2), b.parts(2), strict=True)
        return joined([add_products(cpu, *half) for half in halves])
    factors = a.view(I16).node, b.view(I16).node
    if cpu.byte_dot == "pmaddubsw":
        return total + intrinsic("x86.avx2.pmadd.wd", total.node.type, *factors)
    return intrinsic(f"x86.avx512.vpdpwssd.{32 * total.width}", total.node.type, total.node, *factors)
