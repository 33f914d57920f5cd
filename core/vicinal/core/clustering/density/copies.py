"""Setting aside the copies of a row beyond those that can matter. No bound rejects a tie."""

from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.points import Points
from vicinal.core.rows.panels import rows_of
from vicinal.core.search.duplicates import group_duplicates
from vicinal.core.search.layout import starts_of
from vicinal.values.table import Array


class Thinned(NamedTuple):
    """The positions that are `kept`, in order, and for each position the place among them of its stand-in."""

    kept: Array
    stand_ins: Array


def thinned(points: Points, copies: int) -> Thinned | None:
    """Keep each row's first few copies, which stand in for themselves. None if few would go."""
    duplicates = group_duplicates(rows_of(points.values, points.paths.cpu), points.job)
    if duplicates is None:
        return None
    firsts, groups = duplicates
    order, is_kept = np.argsort(groups, kind="stable"), np.empty(points.count, bool)
    is_kept[order] = np.arange(points.count) - starts_of(groups)[groups[order]] < copies
    places = np.cumsum(is_kept) - 1
    return Thinned(np.flatnonzero(is_kept), np.where(is_kept, places, places[firsts][groups]))
