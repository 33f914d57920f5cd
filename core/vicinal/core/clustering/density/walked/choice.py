"""Whether to walk a tree or to search. That turns on how the rows lie, so a few leaves try it.

Rows in clumps, or near a surface, suit a tree in many columns. Rows that fill their space soon do not.
"""

import math

import numpy as np

from vicinal.core.clustering.density.walked.boxes import has_boxes
from vicinal.core.clustering.density.walked.folds import Fold, count_measured, fold_rows
from vicinal.core.clustering.density.walked.walk import Walk, plant
from vicinal.core.clustering.points import Points
from vicinal.core.machine.routines import routine
from vicinal.core.search.tree.building import most_columns
from vicinal.values.job import Job

_SURELY_FEW_COLUMNS, _MOST_COLUMNS = 5, 48
_SURELY_FEW_ROWS = 256
_TRIED_LEAVES, _LEAST_STRIDE = 24, 16
_NEIGHBORS = 5
_CELL_BYTES = 18  # Two copies in float64, and the boxes. Cosine has the places too.
# What searching costs a row, in the cells that a walk measures in that time.
_SEARCHING, _SEARCHING_A_CELL = 12_000, 1 / 64


def quick_walk(points: Points, *, ties_show: bool = False) -> Walk | None:
    """None if searching would be quicker, or if the tree would not fit under a server's limit.

    Only counts decide, so threads and CPUs change nothing. Where the answer shows which of several
    tied edges was taken, free memory must not decide either, so a tree that does not fit is refused.
    """
    count, columns, trial = points.count, points.columns, routine(count_measured, points.paths.cpu)
    widest = _MOST_COLUMNS if points.paths.tree_columns is None else points.paths.tree_columns
    # Where an index would be a tree, the caller has reserved for one.
    unreserved = (columns > most_columns(count)) + (points.metric.name == "cosine")
    size, what = unreserved * count * columns * _CELL_BYTES, f"a tree of {count:,} × {columns:,}"
    loan = points.job.loan
    if not has_boxes(points.metric) or columns > widest or (size > loan.room() and not ties_show):
        return None
    with loan.borrowing(size, what):
        walk = plant(points)
        if columns > _SURELY_FEW_COLUMNS and count > _SURELY_FEW_ROWS:
            searching = _SEARCHING + _SEARCHING_A_CELL * count * (columns + 16)
            if _rows_measured(walk, Fold(trial, _NEIGHBORS), points.job) * columns > searching:
                return None
    loan.reserve(size, what)
    return walk


def _rows_measured(walk: Walk, trial: Fold, job: Job) -> float:
    """How many rows a leaf is measured against on the way to its nearest."""
    starts, counts = walk.tree.starts, np.full(len(walk.rows), np.nan)
    stride = max(_LEAST_STRIDE, len(starts) // _TRIED_LEAVES)
    for first, stop in zip(starts[:-1:stride], starts[1::stride], strict=True):
        counts[first:stop] = np.inf
    with job.stage(0, 0):
        fold_rows(walk, trial, math.inf, counts, job, trial.k + 1)
    return float(np.nanmean(counts))
