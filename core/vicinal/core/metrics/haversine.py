"""The worked example of a metric of one's own: distance over the Earth's surface."""

import numpy as np

from vicinal.values.table import Array

EARTH_RADIUS_KM = 6371.0088


def haversine(queries: Array, rows: Array) -> Array:
    """Kilometers along the great circle, between rows of latitude and longitude in degrees."""
    if rows.shape[1] != 2 or max(np.abs(queries[:, 0]).max(), np.abs(rows[:, 0]).max()) > 90:
        raise ValueError("it takes two columns, in degrees: latitude (from -90 to 90), then longitude")
    latitudes, longitudes = np.radians(queries).T[:, :, np.newaxis]
    row_latitudes, row_longitudes = np.radians(rows).T
    north = np.sin((latitudes - row_latitudes) / 2) ** 2
    east = np.sin((longitudes - row_longitudes) / 2) ** 2
    share = north + np.cos(latitudes) * np.cos(row_latitudes) * east
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(share, 1))))
