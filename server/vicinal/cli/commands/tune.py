import re
from typing import Any

import click

from vicinal.cli import flags
from vicinal.cli.writing.output import Output
from vicinal.cli.writing.picture import Picture
from vicinal.values.tuning import DEFAULT_FOLDS, LARGEST_DEFAULT_K, LEAVE_ONE_OUT, MOST_CANDIDATES

_SPAN = re.compile(r"\s*([0-9]{1,18})(?:-([0-9]{1,18})(?:/([1-9][0-9]{0,17}))?)?\s*")


def _ks(_context: click.Context, _flag: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    ks: list[int] = []
    for part in text.split(","):
        span = _SPAN.fullmatch(part)
        if not span or not (some := range(int(span[1]), int(span[2] or span[1]) + 1, int(span[3] or 1))):
            raise click.BadParameter("give numbers and ranges, such as 1,3,5 or 1-50, or 1-99/2 for odd ones")
        if len(ks) + len(some) > MOST_CANDIDATES:
            raise click.BadParameter(
                f"give at most {MOST_CANDIDATES:,}: a range such as 1-999/10 takes steps"
            )
        ks += some
    return ks


def _folds(_context: click.Context, _flag: click.Parameter, text: str) -> int | str:
    try:
        return text if text == LEAVE_ONE_OUT else int(text)
    except ValueError:
        raise click.BadParameter(f"give a count, or {LEAVE_ONE_OUT} to leave one row out at a time") from None


@click.command(context_settings={"show_default": True})
@click.option(
    "--ks", metavar="1,3,5-9", callback=_ks, help=f"The ks to try.  [default: 1-{LARGEST_DEFAULT_K}]"
)
@click.option(
    "--folds", metavar="N|loo", default=str(DEFAULT_FOLDS), callback=_folds, help="How to hold out."
)
@flags.metrics("The metrics to try.  [default: --metric, or else euclidean,manhattan,cosine]")
@flags.vote("For the folds, and for --ties random.")
@click.option(
    "--show",
    type=click.Choice(["best", "scores", "suspects"]),
    default="best",
    help="Write each candidate's best k, its score at every k, or the rows that the winner doubts.",
)
@flags.plot("the score against k")
@flags.source
@flags.output
def tune(
    inputs: flags.Inputs,
    output: Output,
    picture: Picture | None,
    metrics: tuple[str, ...],
    show: str,
    **options: Any,
) -> None:
    """Choose k, the metric and the scaling by cross-validation.

    It compares raw with standardized rows, unless --standardize settles that, and prints the winning command.

    \b
    Examples:
      vicinal tune crowd.csv --label group --plot k.png
      vicinal tune crowd.csv --target weight --ignore group --ks 1-5 --metrics euclidean,chebyshev
    """
    from vicinal import plots
    from vicinal.cli import tuning
    from vicinal.cli.source import for_comparing, open_source

    tuning.require_outcomes(inputs)
    inputs.spare(output=output, plot=picture)
    with open_source(for_comparing(inputs, metrics)) as source:
        tunings = tuning.compare(source, inputs.fitting, metrics, options)
    if picture:
        picture.write(plots.score_curves(*tunings))
    output.write(*tuning.TABLES[show](tunings))
    tuning.announce(tunings, source, inputs)
