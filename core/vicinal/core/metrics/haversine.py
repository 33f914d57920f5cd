"""Distance over the Earth's surface, which is used as a metric of one's own.

It is computed from the chord through the sphere, and rises with it. So whatever depends only on the order
of distances can be found among the points in space, under the Euclidean metric.
"""

import bisect

import numpy as np

from vicinal.values.table import Array

EARTH_RADIUS_KM = 6371.0088

_LEAST_DEGREES = 1e-80  # Nearer 0, haversine's squares can underflow where the Euclidean metric's do not.
_PAST_EVERY_CHORD = np.float64(3)


def haversine(queries: Array, rows: Array) -> Array:
    """Kilometers along the great circle, between rows of latitude and longitude in degrees."""
    x, y, z = map(np.subtract.outer, in_space(queries).T, in_space(rows).T)
    return kilometers(np.sqrt(x * x + y * y + z * z))


def are_places(rows: Array) -> bool:
    return rows.shape[1] == 2 and bool((np.abs(rows[:, 0]) <= 90).all())


def go_by_chords(degrees: Array) -> bool:
    """Whether these are places between which the Euclidean metric gives haversine's chords, bit for bit."""
    return are_places(degrees) and not ((degrees != 0) & (abs(degrees) < _LEAST_DEGREES)).any()


def in_space(degrees: Array) -> Array:
    if not are_places(degrees):
        raise ValueError("it takes two columns, in degrees: latitude (from -90 to 90), then longitude")
    return on_unit_sphere(np.radians(degrees, dtype=np.float64))


def on_unit_sphere(radians: Array) -> Array:
    latitudes, longitudes = radians.T
    ring = np.cos(latitudes)
    return np.column_stack([ring * np.cos(longitudes), ring * np.sin(longitudes), np.sin(latitudes)])


def angles(chords: Array) -> Array:
    return np.asarray(2 * np.arcsin(np.minimum(chords / 2, 1)))


def kilometers(chords: Array) -> Array:
    return EARTH_RADIUS_KM * angles(chords)


def longest_chord(most_kilometers: float) -> float:
    """Found to the last bit, so that a radius keeps its boundary. Positive floats sort as their bits do."""
    beyond = bisect.bisect_right(
        range(_PAST_EVERY_CHORD.view(np.int64)),
        most_kilometers,
        key=lambda bits: float(kilometers(np.array(bits).view(np.float64))),
    )
    return float(np.int64(beyond - 1).view(np.float64))
