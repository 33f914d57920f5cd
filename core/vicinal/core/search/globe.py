"""Searching under haversine by the chord between points in space, which a tree can do.

Different chords can round to the same kilometers, and then stored order must decide. So the chord only
nominates a few rows more than are needed. Where a tie may reach past those, every row is measured.
"""

import math
from collections.abc import Callable

import numpy as np

from vicinal.core.machine.threads import spans
from vicinal.core.metrics.haversine import EARTH_RADIUS_KM, in_space, kilometers
from vicinal.core.search.found import Found, nothing_found
from vicinal.values.table import Array

Search = Callable[[Array, int, float], Found]
"""From queries, k and a radius."""

_SPARE_ROWS = 16
_NOMINEES_AT_ONCE = 2**15
_MARGIN = 1 + 2.0**-30  # Far more than the rounding of a sine or an arcsine.


def search_globe(by_chord: Search, measuring_all: Search, queries: Array, k: int, radius: float) -> Found:
    half_angle, wider = min(radius / (2 * EARTH_RADIUS_KM), math.pi / 2), k + _SPARE_ROWS
    longest = 2 * math.sin(half_angle) * _MARGIN + 2.0**-1000
    found = nothing_found(len(queries), k)
    for some in spans(len(queries), _NOMINEES_AT_ONCE // wider):
        nominees = by_chord(in_space(queries[some]), wider, longest).trimmed()
        filled = nominees.filled()
        distances = np.where(filled, kilometers(np.where(filled, nominees.distances, 0)), math.inf)
        order = np.lexsort((nominees.positions, distances))[:, :k]
        found.counts[some] = np.count_nonzero(filled & (distances <= radius), axis=1).clip(max=k)
        for kept, every in ((found.distances, distances), (found.positions, nominees.positions)):
            kept[some, : order.shape[1]] = np.take_along_axis(every, order, axis=1)
        if distances.shape[1] == wider:
            is_unsure = filled[:, -1] & (distances[:, -1] <= found.distances[some, -1] * _MARGIN)
            if len(unsure := some.start + np.flatnonzero(is_unsure)):
                found.put(unsure, measuring_all(queries[unsure], k, radius))
    return found
