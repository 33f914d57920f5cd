from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from vicinal.cli import flags
from vicinal.cli.writing.formats import Block
from vicinal.cli.writing.output import Output
from vicinal.values.requests import DEFAULT_K, INCLUDABLE, QueryRequest
from vicinal.values.results import Neighbors
from vicinal.values.table import Array

if TYPE_CHECKING:
    from vicinal.cli.source import Source


@click.command(epilog=flags.INPUTS_HELP)
@click.option("-k", "--k", type=int, help=f"How many neighbors.  [default: {DEFAULT_K}]")
@click.option("--radius", type=float, help="Find all rows within this distance instead.")
@click.option("--limit", type=int, help="Keep only the nearest N within the radius.", metavar="N")
@click.option(
    "--include",
    type=click.Choice(INCLUDABLE),
    multiple=True,
    help="Add these. --label, --target and --tag imply it.",
)
@flags.where
@flags.inputs
@flags.output
def query(
    inputs: flags.Inputs,
    output: Output,
    k: int | None,
    radius: float | None,
    limit: int | None,
    include: tuple[str, ...],
    where: tuple[str, ...],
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
    from vicinal.cli.filters import read_where
    from vicinal.cli.source import open_source

    request = QueryRequest(k=k, radius=radius, limit=limit)
    inputs.spare(output=output)
    roles = inputs.fitting.roles
    implied = {"labels": roles.label, "targets": roles.target, "tags": roles.tag}
    kinds = [kind for kind in INCLUDABLE if kind in include or (inputs.server is None and implied[kind])]
    options: dict[str, Any] = {"k": request.k} if radius is None else {"radius": radius, "limit": limit}
    options |= {
        "metric": inputs.fitting.metric,
        "p": inputs.fitting.p,
        "include": kinds,
    }
    with open_source(inputs) as source:
        blocks = _neighbors(source, options | {"where": read_where(where, source.model)})
        first = next(blocks)
        extra = [name for kind in kinds for name in _names(source, kind, first[4])]
        output.write(["query", "rank", "id", "distance", *extra], chain([first], blocks))


def _names(source: "Source", kind: str, outcomes: Array) -> Sequence[str]:
    return source.info.tags if kind == "tags" else source.outcome_names(kind.removesuffix("s"), outcomes)


def _neighbors(source: "Source", options: dict[str, Any]) -> Iterator[Block]:
    def ask(span: slice) -> Neighbors:
        if source.queries is None:
            return source.model.query_stored(source.ids[span], **options)
        search = source.model.query if "k" in options else source.model.query_radius
        return search(source.queries.batch(span), **options)

    names = source.query_names()
    for span, found in source.in_batches("Searching", ask):
        counts = np.fromiter(map(len, found.ids), np.int64)
        ranks = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts) + 1
        parts = (found.ids, found.distances, found.labels, found.targets, *(found.tags or {}).values())
        yield [np.repeat(names[span], counts), ranks, *(_flat(part) for part in parts if part is not None)]


def _flat(by_query: Array | list[Array]) -> Array:
    if isinstance(by_query, list):
        return np.concatenate(by_query) if by_query else np.empty(0, np.int64)
    return by_query.reshape(-1, *by_query.shape[2:])
