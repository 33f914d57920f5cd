"""A self-organizing map: how far each unit is from those beside it, and which rows it holds."""

from typing import TYPE_CHECKING, Any

import numpy as np

from vicinal.plots.figures import COLORS, color_of, name_classes, new_figure
from vicinal.values.clustering import Clustering
from vicinal.values.errors import InvalidInput
from vicinal.values.outcomes import as_labels
from vicinal.values.table import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAP_POINTS = 340  # About the side of the drawn grid.


def unit_map(
    found: Clustering, grid: tuple[int, int], labels: Any = None, *, standardize: bool = False
) -> "Figure":
    """Dark cells are borders between groups. A dot's area counts a unit's rows.

    Given each row's class in `labels`, a dot has the color of its commonest. With `standardize`, each
    feature counts alike in the distances.
    """
    units = grid[0] * grid[1]
    if found.centers is None or len(found.centers) != units:
        raise InvalidInput(f"this is not the result of a map of {grid[0]} × {grid[1]} units")
    figure = new_figure(8, float(np.clip(1 + 6 * grid[0] / grid[1], 2.5, 6.5)))
    axes, hits = figure.subplots(), np.bincount(found.labels, minlength=units)
    image = axes.imshow(_borders(found.centers, grid, standardize), cmap="Greys", vmin=0)
    figure.colorbar(image, label="mean distance to the units beside", shrink=0.8)
    colors = [color_of(0)] * units
    if labels is not None:
        classes, numbers = np.unique(as_labels(labels), return_inverse=True)
        if len(numbers) != len(found.labels):
            raise InvalidInput(
                f"there are {len(numbers)} labels for {len(found.labels)} rows: give one a row"
            )
        pairs, counts = np.unique(found.labels * len(classes) + numbers, return_counts=True)
        for pair in pairs[np.argsort(counts, kind="stable")]:  # The commonest comes last, and stays.
            colors[pair // len(classes)] = color_of(pair % len(classes))
        if len(classes) <= len(COLORS):
            dots = [axes.plot([], [], "o", color=color_of(number))[0] for number in range(len(classes))]
            name_classes(figure, dots, classes)
    down, across = np.divmod(np.arange(units), grid[1])
    areas = hits / hits.max() * (0.7 * _MAP_POINTS / max(grid)) ** 2
    axes.scatter(across, down, s=areas, c=colors, edgecolors="white", linewidths=(0.5 * (hits > 0)).tolist())
    axes.locator_params(integer=True, min_n_ticks=1)
    title = f"{len(found.labels):,} rows on the map; the largest dot is {hits.max():,}"
    axes.set(xlabel="unit column", ylabel="unit row", title=title)
    return figure


def _borders(centers: Array, grid: tuple[int, int], standardize: bool) -> Array:
    if standardize:
        centers = centers / np.where(centers.any(axis=0), np.abs(centers).max(axis=0), 1)
        centers = centers / np.where(np.ptp(centers, axis=0) > 0, centers.std(axis=0), 1)
    units, sums, counts = centers.reshape(*grid, -1), np.zeros(grid), np.zeros(grid)
    for one, other in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        gaps = np.hypot.reduce(units[one] - units[other], axis=2, initial=0)
        for side in (one, other):
            sums[side] += gaps
            counts[side] += 1
    return np.asarray(sums / counts.clip(1))
