"""Column shares, and contrast by metric."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vicinal.plots.figures import literal, new_figure
from vicinal.values.diagnosis import COLLAPSED_CONTRAST, SWAMPING_SHARE, Diagnosis
from vicinal.values.table import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

_MOST_BARS = 12


def shares_and_contrast(diagnosis: Diagnosis, *others: Diagnosis) -> "Figure":
    """The first diagnosis's column shares, beside the contrast of each."""
    figure = new_figure(10, 3.2)
    draw_diagnoses(figure, (diagnosis, *others))
    return figure


def draw_diagnoses(figure: "Figure | SubFigure", diagnoses: Sequence[Diagnosis]) -> None:
    left, right = figure.subplots(1, 2)
    _draw_shares(left, diagnoses[0])
    _draw_contrasts(right, diagnoses)


def _draw_shares(axes: "Axes", diagnosis: Diagnosis) -> None:
    order = np.argsort(-diagnosis.column_shares, kind="stable")
    shown, rest = np.split(order, [_MOST_BARS])
    names, shares = [diagnosis.column_names[place] for place in shown], diagnosis.column_shares[shown]
    is_swamping = (shares > SWAMPING_SHARE) & (len(shares) > 1)
    _bars(axes, names, 100 * shares, is_swamping, "{:.2f}%")
    others = f"; {len(rest):,} others have {diagnosis.column_shares[rest].sum():.1%}" if len(rest) else ""
    axes.set(title="Column shares", xlabel=f"% of the squared gaps{others}")


def _draw_contrasts(axes: "Axes", diagnoses: Sequence[Diagnosis]) -> None:
    contrasts = np.array([each.contrast for each in diagnoses])
    _bars(
        axes,
        [each.metric for each in diagnoses],
        contrasts.round(3),
        contrasts < COLLAPSED_CONTRAST,
        "{:.4g}",
    )
    axes.axvline(COLLAPSED_CONTRAST, color="C3", linestyle=":", linewidth=1)
    if contrasts.max() > 10:
        axes.set_xscale("symlog", linthresh=1)
        axes.autoscale(axis="x")
    axes.set(
        title=f"Contrast (collapsed under {COLLAPSED_CONTRAST})", xlabel="(farthest − nearest) / nearest"
    )


def _bars(axes: "Axes", names: Sequence[str], values: Array, alarms: Array, layout: str) -> None:
    bars = axes.barh(range(len(names)), values, color=np.where(alarms, "C3", "C0"))
    axes.bar_label(bars, fmt=layout, padding=3)
    axes.set_yticks(range(len(names)), [literal(name) for name in names])
    axes.invert_yaxis()
    axes.margins(x=0.22)
    axes.spines[["top", "right"]].set_visible(False)
