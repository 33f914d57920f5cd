"""The score against k."""

from typing import TYPE_CHECKING

from vicinal.plots.figures import literal, new_figure
from vicinal.values.tuning import Tuning, best_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROOM_PAST_THE_KS = 1.5  # A √n that lies farther out would squeeze the curves, so it is marked at the edge.


def score_curves(tuning: Tuning, *others: Tuning) -> "Figure":
    """A curve for each metric of each tuning, with the best k, its curve's elbow and √n marked."""
    figure, tunings = new_figure(8, 4.5), (tuning, *others)
    axes, best = figure.subplots(), best_of(tunings)
    metrics = list(dict.fromkeys(metric for each in tunings for metric in each.metrics))
    for each in tunings:
        for metric, scores in zip(each.metrics, each.scores, strict=True):
            axes.plot(
                each.ks,
                scores,
                "-" if each.standardize == best.standardize else "--",
                color=f"C{metrics.index(metric)}",
                marker="." if len(each.ks) <= 40 else None,
                label=f"{literal(metric)}, {'standardized' if each.standardize else 'raw'}",
            )
    at_elbow = best.scores[best.metrics.index(best.best_metric), best.ks.searchsorted(best.elbow_k)]
    axes.plot(best.best_k, best.best_score, "k*", markersize=11, label=f"best: k = {best.best_k}")
    axes.plot(
        best.elbow_k, at_elbow, "ko", markersize=15, fillstyle="none", label=f"elbow: k = {best.elbow_k}"
    )
    if best.sqrt_k <= _ROOM_PAST_THE_KS * best.ks[-1]:
        axes.axvline(best.sqrt_k, color="gray", linestyle=":", label=f"√n: k = {best.sqrt_k}")
    else:
        axes.plot(0.985, 0.03, ">", color="gray", transform=axes.transAxes, label=f"√n: k = {best.sqrt_k}")
    axes.set(xlabel="k", ylabel=f"cross-validated {best.measure}")
    axes.set_title(f"Best: {best.shown_score}, by {literal(best.best_metric)} at k = {best.best_k}")
    axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    return figure
