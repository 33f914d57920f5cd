from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from vicinal.cli import flags
from vicinal.cli.console import progress
from vicinal.cli.writing.formats import Block
from vicinal.cli.writing.output import Output

if TYPE_CHECKING:
    from vicinal.cli.source import Source


@click.command(epilog=flags.INPUTS_HELP)
@flags.inputs
@flags.output
def pairwise(inputs: flags.Inputs, output: Output) -> None:
    """Measure the distance from each query to each row.

    It writes a line for each query and a column for each row of SOURCE. Without queries it
    measures the rows of SOURCE against each other.

    \b
    Examples:
      vicinal pairwise crowd.csv --ignore group
      vicinal pairwise crowd.csv newcomers.csv --ignore group --metric manhattan -o distances.csv
    """
    from vicinal.cli.source import open_source

    inputs.spare(output=output)
    with open_source(inputs) as source:
        output.write(["query", *map(str, source.ids.tolist())], _distances(source, inputs.fitting))


def _distances(source: "Source", fitting: flags.Fitting) -> Iterator[Block]:
    names, done = source.query_names(), 0
    queries = source.queries and source.queries.batch(slice(None))
    with progress("Measuring") as report:
        for block in source.model.pairwise_blocks(queries, metric=fitting.metric, p=fitting.p):
            yield [names[done : done + len(block)], block]
            report(done := done + len(block), len(names))
