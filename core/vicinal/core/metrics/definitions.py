"""The one definition of each distance, for a vector of pairs at a time.

All arithmetic is float64, features are taken left to right, and nothing is fused or reordered.
A distance too large for float64 comes out as infinity, which the caller refuses.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from vicinal.core.machine.lanes import (
    F64,
    I64,
    Value,
    Variable,
    constant,
    maximum,
    minimum,
    span,
    sqrt,
    when,
    where,
)
from vicinal.core.rows.panels import LANES

Term = Callable[[Value, Value], Value]

_LEAST_PLAIN_SUM = 2.0**-900


@dataclass(frozen=True)
class Pairs:
    """Pairs of a query and a row, one pair to a lane: each query in turn with the same 16 rows."""

    feature: Callable[[Value], tuple[Value, Value]]
    columns: Value
    width: int
    p: Value
    known_squares: Value | None = None
    """What `query_squares` gave for the same queries beside other rows."""

    def fold(self, combine: Term, *terms: Term) -> list[Value]:
        totals = [Variable(constant(0, F64, self.width)) for _ in terms]
        for column in span(0, self.columns):
            a, b = self.feature(column)
            for total, term in zip(totals, terms, strict=True):
                total.value = combine(total.value, term(a, b))
        return [total.value for total in totals]

    def sum(self, term: Term) -> Value:
        return self.fold(Value.__add__, term)[0]

    def query_squares(self) -> Value:
        """Each query's sum of squares, taken from one lane so that it is not computed in every lane."""
        if self.known_squares is not None:
            return self.known_squares
        return self.sum(lambda a, _: _square(a)).pick(lane - lane % LANES for lane in range(self.width))


def euclidean(pairs: Pairs) -> Value:
    def rescaled(largest: Value) -> Value:
        unit = _power_of_two(largest)
        return sqrt(pairs.sum(lambda a, b: _square((a - b) / unit))) * unit

    total = pairs.sum(lambda a, b: _square(a - b))
    return _replace(sqrt(total), _is_extreme(total), lambda: _by_largest_gap(pairs, rescaled))


def manhattan(pairs: Pairs) -> Value:
    return pairs.sum(lambda a, b: abs(a - b))


def chebyshev(pairs: Pairs) -> Value:
    return pairs.fold(maximum, lambda a, b: abs(a - b))[0]


def cosine(pairs: Pairs) -> Value:
    def plain(pairs: Pairs) -> tuple[Value, Value, Value]:
        products, row_squares = (Variable(constant(0, F64, width)) for width in (pairs.width, LANES))
        for column in span(0, pairs.columns):
            a, b = pairs.feature(column)
            products.value += a * b
            row_squares.value += _square(b.pick(range(LANES)))
        ab, aa = products.value, pairs.query_squares()
        bb = row_squares.value.pick(lane % LANES for lane in range(pairs.width))
        return where(ab.equals(0), 1, minimum(maximum(1 - ab / sqrt(aa * bb), 0), 2)), aa, bb

    def rescaled() -> Value:
        unit_a, unit_b = map(_power_of_two, pairs.fold(maximum, lambda a, _: abs(a), lambda _, b: abs(b)))

        def feature(column: Value) -> tuple[Value, Value]:
            a, b = pairs.feature(column)
            return a * (1 / unit_a), b * (1 / unit_b)

        return plain(replace(pairs, feature=feature, known_squares=None))[0]

    distance, aa, bb = plain(pairs)
    return _replace(distance, _is_extreme(aa) | _is_extreme(bb) | _is_extreme(aa * bb), rescaled)


def hamming(pairs: Pairs) -> Value:
    return pairs.sum(lambda a, b: a.differs(b).to(F64)) / pairs.columns.to(F64)


def canberra(pairs: Pairs) -> Value:
    def term(a: Value, b: Value) -> Value:
        overflows = (abs(a) + abs(b)).equals(math.inf)
        a, b = where(overflows, a * 0.5, a), where(overflows, b * 0.5, b)
        return maximum(abs(a - b) / (abs(a) + abs(b)), 0)  # This turns 0/0, which is NaN, into 0.

    return pairs.sum(term)


def minkowski(pairs: Pairs) -> Value:
    def rescaled(largest: Value) -> Value:
        return pairs.sum(lambda a, b: (abs(a - b) / largest) ** pairs.p) ** (1 / pairs.p) * largest

    total = pairs.sum(lambda a, b: abs(a - b) ** pairs.p)
    return _replace(total ** (1 / pairs.p), _is_extreme(total), lambda: _by_largest_gap(pairs, rescaled))


DEFINITIONS: dict[str, Callable[[Pairs], Value]] = {
    definition.__name__: definition
    for definition in (euclidean, manhattan, chebyshev, cosine, hamming, canberra, minkowski)
}


def _square(value: Value) -> Value:
    return value * value


def _is_extreme(total: Value) -> Value:
    return ~((total >= _LEAST_PLAIN_SUM) & (total < math.inf))


def _power_of_two(size: Value) -> Value:
    """The largest one at or below `size`, and at least the smallest normal float."""
    return maximum((size.view(I64) & 0x7FF << 52).view(F64), 2.0**-1022)


def _by_largest_gap(pairs: Pairs, rescaled: Callable[[Value], Value]) -> Value:
    """A largest gap of zero or infinity is the distance itself."""
    largest = chebyshev(pairs)
    return _replace(largest, (largest > 0) & (largest < math.inf), lambda: rescaled(largest))


def _replace(usual: Value, lanes: Value, other: Callable[[], Value]) -> Value:
    """`where(lanes, other(), usual)`, at no cost when no lane needs it."""
    result = Variable(usual)
    with when(lanes.any(), likely=False):
        result.value = where(lanes, other(), usual)
    return result.value
