"""What `vicinal diagnose` writes and draws."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vicinal.cli.flags import Fitting
from vicinal.cli.source import Source
from vicinal.cli.writing.formats import Block
from vicinal.plots import plane, shares_and_contrast
from vicinal.plots.diagnoses import draw_diagnoses
from vicinal.plots.figures import new_figure
from vicinal.values.diagnosis import Breach, Diagnosis
from vicinal.values.metric import MetricChoice, choices_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ["finding", "subject", "value", "detail"]
_LEGS = {"identity": [(0, 1)], "symmetry": [(0, 1), (1, 0)], "triangle": [(0, 1), (1, 2), (0, 2)]}
_CLAIMS = {"identity": "{}", "symmetry": "{} but {}", "triangle": "{} and {} but {}"}


def choices(source: Source, fitting: Fitting, metrics: Sequence[str], drawing: bool) -> list[MetricChoice]:
    """The metric to diagnose, then those to compare it with. Categories mean nothing under another."""
    own = (fitting.metric or source.info.metric).strip().lower()
    if drawing and not metrics and own != "hamming":
        metrics = [name for name in plane.PLAIN_METRICS if name != "hamming" or source.info.pca is None]
    names = dict.fromkeys([own, *(metric.strip().lower() for metric in metrics)])
    return choices_of(list(names), fitting.p)


def findings(diagnoses: Sequence[Diagnosis]) -> Block:
    own = diagnoses[0]
    sampled = "from a sample" if own.sampled else None
    lines: list[tuple[str, str, float | None, str | None]] = [
        *(
            ("share", name, share, sampled)
            for name, share in zip(own.column_names, own.column_shares, strict=True)
        ),
        *(("contrast", each.metric, each.contrast, sampled) for each in diagnoses),
        ("radius", own.metric, own.radius, "one to try for DBSCAN"),
        *(("axiom", axiom, None, _verdict(axiom, breach)) for axiom, breach in own.axioms.items()),
        *(("warning", own.metric, None, warning) for warning in own.warnings),
    ]
    kinds = (object, object, float, object)
    return [np.array(column, kind) for column, kind in zip(zip(*lines, strict=True), kinds, strict=True)]


def _verdict(axiom: str, breach: Breach | None) -> str:
    if breach is None:
        return "no breach found"
    legs = zip(_LEGS[axiom], breach.distances, strict=True)
    shown = (f"d({breach.ids[start]}, {breach.ids[end]}) = {distance:.6g}" for (start, end), distance in legs)
    return "broken: " + _CLAIMS[axiom].format(*shown)


def report(
    diagnoses: Sequence[Diagnosis], source: Source, metrics: Sequence[MetricChoice], k: int
) -> "Figure":
    if source.info.columns != 2:
        return shares_and_contrast(*diagnoses)
    query = source.queries and source.queries.batch(slice(1))
    scene = plane.Scene.of(source.model, query, min(k, source.info.rows))
    if diagnoses[0].metric == "hamming" and scene.rows.max() >= 2**53:  # Hashed text has no place on a map.
        return shares_and_contrast(*diagnoses)
    heights = [2.6, plane.maps_height(len(metrics)), plane.BALLS_HEIGHT]
    figure = new_figure(10, sum(heights))
    grid = figure.add_gridspec(3, height_ratios=heights)
    top, middle, bottom = (figure.add_subfigure(grid[place]) for place in range(3))
    draw_diagnoses(top, diagnoses)
    plane.draw_maps(middle, scene, metrics)
    plane.draw_balls(bottom, source.client.pairwise, metrics)
    return figure
