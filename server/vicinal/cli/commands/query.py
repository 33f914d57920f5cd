from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from vicinal.cli import flags
from vicinal.cli.writing.formats import Block
from vicinal.cli.writing.output import Output
from vicinal.values.requests import DEFAULT_K, INCLUDABLE, QueryRequest
from vicinal.values.results import Neighbors

if TYPE_CHECKING:
    from vicinal.cli.source import Source


@click.command(epilog=flags.INPUTS_HELP)
@click.option("-k", "--k", type=int, help=f"How many neighbors.  [default: {DEFAULT_K}]")
@click.option("--radius", type=float, help="Find all rows within this distance instead.")
@click.option("--limit", type=int, help="Keep only the nearest N within the radius.", metavar="N")
@click.option("--include", type=click.Choice(INCLUDABLE), help="Add these. --label and --target imply it.")
@flags.inputs
@flags.output
def query(
    inputs: flags.Inputs,
    output: Output,
    k: int | None,
    radius: float | None,
    limit: int | None,
    include: str | None,
) -> None:
    """Find the nearest rows to each query.

    It writes a line for each neighbor: query, rank, id and distance. Without queries it finds
    the neighbors of each row of SOURCE, other than that row.

    \b
    Examples:
      vicinal query crowd.csv --row 150,45 -k 3 --label group
      vicinal query crowd.csv newcomers.csv --radius 20 --ignore group
      vicinal query crowd newcomers.csv --metric cosine --server 127.0.0.1:50051
    """
    from vicinal.cli.source import open_source

    request = QueryRequest(k=k, radius=radius, limit=limit)
    output.spare(inputs.source, inputs.queries)
    if include is None and inputs.server is None:
        roles = inputs.fitting.roles
        include = "labels" if roles.label else "targets" if roles.target else None
    options: dict[str, Any] = {"k": request.k} if radius is None else {"radius": radius, "limit": limit}
    options |= {
        "metric": inputs.fitting.metric,
        "p": inputs.fitting.p,
        "include": [include] if include else [],
    }
    with open_source(inputs) as source:
        blocks = _neighbors(source, options)
        first = next(blocks)
        extra = source.outcome_names(include.removesuffix("s"), first[-1]) if include else []
        output.write(["query", "rank", "id", "distance", *extra], chain([first], blocks))


def _neighbors(source: "Source", options: dict[str, Any]) -> Iterator[Block]:
    def ask(span: slice) -> Neighbors:
        if source.queries is None:
            return source.model.query_stored(np.arange(span.start, span.stop), **options)
        search = source.model.query if "k" in options else source.model.query_radius
        return search(source.queries.batch(span), **options)

    names = source.query_names()
    for span, found in source.in_batches("Searching", ask):
        counts = np.fromiter(map(len, found.ids), np.int64)
        ranks = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts) + 1
        ids, *others = (
            np.concatenate(part) if len(part) else np.empty(0, np.int64)
            for part in (found.ids, found.distances, *(getattr(found, name) for name in options["include"]))
        )
        yield [np.repeat(names[span], counts), ranks, source.names_of(ids), *others]
