"""Making and saving a figure, and putting users' text in one."""

import io
import warnings
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vicinal.values.errors import InvalidInput

if TYPE_CHECKING:
    from matplotlib.figure import Figure, SubFigure

COLORS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "gold", "C8", "C9")
"""matplotlib's own, but for gray, which is left for noise."""

_FORMATS = ("png", "svg")
_LONGEST_TEXT = 40
_MOST_LEGEND_COLUMNS = 5


def new_figure(width: float = 8, height: float = 6) -> "Figure":
    """An empty figure of that many inches."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=150, layout="constrained")


def color_of(group: int) -> str:
    return COLORS[group % len(COLORS)]


def literal(value: object, longest: int = _LONGEST_TEXT) -> str:
    """A user's name or label, clipped, in the form that matplotlib draws as typed and not as a formula."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    clipped = text if len(text) <= longest else text[: longest - 1] + "…"
    return clipped.replace("$", r"\$")


def name_classes(figure: "Figure | SubFigure", marks: Sequence[Any], classes: Iterable[object]) -> None:
    """A legend below the figure, in as many columns as fit."""
    names = [literal(name) for name in classes]
    for columns in range(_MOST_LEGEND_COLUMNS, 0, -1):
        legend = figure.legend(marks, names, loc="outside lower center", ncols=columns, frameon=False)
        with warnings.catch_warnings(action="ignore"):  # Drawing will tell of letters that the font lacks.
            if columns == 1 or legend.get_window_extent().width <= figure.bbox.width:
                return
        legend.remove()


def format_of(path: str | PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower().removeprefix(".")) not in _FORMATS:
        raise InvalidInput(f"cannot draw to {path}: name a .png or .svg file")
    return suffix


def rendered(figure: "Figure", format: str) -> bytes:
    """The same figure gives the same bytes. In SVG, text stays text, so the viewer's fonts draw it."""
    from matplotlib import rc_context

    picture = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "vicinal"}):
        figure.savefig(picture, format=format, metadata={"Date": None})
    return picture.getvalue()


def save(figure: "Figure", path: str | PathLike[str]) -> None:
    """Write a PNG or SVG file, as the path's suffix says."""
    Path(path).write_bytes(rendered(figure, format_of(path)))
