"""Places under haversine as points in space, where a tree can find their neighbors."""

from vicinal.core.clustering.points import Points
from vicinal.core.metrics.haversine import go_by_chords, haversine, in_space
from vicinal.core.rows.scaling import UNSCALED
from vicinal.values.metric import Metric


def on_globe(points: Points) -> Points | None:
    """None under another metric, and for rows that haversine will refuse or would measure otherwise."""
    if points.metric.function is not haversine or not go_by_chords(degrees := points.measured()):
        return None
    points.reserve("the points in space", 64)
    return Points(in_space(degrees), UNSCALED, Metric(), points.paths, points.job)
