"""Places under haversine as points in space, where a tree can find their neighbors."""

from vicinal.core.clustering.points import Points
from vicinal.core.metrics.haversine import are_places, haversine, in_space
from vicinal.core.rows.scaling import UNSCALED
from vicinal.values.metric import Metric

_LEAST_DEGREES = 1e-80  # Nearer 0, haversine's squares can underflow where the Euclidean metric's do not.


def on_globe(points: Points) -> Points | None:
    """None under another metric, and for rows that haversine will refuse or would measure otherwise."""
    if points.metric.function is not haversine or not are_places(degrees := points.measured()):
        return None
    if ((degrees != 0) & (abs(degrees) < _LEAST_DEGREES)).any():
        return None
    points.reserve("the points in space", 64)
    return Points(in_space(degrees), UNSCALED, Metric(), points.paths, points.job)
