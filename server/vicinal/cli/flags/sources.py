"""The arguments SOURCE and QUERIES, with the flags that describe them."""

from dataclasses import dataclass, field

import click

from vicinal.cli.flags.fits import Fitting, fitting
from vicinal.cli.flags.grouping import group
from vicinal.cli.flags.reading import layout_of
from vicinal.cli.flags.remote import Remote, server
from vicinal.cli.reading.layout import Layout
from vicinal.cli.writing.files import refuse_overwriting
from vicinal.cli.writing.output import Output
from vicinal.cli.writing.picture import Picture


@dataclass(frozen=True)
class Inputs:
    """The model that a command asks, and the queries."""

    source: str
    server: Remote | None
    fitting: Fitting
    queries: str | None = None
    row: tuple[str, ...] = ()
    queries_layout: Layout = field(default_factory=Layout)

    def spare(self, **outputs: Output | Picture | None) -> None:
        """Refuse an output, named for its flag, that would replace an input or another output."""
        paths = {flag: each.path for flag, each in outputs.items() if each and each.path}
        refuse_overwriting(filter(None, (self.source, self.queries)), paths)


inputs = group(
    "inputs",
    Inputs,
    click.argument("source"),
    click.argument("queries", required=False),
    click.option("--row", metavar="1,2,...", multiple=True, help="A query, in place of QUERIES. Repeatable."),
    server(required=False),
    fitting,
    layout_of("queries_layout", "queries-"),
)

source = group("inputs", Inputs, click.argument("source"), server(required=False), fitting)
"""The inputs of a command that takes no queries."""

source_and_init = group(
    "inputs",
    Inputs,
    click.argument("source"),
    click.option("--init", "queries", metavar="FILE", help="kmeans: start from the centers in this file."),
    server(required=False),
    fitting,
    layout_of("queries_layout", "init-"),
)
"""The inputs of `cluster`, whose starting centers are read as queries are."""

INPUTS_HELP = (
    "SOURCE and QUERIES are CSV, TSV, Parquet, JSON Lines, Excel or .npy files, or - for standard input. "
    "The flags from --input-format to --sheet describe SOURCE; each has a twin for QUERIES, "
    "such as --queries-delimiter or --queries-no-header."
)
