"""The flags that say where results and plots go."""

from pathlib import Path

import click

from vicinal.cli.flags.grouping import Decorator, group
from vicinal.cli.writing import formats
from vicinal.cli.writing.output import Output
from vicinal.cli.writing.picture import Picture

WRITABLE = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)


def plot(what: str) -> Decorator:
    """The command gets `picture`, a `Picture` or None."""
    return click.option(
        "--plot",
        "picture",
        type=WRITABLE,
        callback=lambda _context, _flag, path: path and Picture(path),
        help=f"Draw {what} in this .png or .svg file.",
    )


output = group(
    "output",
    Output,
    click.option(
        "--format", type=click.Choice(list(formats.FORMATS)), help="[default: table on a terminal, else csv]"
    ),
    click.option(
        "-o",
        "--output",
        "path",
        type=WRITABLE,
        callback=lambda _context, _flag, path: None if path == Path("-") else path,
        help="Write to this file, which a failed run leaves as it was.",
    ),
)
