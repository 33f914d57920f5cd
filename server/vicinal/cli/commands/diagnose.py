import click

from vicinal.cli import flags
from vicinal.cli.writing.output import Output
from vicinal.cli.writing.picture import Picture
from vicinal.values.requests import DEFAULT_K


@click.command(epilog=flags.INPUTS_HELP, context_settings={"show_default": True})
@flags.metrics("Also measure the contrast of these.  [default: with --plot, all that need no --p]")
@click.option("--seed", default=0, help="For the sample that is taken of many rows.")
@flags.plot("the column shares, the contrasts and, for two columns, the decision maps and unit balls")
@click.option("-k", "--k", default=DEFAULT_K, type=click.IntRange(1), help="How many rows vote in the maps.")
@flags.inputs
@flags.output
def diagnose(
    inputs: flags.Inputs, output: Output, picture: Picture | None, metrics: tuple[str, ...], seed: int, k: int
) -> None:
    """Show what the metric makes of the rows, and warn of what looks wrong.

    It measures from the queries to the rows or, without queries, between the rows.

    \b
    Examples:
      vicinal diagnose crowd.csv --label group
      vicinal diagnose crowd.csv --label group --row 150,45 -k 3 --plot report.png
    """
    from vicinal.cli import diagnosing
    from vicinal.cli.source import for_comparing, open_source

    inputs.spare(output=output, plot=picture)
    with open_source(for_comparing(inputs, metrics)) as source:
        choices = diagnosing.choices(source, inputs.fitting, metrics, drawing=picture is not None)
        queries = source.queries and source.queries.batch(slice(None))
        found = [source.model.diagnose(queries, metric=each.name, p=each.p, seed=seed) for each in choices]
        if picture:
            picture.write(diagnosing.report(found, source, choices, k))
        output.write(diagnosing.COLUMNS, [diagnosing.findings(found)])
