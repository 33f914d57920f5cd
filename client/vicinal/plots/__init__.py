"""Pictures of results. Each function returns a matplotlib `Figure`, which `save` writes as PNG or SVG.

matplotlib is loaded when the first figure is made. pyplot never is, so no display is needed.
"""

from vicinal.plots.dendrograms import dendrogram
from vicinal.plots.diagnoses import shares_and_contrast
from vicinal.plots.figures import save
from vicinal.plots.plane import decision_maps, unit_balls
from vicinal.plots.scatters import scatter
from vicinal.plots.scores import score_curves
from vicinal.plots.unit_maps import unit_map

__all__ = [
    "decision_maps",
    "dendrogram",
    "save",
    "scatter",
    "score_curves",
    "shares_and_contrast",
    "unit_balls",
    "unit_map",
]
