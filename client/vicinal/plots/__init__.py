"""Pictures of results. Each function returns a matplotlib `Figure`, which `save` writes as PNG or SVG.

matplotlib is loaded when the first figure is made. pyplot never is, so no display is needed.
"""

from vicinal.plots.figures import save

__all__ = ["save"]
