"""Where a plot goes."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from vicinal.cli.console import note
from vicinal.cli.writing.output import replacing
from vicinal.plots.figures import format_of, rendered
from vicinal.values.errors import InvalidInput

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Picture:
    """The `--plot` flag. A path that cannot work is refused before any work is done."""

    path: Path

    def __post_init__(self) -> None:
        format_of(self.path)
        if not self.path.parent.is_dir():
            raise InvalidInput(f"cannot write {self.path}: there is no directory {self.path.parent}")

    def spare(self, *files: str | Path | None) -> None:
        """Refuse to write over a file that the command reads or writes."""
        for file in filter(None, files):
            if Path(file).resolve() == self.path.resolve():
                raise InvalidInput(f"--plot would replace {file}, which this command uses: name another file")

    def write(self, figure: "Figure") -> None:
        """Call this before writing the results: a closed pipe, as after `| head`, ends the command there."""
        with warnings.catch_warnings(record=True) as caught:
            picture = rendered(figure, format_of(self.path))
        with replacing(self.path.resolve()) as stream:
            stream.write(picture)
        if format_of(self.path) == "png" and any("missing from font" in str(each.message) for each in caught):
            note("Warning: the plot's font lacks some letters of your text. An .svg file keeps them.")
