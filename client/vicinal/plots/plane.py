"""What each metric makes of the plane: its unit ball, and the decisions of a model with two columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from vicinal.plots.figures import literal, name_classes, new_figure
from vicinal.values.conversion import as_table
from vicinal.values.errors import InvalidInput
from vicinal.values.metric import METRIC_NAMES, MetricChoice, MetricLike, choices_of
from vicinal.values.model import Model
from vicinal.values.requests import DEFAULT_K
from vicinal.values.table import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

PLAIN_METRICS = tuple(name for name in METRIC_NAMES if name != "minkowski")
BALLS_HEIGHT = 2.1

_MAPS_ACROSS = 3
_ZOOMS = (1, 10, 100, 1000)
_MAP_CELLS = 200
_MOST_DOTS = 1500
_MOST_NAMED_CLASSES = 10


@dataclass(frozen=True, eq=False)
class Scene:
    """A model of two columns, with its rows and their labels or first targets, and a query."""

    model: Model
    ids: Array
    rows: Array
    outcomes: Array | None
    query: Array
    k: int

    @classmethod
    def of(cls, model: Model, query: Any, k: int) -> "Scene":
        info = model.info()
        if info.columns != 2:
            raise InvalidInput(f"a decision map needs a model of two columns, and this has {info.columns}")
        stored = model.get()
        if not len(values := stored.rows.astype(np.float64)):
            raise InvalidInput("a decision map needs rows, and this model has none")
        outcomes = stored.labels if stored.targets is None else _first_column(stored.targets)
        table = as_table(np.median(values, axis=0) if query is None else query, "queries")
        if len(table) != 1:
            raise InvalidInput(f"a decision map shows one query, not {len(table)}")
        return cls(model, stored.ids, values, outcomes, table.aligned(2, info.feature_names, "queries")[0], k)


def decision_maps(
    model: Model,
    query: Any = None,
    k: int = DEFAULT_K,
    *,
    metrics: Sequence[MetricLike] = PLAIN_METRICS,
    p: float | None = None,
) -> "Figure":
    """For each metric, what the model predicts everywhere, and the `k` rows that vote on the query.

    The model must have two columns. The query defaults to the rows' median.
    """
    figure = new_figure(2.2 + 2.6 * min(len(metrics), _MAPS_ACROSS), maps_height(len(metrics)))
    draw_maps(figure, Scene.of(model, query, k), choices_of(metrics, p))
    return figure


def unit_balls(
    pairwise: Callable[..., Array],
    metrics: Sequence[MetricLike] = PLAIN_METRICS,
    *,
    p: float | None = None,
    center: Sequence[float] = (1, 1),
) -> "Figure":
    """For each metric, the points within 1 of the center. `pairwise` is that of `core` or of a client.

    The center is not the origin by default, since there cosine and Canberra have nothing to show.
    """
    figure = new_figure(1.7 * max(len(metrics), 2), BALLS_HEIGHT)
    draw_balls(figure, pairwise, choices_of(metrics, p), center)
    return figure


def maps_height(count: int) -> float:
    return 1 + 2.6 * -(-count // _MAPS_ACROSS)


def draw_balls(
    figure: "Figure | SubFigure",
    pairwise: Callable[..., Array],
    metrics: Sequence[MetricChoice],
    center: Sequence[float] = (1, 1),
) -> None:
    for axes, metric in _panels(figure, metrics, len(metrics)):
        for zoom in _ZOOMS:  # The ball of a metric in small units, such as haversine, is small too.
            across, up = (middle + np.arange(-100, 101) / (40 * zoom) for middle in center)
            distances = pairwise([center], _lattice(across, up), metric=metric.name, p=metric.p)
            if np.count_nonzero(distances <= 1) > len(across):
                break
        _shade(axes, across, up, np.ma.masked_greater(distances, 1), cmap="Blues_r", vmin=0, vmax=1.6)
        axes.plot(*center, "w+")
        axes.set_aspect("equal")
    figure.suptitle(f"Unit balls: the points within 1 of ({center[0]:g}, {center[1]:g})")


def draw_maps(figure: "Figure | SubFigure", scene: Scene, metrics: Sequence[MetricChoice]) -> None:
    info, palette = scene.model.info(), _Palette(scene)
    points = np.vstack([scene.rows, scene.query])
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.06 * np.where(high > low, high - low, 1)
    across, up = np.linspace(low - margin, high + margin, _MAP_CELLS).T
    x, y = scene.rows.T
    dots = np.random.default_rng(0).permutation(len(scene.rows))[:_MOST_DOTS]
    for axes, metric in _panels(figure, metrics, _MAPS_ACROSS):
        asked: dict[str, Any] = {"k": scene.k, "metric": metric.name, "p": metric.p}
        if scene.outcomes is not None:
            predicted = scene.model.predict(np.vstack([_lattice(across, up), scene.query]), **asked).values
            predicted = _first_column(predicted)
            _shade(axes, across, up, palette.colors(predicted[:-1]), alpha=0.25)
            verdict = predicted[-1] if info.has_labels else f"{predicted[-1]:.4g}"
            axes.set_title(f"{axes.get_title()}: {literal(verdict, 18)}", fontsize="medium")
        voters = np.flatnonzero(np.isin(scene.ids, scene.model.query(scene.query, **asked).ids[0]))
        axes.scatter(x[dots], y[dots], np.clip(3000 / len(dots), 3, 22), palette.of_rows(dots), lw=0)
        axes.scatter(x[voters], y[voters], 40, palette.of_rows(voters), edgecolors="black", zorder=3)
        for voter in scene.rows[voters]:
            axes.plot(*np.transpose([scene.query, voter]), color="black", linewidth=0.7)
        axes.plot(*scene.query, "*", color="white", markeredgecolor="black", markersize=12, zorder=4)
        across_name, up_name = map(literal, info.feature_names or ("column 0", "column 1"))
        axes.set(xlim=across[[0, -1]], ylim=up[[0, -1]], xlabel=across_name, ylabel=up_name)
        axes.label_outer()
    palette.explain(figure)
    scaled = ", standardized" if info.standardize else ""
    figure.suptitle(f"The query ★ and its voters, k = {scene.k}{scaled}")


class _Palette:
    """A color for each class, or a scale for the targets."""

    def __init__(self, scene: Scene) -> None:
        from matplotlib.cm import ScalarMappable
        from matplotlib.colors import Normalize

        self._outcomes, self._classes = scene.outcomes, None
        if scene.outcomes is None:
            return
        if scene.model.info().has_labels:
            self._classes = np.unique(scene.outcomes)
            is_few = len(self._classes) <= _MOST_NAMED_CLASSES
            last = _MOST_NAMED_CLASSES - 1 if is_few else len(self._classes) - 1
            self._scale = ScalarMappable(Normalize(-0.5, last + 0.5), "tab10" if is_few else "turbo")
        else:
            self._scale = ScalarMappable(Normalize(scene.outcomes.min(), scene.outcomes.max()), "viridis")

    def colors(self, outcomes: Array) -> Array:
        levels = outcomes if self._classes is None else self._classes.searchsorted(outcomes)
        return np.asarray(self._scale.to_rgba(levels))

    def of_rows(self, rows: Array) -> Any:
        return "gray" if self._outcomes is None else self.colors(self._outcomes[rows])

    def explain(self, figure: "Figure | SubFigure") -> None:
        from matplotlib.patches import Patch

        if self._classes is None and self._outcomes is not None:
            figure.colorbar(self._scale, ax=figure.axes, label="target", shrink=0.6)
        elif self._classes is not None and len(self._classes) <= _MOST_NAMED_CLASSES:
            patches = [Patch(color=color) for color in self.colors(self._classes)]
            name_classes(figure, patches, self._classes)


def _panels(
    figure: "Figure | SubFigure", metrics: Sequence[MetricChoice], most_across: int
) -> Iterator[tuple["Axes", MetricChoice]]:
    across = min(len(metrics), most_across)
    for place, metric in enumerate(metrics):
        axes = figure.add_subplot(-(-len(metrics) // across), across, place + 1)
        order = "" if metric.p is None else f" {metric.p:g}"
        axes.set_title(literal(getattr(metric.name, "__name__", metric.name)) + order, fontsize="medium")
        yield axes, metric


def _lattice(across: Array, up: Array) -> Array:
    return np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)


def _shade(axes: "Axes", across: Array, up: Array, cells: Array, **style: Any) -> None:
    """`cells` has a number or a color for each point of the lattice."""
    image = cells.reshape(len(up), len(across), -1).squeeze()
    edges = (across[0], across[-1], up[0], up[-1])
    axes.imshow(image, extent=edges, origin="lower", aspect="auto", interpolation="nearest", **style)


def _first_column(outcomes: Array) -> Array:
    return outcomes.reshape(len(outcomes), -1)[:, 0]
