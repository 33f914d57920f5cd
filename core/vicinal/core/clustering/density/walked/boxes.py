"""Floors under the distances to the rows in a box.

They are those of `search.tree.walking`: the definition's distance to the box's nearest point. Under cosine,
boxes hold the rows at length 1, and the floor comes from the chord.
"""

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.lanes import F64, I64, Value, Variable, least, lowest_lane, maximum, minimum, when
from vicinal.core.machine.routines import Doubles, Int, Longs, Real
from vicinal.core.metrics.definitions import DEFINITIONS, Pairs
from vicinal.core.rows.panels import LANES
from vicinal.core.search.tree.walking import can_walk, past
from vicinal.values.metric import Metric
from vicinal.values.table import Array


def has_boxes(metric: Metric) -> bool:
    return metric.function is None and (can_walk(metric) or metric.name == "cosine")


def places_of(rows: Array, metric: Metric) -> Array:
    """Where the boxes hold the rows. A row of zeros stays, so its floors are at most half its distances."""
    if metric.name != "cosine":
        return rows
    places = np.ldexp(rows, -np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1])
    places /= np.linalg.norm(places, axis=1, keepdims=True).clip(0.5)
    return np.asarray(places)


def _floor(metric: Metric, pairs: Pairs) -> Value:
    """Cosine is half the squared chord, at most 2. In units of (columns + 4) × 2⁻⁵², the definition is off
    by under 1, the places move a chord by under 1 and so half its square by under 3, and this sum is off
    by under 2. The margin is 16.
    """
    if metric.name != "cosine":
        return DEFINITIONS[metric.name](pairs)
    margin = (pairs.columns.to(F64) + 4) * 2.0**-48
    return maximum(pairs.sum(lambda a, b: (a - b) * (a - b)) * 0.5 - margin, 0)


def measure_gaps(
    cpu: Cpu, metric: Metric, box: Doubles, columns: Int, boxes: Doubles, p: Real, gaps: Doubles
) -> None:
    """The distance between the nearest points of one box and of each of 16."""

    def feature(column: Value) -> tuple[Value, Value]:
        low, high = ((boxes + (side * columns + column) * LANES).load(LANES) for side in (0, 1))
        ours = _clamped(low, box[column], box[columns + column])
        return ours, _clamped(ours, low, high)

    gaps.store(_floor(metric, Pairs(feature, columns, LANES, p)))


def lanes_near(
    cpu: Cpu,
    metric: Metric,
    panel: Doubles,
    columns: Int,
    box: Doubles,
    p: Real,
    limits: Doubles,
    groups: Longs,
    group: Int,
) -> Value:
    def feature(column: Value) -> tuple[Value, Value]:
        ours = (panel + column * LANES).load(LANES)
        return ours, _clamped(ours, box[column * LANES], box[(columns + column) * LANES])

    limit = limits.load(LANES)
    near = Variable((groups.load(LANES).differs(group) & (limit >= 0)).mask())
    with when(near.value.differs(0)):
        is_within: Value = _floor(metric, Pairs(feature, columns, LANES, p)) <= past(limit)
        near.value &= is_within.mask()
    return near.value


def farthest_limit(cpu: Cpu, limits: Doubles) -> Value:
    """Its lane. As bits, floats that are not negative sort as they do, and after those that are."""
    reversed_order = limits.of(I64).load(LANES) ^ -1
    return lowest_lane(reversed_order.equals(least(reversed_order)).mask())


def _clamped(value: Value, low: Value, high: Value) -> Value:
    return minimum(maximum(value, low), high)
