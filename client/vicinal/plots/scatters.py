"""The groups, as colored dots."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from vicinal.plots.figures import COLORS, color_of, literal, new_figure
from vicinal.values.clustering import NOISE, Clustering
from vicinal.values.conversion import as_table
from vicinal.values.diagnosis import are_coordinates
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DOTS = 20_000
_MOST_CELLS = 2**23
_PLANE_ROWS = 1000
_MOST_CATEGORIES = 20


def scatter(rows: Any, found: Clustering, *, standardize: bool = False, categories: bool = False) -> "Figure":
    """The rows that were clustered. More than two columns are drawn on their first two principal components.

    Give `standardize` as the clustering had it. With `categories`, as under Hamming, values have no order.
    """
    table = as_table(rows, "rows")
    if len(table) != len(found.labels):
        raise InvalidInput(f"there are {len(found.labels)} labels for {len(table)} rows: give the same rows")
    most = min(_MOST_DOTS, _MOST_CELLS // (table.columns * (_MOST_CATEGORIES if categories else 1)) + 2)
    shown = np.random.default_rng(0).permutation(len(table))[:most]
    values, labels = table.values[shown].astype(np.float64), found.labels[shown]
    centers = np.empty((0, table.columns)) if found.centers is None else found.centers
    names = [literal(name) for name in table.names or (f"column {at}" for at in range(table.columns))]
    if categories or table.columns > 2:
        place = _plane_of(values, standardize, categories)
        values, centers, names = (
            place(values),
            place(centers),
            ["principal component 1", "principal component 2"],
        )
    elif table.columns == 1:
        values, centers = np.c_[values, labels], np.c_[centers, np.arange(len(centers))]
        names.append("group")
    elif are_coordinates(names) and re.search(r"(?<![a-z])lat", names[0].lower()):  # North is up.
        values, centers, names = values[:, ::-1], centers[:, ::-1], names[::-1]

    figure = new_figure()
    axes, size = figure.subplots(), np.clip(15000 / len(shown), 2, 40)
    is_noise, sizes = labels == NOISE, np.bincount(found.labels + 1)
    style: dict[str, Any] = {"s": size, "rasterized": len(shown) > _PLANE_ROWS}
    axes.scatter(*values[is_noise].T, color="0.6", marker="x", linewidths=0.7, **style)
    colors = [color_of(label) for label in labels[~is_noise]]
    axes.scatter(*values[~is_noise].T, color=colors, linewidths=0, **style)
    axes.scatter(
        centers[:, 0], centers[:, 1], 90 if len(centers) < 50 else 20, "black", marker="P", ec="white"
    )
    if len(sizes) - 1 <= len(COLORS):
        for label, count in enumerate(sizes[1:]):
            axes.plot([], [], "o", color=color_of(label), label=f"{label} ({count:,})")
    if sizes[0]:
        axes.plot([], [], "x", color="0.6", label=f"noise ({sizes[0]:,})")
    if len(centers):
        axes.plot([], [], "P", color="black", label="center" if found.medoids is None else "medoid")
    if axes.lines:
        figure.legend(loc="outside right upper", title="group (rows)", frameon=False)
    if table.columns == 1 and not categories:
        axes.locator_params("y", integer=True)
    drawn = f", {len(shown):,} of them drawn" if len(shown) < len(table) else ""
    groups = f"{len(sizes) - 1:,} group{'s' * (len(sizes) != 2)}"
    axes.set(xlabel=names[0], ylabel=names[1], title=f"{groups} in {len(table):,} rows{drawn}")
    return figure


def _plane_of(values: Array, standardize: bool, categories: bool) -> Callable[[Array], Array]:
    """A function that puts rows on the first two principal components of these."""
    sample = values[:_PLANE_ROWS]
    commonest = [_commonest(column) for column in sample.T] if categories else []
    # Dividing by the largest value keeps squares in range.
    sizes = np.abs(values).max(axis=0) if standardize else np.abs(values).max(keepdims=True)

    def encode(rows: Array) -> Array:
        if categories:
            return np.hstack([rows[:, [at]] == kept for at, kept in enumerate(commonest)]).astype(np.float64)
        return np.asarray(rows / np.where(sizes > 0, sizes, 1))

    encoded = encode(values)
    mean, spread = encoded.mean(axis=0), encoded.std(axis=0) * (np.ptp(encoded, axis=0) > 0)
    weights = 1 / np.where(spread > 0, spread, np.inf) if standardize and not categories else 1
    axes = np.linalg.svd((encoded[:_PLANE_ROWS] - mean) * weights, full_matrices=False).Vh[:2]
    axes = np.pad(axes, [(0, 2 - len(axes)), (0, 0)]) * (1 if standardize or categories else sizes)
    return lambda rows: (encode(rows) - mean) * weights @ axes.T


def _commonest(column: Array) -> Array:
    values, counts = np.unique(column, return_counts=True)
    return np.asarray(values[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]])
