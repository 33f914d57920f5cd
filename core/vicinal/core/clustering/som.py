"""The self-organizing map, by the batch rule.

In each epoch every row finds its nearest unit, and every unit moves to a mean of the rows, weighted
by a bell curve over the grid. The bell narrows from half the grid to a fifth of a cell: first the map
is put in order, and then it settles into the rows. A wide bell blurs all detail, so while it is wide, an
epoch reads only a sample of a large table.
"""

import math

import numpy as np

from vicinal.core.clustering.assigning import ROW_BYTES, Assigner
from vicinal.core.clustering.centers import gaps_to, group_means, require_finite, squared_cost
from vicinal.core.clustering.points import Points
from vicinal.values.clustering import Clustering, Method
from vicinal.values.errors import LimitExceeded
from vicinal.values.job import Job
from vicinal.values.memory import size_text
from vicinal.values.table import Array

_EPOCHS = 40
_LAST_WIDTH = 0.2
_NARROW = 0.5  # Below this width, the map is in order.
_SETTLING_EPOCHS = 2
_REACH = 4  # Widths from its middle, past which the bell counts as 0.
_ROWS_PER_BELL = 32  # For each square of the grid that is as wide as the bell.
_LEAST_SAMPLE = 2048
_SIDES = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]])
_MOST_UNITS = 2**16
_COPIES = 8  # Of the centers, that an epoch holds at once.


def som(points: Points, method: Method) -> Clustering:
    grid, epochs = method.grid, method.epochs or _EPOCHS
    assert grid is not None
    units = grid[0] * grid[1]
    _require_room(points, grid)
    points.reserve("the map", (2 + points.values.itemsize) * points.columns + ROW_BYTES)
    random = np.random.default_rng(method.seed or 0)
    chosen = random.choice(points.count, units, replace=units > points.count)
    assigner, centers = Assigner(points), points.values[chosen].astype(np.float64)
    for epoch in range(epochs):
        width = _LAST_WIDTH * (max(grid) / 2 / _LAST_WIDTH) ** (1 - (epoch + 1) / epochs)
        enough = max(int(_ROWS_PER_BELL * units / width**2), _LEAST_SAMPLE)
        if enough < points.count and epoch < epochs - 1:
            sample = points.among(random.choice(points.count, enough, replace=False))
            means, sizes = group_means(sample, Assigner(sample).nearest(centers), units)
        else:
            labels = assigner.nearest(centers)
            if width < _NARROW:
                _employ_idle_units(points, centers, labels, grid)
            means, sizes = group_means(points, labels, units)
        before, centers = centers, _moved(centers, means, sizes, grid, width, points.job)
        if width < _NARROW and epoch < epochs - _SETTLING_EPOCHS:
            with np.errstate(over="ignore"):
                centers += centers - before  # Twice the step shakes units out of poor places.
        points.job.report(epoch + 1, epochs + 1)
    labels = assigner.nearest(centers)
    cost = squared_cost(gaps_to(points, centers, labels))
    return Clustering(labels.astype(np.int64), centers=centers, cost=cost)


def _require_room(points: Points, grid: tuple[int, int]) -> None:
    units, columns = grid[0] * grid[1], points.columns
    asked = f"a grid of {grid[0]:,} × {grid[1]:,} has {units:,} units"
    if units > _MOST_UNITS:
        raise LimitExceeded(f"{asked}, and the limit is {_MOST_UNITS:,}: use a smaller grid")
    with points.room_for(size := 8 * _COPIES * units * columns, "the map's grid") as room:
        if size > room:
            raise LimitExceeded(
                f"{asked}, which take {size_text(size)} in {columns:,} columns, and there is memory for "
                f"{size_text(room)}{points.job.loan.ceiling}: use a smaller grid"
            )


def _employ_idle_units(points: Points, centers: Array, labels: Array, grid: tuple[int, int]) -> None:
    """A unit that won no row takes, from the units beside it, the row that is served worst."""
    sizes = np.bincount(labels, minlength=len(centers))
    if not len(idle := np.flatnonzero(sizes == 0)):
        return
    gaps, worst = gaps_to(points, centers, labels), np.zeros(len(centers))
    gaps[sizes[labels] == 1] = 0
    np.maximum.at(worst, labels, gaps)
    is_worst, worst_rows = np.flatnonzero(gaps == worst[labels]), np.zeros(len(centers), np.int64)
    np.maximum.at(worst_rows, labels[is_worst], is_worst)
    places = np.array(np.unravel_index(idle, grid))[:, :, np.newaxis] + _SIDES[:, np.newaxis]
    beside = np.ravel_multi_index(tuple(places), grid, mode="clip")
    givers, takers = np.unique(beside[np.arange(len(idle)), worst[beside].argmax(axis=1)], return_index=True)
    has_row = worst[givers] > 0
    labels[worst_rows[givers[has_row]]] = idle[takers[has_row]]


def _moved(
    centers: Array, means: Array, sizes: Array, grid: tuple[int, int], width: float, job: Job
) -> Array:
    """A unit that no row reaches stays where it is."""
    origin, weights = means[sizes.argmax()], sizes[:, np.newaxis] / sizes.sum()
    with np.errstate(all="ignore"):
        sums = np.hstack([(means - origin) * weights, weights]).reshape(*grid, -1)
        for _ in grid:
            sums = np.ascontiguousarray(_blurred(sums, width, job).swapaxes(0, 1))
        pulls, weights = np.hsplit(sums.reshape(len(centers), -1), [-1])
        return require_finite(np.where(weights > 0, origin + pulls / weights, centers), "a unit's mean")


def _blurred(sums: Array, width: float, job: Job) -> Array:
    """Along the first axis, and without BLAS, whose sums depend on its threads."""
    blurred = sums.copy()
    for shift in range(1, min(len(sums), math.ceil(_REACH * width) + 1)):
        job.check()
        weighted = sums * math.exp(-0.5 * (shift / width) ** 2)
        blurred[shift:] += weighted[:-shift]
        blurred[:-shift] += weighted[shift:]
    return blurred
