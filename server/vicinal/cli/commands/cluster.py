import re
from typing import Any

import click

from vicinal.cli import flags
from vicinal.cli.console import progress
from vicinal.cli.writing.output import Output
from vicinal.cli.writing.picture import Picture
from vicinal.values.clustering import METHODS
from vicinal.values.errors import InvalidInput


def _grid(_context: click.Context, _flag: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"\s*([0-9]{1,9})\s*[,xX×]\s*([0-9]{1,9})\s*", text)):
        raise click.BadParameter("give rows and columns, such as 10,20 or 10x20")
    return int(sides[1]), int(sides[2])


def _elsewhere(flag: str, ours: str) -> flags.Decorator:
    """Answer the name that other tools have for an option with ours."""

    def refuse(_context: click.Context, _flag: click.Parameter, value: str | None) -> None:
        if value is not None:
            raise click.UsageError(f"No such option {flag!r}. Did you mean {ours!r}?")

    return click.option(flag, hidden=True, expose_value=False, callback=refuse)


@click.command(
    epilog="SOURCE is a CSV, TSV, Parquet, JSON Lines, Excel or .npy file, or - for standard input."
)
@click.option("--method", type=click.Choice(list(METHODS), case_sensitive=False), required=True)
@click.option("--radius", type=float, help="dbscan: how near a neighbor is, in the metric's own units.")
@click.option(
    "--min-samples", type=int, help="dbscan, hdbscan: the rows that make a place dense.  [default: 5]"
)
@click.option("--min-cluster-size", type=int, help="hdbscan: the smallest group.  [default: 5]")
@click.option("--n-clusters", type=int, help="Linkages, kmeans, kmedoids: how many groups.")
@click.option("--height", type=float, help="Linkages: merge up to this height, in place of --n-clusters.")
@click.option("--seed", type=int, help="kmeans, kmedoids, som.  [default: 0]")
@click.option("--restarts", type=int, help="kmeans: keep the best of this many runs.  [default: 1]")
@click.option("--max-iterations", type=int, help="kmeans: the most rounds in a run.  [default: 300]")
@click.option("--grid", metavar="ROWS,COLUMNS", callback=_grid, help="som: the size of the map.")
@click.option("--epochs", type=int, help="som: how many rounds.  [default: 40]")
@click.option(
    "--centers",
    type=flags.WRITABLE,
    callback=lambda _context, _flag, path: path and Output(path=path),
    help="kmeans, som: write the centers to this .csv or .json file, group 0 first.",
)
@_elsewhere("--eps", "--radius")
@_elsewhere("-k", "--n-clusters")
@flags.plot("the groups, a linkage's dendrogram or the map")
@flags.source_and_init
@flags.output
def cluster(
    inputs: flags.Inputs,
    output: Output,
    picture: Picture | None,
    centers: Output | None,
    method: str,
    **options: Any,
) -> None:
    """Find groups among the rows.

    It writes each row, in order, with its own columns and its group. Noise is -1. The linkages are single,
    complete, average and ward. ward, kmeans and som take the euclidean metric alone.

    \b
    Examples:
      vicinal cluster crowd.csv --ignore group --method dbscan --radius 20 --min-samples 2
      vicinal cluster crowd.csv --ignore group --method average --n-clusters 3 --plot tree.png
      vicinal cluster crowd --method kmedoids --n-clusters 2 --metric manhattan --server 127.0.0.1:50051
    """
    from vicinal.cli import clustering
    from vicinal.cli.source import open_source

    clustering.check_options(method, options, inputs)
    if centers and method not in ("kmeans", "som"):
        raise InvalidInput(f"--centers is for kmeans and som, not {method}")
    inputs.spare(output=output, centers=centers, plot=picture)
    with open_source(inputs) as source:
        fitting, init = inputs.fitting, source.queries and source.queries.batch(slice(None))
        with progress("Clustering") as report:
            found = source.model.cluster(
                method, metric=fitting.metric, p=fitting.p, progress=report, init=init, **options
            )
        source.require_unchanged(found.version)
        clustering.summarize(found, options["grid"])
        if centers:
            clustering.write_centers(found, source, centers)
        if picture:
            picture.write(clustering.draw(found, source, options["grid"], fitting.metric))
        clustering.write_rows(found, source, options["grid"], output)
