"""Each metric's filters: what is added up over the words, and what the total proves.

Most rest on one argument. Encoding moves a row by its `error` and a query by its own, so by the
triangle inequality their distance is within the two errors of that between their codes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.lanes import F32, I8, I32, Value, maximum, minimum, multiply_add, sqrt, where
from vicinal.core.search.filters import encodings
from vicinal.core.search.filters.byte_dot import add_byte_products, add_paired_products
from vicinal.core.search.filters.encodings import INFLATE, Encoding, rounding
from vicinal.core.search.filters.power import EXP_ERROR, LARGEST_EXPONENT, LOG_ERROR, rough_power

_ONE_IN_EACH_BYTE = 0x01010101


class Setting(NamedTuple):
    cpu: Cpu
    words: Value
    p: Value


class Tally(NamedTuple):
    """One query's total against 16 rows, the facts of both, and the distance past which none is of use."""

    total: Value
    row: list[Value]
    query: list[Value]
    reach: Value


class Verdict(NamedTuple):
    """The lanes that may be within reach, and a way to get the lower and upper bounds if any is."""

    near: Value
    bounds: Callable[[], tuple[Value, Value]]


@dataclass(frozen=True)
class Filter:
    """`cost` is roughly the nanoseconds for one feature of one pair."""

    name: str
    encoding: Encoding
    step: Callable[[Setting, Value, Value, Value], Value]
    judge: Callable[[Setting, Tally], Verdict]
    cost: float
    height: int = 4
    """How many queries' totals fit in 32 registers beside what a step needs."""
    triple_step: Callable[[Cpu, Value, list[Value], list[Value]], Value] | None = None
    """Takes three words at once, and leaves `step` the one or two at the end."""


def _within(estimate: Value, share: Value, error: Value, reach: Value) -> Verdict:
    """The distance is within `share` of the estimate, and `error` more."""
    lower = estimate * (1 - share) - error
    return Verdict(lower <= reach, lambda: (lower, estimate * (1 + share) + error))


def _from_product(
    setting: Setting, tally: Tally, product: Value, times: Value | float, skew: Callable[[], Value]
) -> Verdict:
    """|a − b|² = |a|² + |b|² − 2 a·b, where a and b are the codes.

    Since 2|a·b| ≤ |a|² + |b|², all rounding is under half of `rounding` × (|a|² + |b|²). The norms were
    shrunk by that share, so `least` is never too large, and is short by under twice the share.

    `skew` bounds how far the errors e and f move the square: by 2(a − b)·(e − f), beside |e − f|² ≥ 0.
    """
    norms, error = tally.row[1] + tally.query[1], tally.row[2] + tally.query[2]
    least = multiply_add(product, times * -2, norms)
    limit = tally.row[2] + (tally.reach + tally.query[2])

    def bounds() -> tuple[Value, Value]:
        most, moved = maximum(multiply_add(norms, 3 * rounding(setting.words), least), 0), skew()
        lower = maximum(sqrt(least - moved) * (1 / INFLATE), 0)
        lower = maximum(sqrt(least) * (1 / INFLATE) - error, lower)
        return lower, minimum(sqrt(most + moved + error * error), sqrt(most) + error) * INFLATE

    return Verdict(least <= limit * limit, bounds)


def _judge_byte_product(setting: Setting, tally: Tally) -> Verdict:
    def skew() -> Value:
        """a·e = b·f = 0 leaves 2(|a||f| + |b||e|), which beats the triangle inequality in many columns."""
        row, query = (sqrt(facts[1]) for facts in (tally.row, tally.query))
        return multiply_add(row, tally.query[2], query * tally.row[2]) * (2 + 4 * rounding(setting.words))

    product = (tally.total + tally.row[3].view(I32) + tally.query[3].view(I32)).to(F32) * tally.row[0]
    return _from_product(setting, tally, product, tally.query[0], skew)


def _judge_float_product(setting: Setting, tally: Tally) -> Verdict:
    """Narrowing moves the square by under 2⁻²² (|a|² + |b|²), which `rounding` has room for."""
    return _from_product(setting, tally, tally.total, 1, lambda: tally.total.like(math.inf))


def _add_smaller_bytes(setting: Setting, total: Value, row: Value, query: Value) -> Value:
    smaller = minimum(row.view(I8), query.view(I8))
    return add_byte_products(setting.cpu, total, smaller, total.like(_ONE_IN_EACH_BYTE))


def _judge_byte_sum(setting: Setting, tally: Tally) -> Verdict:
    """|a − b| = a + b − 2 min(a, b), exactly, in steps of the grid."""
    steps = tally.row[0].view(I32) + tally.query[0].view(I32) - tally.total * 2
    error = tally.row[1] + tally.query[1]
    return _within(steps.to(F32) * tally.query[3], rounding(setting.words), error, tally.reach)


def _keep_largest_byte_gap(_: Setting, total: Value, row: Value, query: Value) -> Value:
    a, b = row.view(I8), query.view(I8)
    return maximum(total.view(I8), maximum(a, b) - minimum(a, b)).view(I32)


def _judge_byte_gap(setting: Setting, tally: Tally) -> Verdict:
    largest = tally.total
    for shift in (16, 8):
        largest = maximum(largest.view(I8), (largest >> shift).view(I8)).view(I32)
    error = tally.row[2] + tally.query[2]
    return _within((largest & 0xFF).to(F32) * tally.query[3], rounding(setting.words), error, tally.reach)


def _count_different_bytes(setting: Setting, total: Value, row: Value, query: Value) -> Value:
    differs = minimum((row ^ query).view(I8), 1)
    return add_byte_products(setting.cpu, total, differs, total.like(_ONE_IN_EACH_BYTE))


def _judge_hashes(_: Setting, tally: Tally) -> Verdict:
    """Different hashes prove different values. Equal ones prove nothing."""
    lower = tally.total.to(F32)
    return Verdict(lower <= tally.reach, lambda: (lower, lower.like(math.inf)))


def _narrowing(facts: list[Value], columns: Value | float) -> Value:
    """float32 moves each coordinate by under 2⁻²³ of the largest."""
    return multiply_add(facts[0], columns * 2.0**-23, facts[2])


def _judge_float_sum(setting: Setting, tally: Tally) -> Verdict:
    columns = setting.words.to(F32)
    error = _narrowing(tally.row, columns) + _narrowing(tally.query, columns)
    return _within(tally.total, rounding(setting.words), error, tally.reach)


def _judge_float_gap(setting: Setting, tally: Tally) -> Verdict:
    error = _narrowing(tally.row, 1) + _narrowing(tally.query, 1)
    return _within(tally.total, rounding(setting.words), error, tally.reach)


def _add_ratio(_: Setting, total: Value, row: Value, query: Value) -> Value:
    """Adding 2⁻¹²⁰ settles 0/0, and is lost in the rounding of any other sum: those are above 2⁻⁸⁰."""
    return total + abs(row - query) / (abs(row) + (abs(query) + 2.0**-120))


def _judge_ratios(setting: Setting, tally: Tally) -> Verdict:
    """Narrowing moves |a − b| and |a| + |b| by 2⁻²⁴ of the latter, so a ratio moves by under 2⁻²²."""
    error = tally.row[0] + (tally.query[0] + setting.words.to(F32) * 2.0**-22)
    return _within(tally.total, rounding(setting.words), error, tally.reach)


def _judge_powers(setting: Setting, tally: Tally) -> Verdict:
    """The filter space is the distance for p > 1, and the sum of powers, itself a metric, for p < 1.

    In both, the errors of the two logarithms and the two exponentials count at most once each, and a third
    share is to spare. Powers that were held up at 2⁻¹⁰⁰ fit in that unless the total is below 2⁻⁶⁸, which
    voids the lower bound. Any that was held down voids the upper one.
    """
    columns, estimate = setting.words.to(F32), rough_power(tally.total, 1 / maximum(setting.p, 1))
    share = rounding(setting.words) + 3 * (LOG_ERROR + EXP_ERROR)
    moved = _narrowing(tally.row, 1) + _narrowing(tally.query, 1)
    error = where(moved < math.inf, rough_power(moved, minimum(setting.p, 1)) * columns * 2, math.inf)
    lower = where(tally.total > 2.0 ** (32 - LARGEST_EXPONENT), estimate * (1 - share) - error, 0)
    is_whole = tally.total < 2.0 ** (LARGEST_EXPONENT - 1)
    return Verdict(
        lower <= tally.reach, lambda: (lower, where(is_whole, estimate * (1 + share) + error, math.inf))
    )


BYTE_PRODUCT = Filter(
    "byte_product",
    encodings.SCALED_BYTES,
    lambda setting, total, row, query: add_byte_products(setting.cpu, total, row, query),
    _judge_byte_product,
    cost=0.003,
    height=6,
)
PAIRED_PRODUCT = replace(
    BYTE_PRODUCT,
    name="paired_product",
    encoding=encodings.PAIRED_BYTES,
    height=4,
    triple_step=add_paired_products,
)
FLOAT_PRODUCT = Filter(
    "float_product",
    encodings.CENTERED_FLOATS,
    lambda _, total, row, query: multiply_add(row, query, total),
    _judge_float_product,
    cost=0.01,
    height=6,
)
BYTE_SUM = Filter("byte_sum", encodings.GRID_BYTES, _add_smaller_bytes, _judge_byte_sum, cost=0.004)
FLOAT_SUM = Filter(
    "float_sum",
    encodings.CENTERED_FLOATS,
    lambda _, total, row, query: total + abs(row - query),
    _judge_float_sum,
    cost=0.02,
)
BYTE_GAP = Filter("byte_gap", encodings.GRID_BYTES, _keep_largest_byte_gap, _judge_byte_gap, cost=0.005)
FLOAT_GAP = Filter(
    "float_gap",
    encodings.CENTERED_FLOATS,
    lambda _, total, row, query: maximum(abs(row - query), total),
    _judge_float_gap,
    cost=0.02,
)
HASHES = Filter("hashes", encodings.HASHED_BYTES, _count_different_bytes, _judge_hashes, cost=0.004)
RATIOS = Filter("ratios", encodings.PLAIN_FLOATS, _add_ratio, _judge_ratios, cost=0.05)
POWERS = Filter(
    "powers",
    encodings.CENTERED_FLOATS,
    lambda setting, total, row, query: total + rough_power(abs(row - query), setting.p),
    _judge_powers,
    cost=0.12,
    height=1,
)
