"""Turning a panel of rows into 16 lanes of a tile.

A tile is (words + 4) × 64: each row's words, then room for four facts about it.
An error of infinity marks a *wild* row, out of float32's reach, which no filter rejects.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.lanes import (
    F32,
    F64,
    I8,
    I32,
    I64,
    Pointer,
    Value,
    Variable,
    constant,
    maximum,
    minimum,
    multiply_add,
    rounded,
    span,
    sqrt,
    when,
    where,
)
from vicinal.core.machine.routines import Doubles, Int, Real, Words
from vicinal.core.rows.panels import LANES
from vicinal.core.search.filters.byte_dot import TRIPLE, add_byte_products, largest_signed_byte

TILE_ROWS = 64
FACTS = 4
MOST_COLUMNS = 2**16  # Past this, a sum of byte products could overflow 32 bits.

_HIGH_BITS = 0x80808080

TINY = 2.0**-40
"""Added to every error, where typical coordinates are near 1. It covers all underflow."""
HUGE = 2.0**40
INFLATE = 1 + 2.0**-18
"""Covers a few float32 roundings of the number that it multiplies."""


def rounding(words: Value) -> Value:
    """Twice the relative error of a float32 sum of that many terms and the few steps around it."""
    return (words + 32).to(F32) * 2.0**-23


def _zeros() -> Variable:
    return Variable(constant(0, F64, LANES))


class Source:
    """A panel's rows as a filter sees them: from the center of their cell, in the frame's unit."""

    def __init__(
        self, panel: Pointer, columns: Value, center: Pointer, unit: Value, on_sphere: Value
    ) -> None:
        self._panel, self._center, self.columns, self.unit = panel, center, columns, unit
        self._shrink = Variable(constant(1, F64, LANES))
        self._is_tame = Variable(self._shrink.value > 0)
        with when(on_sphere > 0):
            squares = _zeros()
            for column in span(0, columns):
                squares.value = multiply_add(self.as_read(column), self.as_read(column), squares.value)
            self._is_tame.value = (squares.value > 2.0**-900) & (squares.value < 2.0**900)
            self._shrink.value = 1 / sqrt(squares.value)

    def as_read(self, column: Value) -> Value:
        return (self._panel + column * LANES).load(LANES)

    def coordinate(self, column: Value) -> Value:
        return (self.as_read(column) * self._shrink.value - self._center[column]) * self.unit

    def largest(self) -> Value:
        largest = _zeros()
        for column in span(0, self.columns):
            largest.value = maximum(abs(self.coordinate(column)), largest.value)
        return largest.value

    def is_tame(self, largest: Value) -> Value:
        return self._is_tame.value & (largest < HUGE)


@dataclass(frozen=True)
class Target:
    """Where the words go, and what is known of their use."""

    cpu: Cpu
    tile: Pointer
    is_query: Value
    grid_step: Value

    def read(self, word: Value) -> Value:
        return (self.tile + word * TILE_ROWS).load(LANES)

    def write(self, word: Value, lanes: Value) -> None:
        (self.tile + word * TILE_ROWS).store(lanes)

    def write_bytes(
        self, columns: Value, byte_of: Callable[[Value], Value], padding: Value | int = 0
    ) -> None:
        """Pack four columns to a word."""
        for first in span(0, columns, 4):
            word = Variable(constant(0, I32, LANES))
            for place in range(4):
                byte = Variable(constant(0, I32, LANES) + padding)
                with when(first + place < columns, likely=True):
                    byte.value = byte_of(first + place)
                word.value |= (byte.value & 0xFF) << 8 * place
            self.write(first >> 2, word.value)


def _error(is_tame: Value, error: Value) -> Value:
    return where(is_tame, error * INFLATE + TINY, math.inf).to(F32)


def _norm(squares: Value, words: Value) -> Value:
    """Shrunk, so that a squared distance built from it is never too large."""
    return squares.to(F32) * (1 - rounding(words))


def scaled_bytes(source: Source, target: Target, most: int = 127) -> list[Value]:
    """Signed bytes with a scale for each row. Facts: scale, squared norm, Euclidean error, correction.

    The scale is fitted by least squares, which leaves the error at right angles to the code.
    A stored row's bytes are raised by 128. Adding both corrections to a total leaves the codes' product.
    """
    largest = source.largest()
    is_tame = source.is_tame(largest)
    levels = where(target.is_query, constant(min(most, largest_signed_byte(target.cpu)), F64), most)
    per_unit, raised = levels / maximum(largest, TINY), where(target.is_query, constant(0, I32), 128)
    total, squares, products, exact_squares = _zeros(), _zeros(), _zeros(), _zeros()

    def byte_of(column: Value) -> Value:
        exact = where(is_tame, source.coordinate(column), 0)
        code = rounded(exact * per_unit)
        total.value += code
        for each, a, b in ((squares, code, code), (products, code, exact), (exact_squares, exact, exact)):
            each.value = multiply_add(a, b, each.value)
        return code.to(I32) + raised

    target.write_bytes(source.columns, byte_of, raised)
    scale = products.value / maximum(squares.value, 1)
    norm = squares.value * scale * scale
    # By Pythagoras. The two sums are good to 2⁻³⁵, and the added share covers that and the scale's narrowing.
    error = sqrt(exact_squares.value * (1 + 2.0**-32) - norm)
    return [
        scale.to(F32),
        _norm(norm, source.columns >> 2),
        _error(is_tame, error),
        where(target.is_query, total.value.to(I32) * -128, 0),
    ]


def paired_bytes(source: Source, target: Target) -> list[Value]:
    """`scaled_bytes` of 7 bits, for `add_paired_products`. The second word of a triple is not raised.

    Of (r + 128 + q')(r' + q), the row's correction takes away (r + 128) r'. The query's takes away
    (128 + q') q in place of 128 (q + q'), and so gains (128 − q) q'.
    """
    *facts, correction = scaled_bytes(source, target, most=63)
    gained, own = (Variable(constant(0, I32, LANES)) for _ in range(2))
    for word in span(0, ((source.columns + 3) >> 2) - (TRIPLE - 1), TRIPLE):
        first, second = target.read(word), target.read(word + 1)
        with when(~target.is_query):
            target.write(word + 1, second ^ _HIGH_BITS)
        own.value = add_byte_products(target.cpu, own.value, first, second ^ _HIGH_BITS)
        gained.value = add_byte_products(target.cpu, gained.value, 128 - first.view(I8), second)
    return [*facts, where(target.is_query, correction + gained.value, 0 - own.value)]


def grid_bytes(source: Source, target: Target) -> list[Value]:
    """Bytes on one grid for the whole cell. Facts: their sum, Manhattan error, Chebyshev error, the step."""
    largest = source.largest()
    is_tame, step = source.is_tame(largest), target.grid_step
    total, moved, moved_most = _zeros(), _zeros(), _zeros()

    def byte_of(column: Value) -> Value:
        exact = where(is_tame, source.coordinate(column), 0)
        code = rounded(minimum(maximum(exact * (1 / step), -128), 127))
        gap = abs(exact - code * step)
        total.value += code + 128
        moved.value += gap
        moved_most.value = maximum(gap, moved_most.value)
        return code.to(I32) + 128

    target.write_bytes(source.columns, byte_of)
    errors = [_error(is_tame, each.value + largest * 2.0**-32) for each in (moved, moved_most)]
    return [total.value.to(I32), *errors, step.to(F32).spread(LANES)]


def hashed_bytes(source: Source, target: Target) -> list[Value]:
    """A byte hashed from each value; small integers stand for themselves. It needs no facts."""

    def byte_of(column: Value) -> Value:
        value = source.as_read(column)
        bits, small = value.view(I64), minimum(maximum(value, -255), 255).to(I32)
        hashed = ((bits ^ bits >> 32) * 0x1E3779B97F4A7C15 >> 56).to(I32)
        return where(small.to(F64).equals(value), small, hashed)  # This also makes -0.0 the same as 0.0.

    target.write_bytes(source.columns, byte_of)
    return []


def centered_floats(source: Source, target: Target) -> list[Value]:
    """float32 coordinates. Facts: the largest, squared norm, and an error that leaves out their rounding."""
    largest, squares = _zeros(), _zeros()
    for column in span(0, source.columns):
        exact = minimum(maximum(source.coordinate(column), -HUGE), HUGE)
        largest.value = maximum(abs(exact), largest.value)
        squares.value = multiply_add(exact, exact, squares.value)
        target.write(column, exact.to(F32))
    error = _error(source.is_tame(largest.value), largest.value.like(0))
    return [largest.value.to(F32), _norm(squares.value, source.columns), error]


def plain_floats(source: Source, target: Target) -> list[Value]:
    """float32 values, not centered, each good to 24 bits unless the row is wild. Fact: the error."""
    is_tame = Variable(constant(1, F64, LANES) > 0)
    for column in span(0, source.columns):
        value = source.as_read(column)
        size = abs(value * source.unit)
        fits = (size > TINY * TINY) & (size < HUGE)
        is_tame.value &= fits | value.equals(0)
        target.write(column, where(fits, value * source.unit, 0).to(F32))
    return [_error(is_tame.value, constant(0, F64, LANES))]


@dataclass(frozen=True)
class Encoding:
    """Bytes are made once and kept. Floats would double the memory, so each scan makes them anew."""

    write: Callable[[Source, Target], list[Value]]
    is_bytes: bool

    @property
    def name(self) -> str:
        return self.write.__name__

    def words(self, columns: int) -> int:
        return -(-columns // 4) if self.is_bytes else columns


SCALED_BYTES, PAIRED_BYTES, GRID_BYTES, HASHED_BYTES = (
    Encoding(each, True) for each in (scaled_bytes, paired_bytes, grid_bytes, hashed_bytes)
)
CENTERED_FLOATS, PLAIN_FLOATS = (Encoding(each, False) for each in (centered_floats, plain_floats))


def encode(
    cpu: Cpu,
    encoding: Encoding,
    panel: Doubles,
    columns: Int,
    center: Doubles,
    unit: Real,
    grid_step: Real,
    on_sphere: Int,
    is_query: Int,
    tile: Words,
    words: Int,
) -> None:
    target = Target(cpu, tile, is_query > 0, grid_step)
    facts = encoding.write(Source(panel, columns, center, unit, on_sphere), target)
    for place, fact in enumerate(facts):
        target.write(words + place, fact)
