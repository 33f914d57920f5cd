"""Where a plot goes."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from vicinal.cli.console import note
from vicinal.cli.writing.files import replacing, require_directory

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Picture:
    """The `--plot` flag. A path that cannot work is refused before any work is done."""

    path: Path

    def __post_init__(self) -> None:
        from vicinal.plots.figures import format_of

        format_of(self.path)
        require_directory(self.path)

    def write(self, figure: "Figure") -> None:
        """Call this before writing the results: a closed pipe, as after `| head`, ends the command there."""
        from vicinal.plots.figures import format_of, rendered

        with warnings.catch_warnings(record=True) as caught:
            picture = rendered(figure, format_of(self.path))
        with replacing(self.path) as stream:
            stream.write(picture)
        if format_of(self.path) == "png" and any("missing from font" in str(each.message) for each in caught):
            note("Warning: the plot's font lacks some letters of your text. An .svg file keeps them.")
