"""The options that several operations have. Each reaches its command under its name in Python."""

import click

from vicinal.cli.flags.grouping import Decorator, stacked
from vicinal.values.requests import TIES, WEIGHTS, Vote


def metrics(text: str) -> Decorator:
    return click.option(
        "--metrics",
        metavar="A,B,...",
        callback=lambda _context, _flag, names: () if names is None else tuple(names.split(",")),
        help=text,
    )


def vote(seed_text: str) -> Decorator:
    return stacked(
        click.option(
            "--weights",
            type=click.Choice(WEIGHTS),
            default=Vote.weights,
            help="Each vote is 1, or 1/distance.",
        ),
        click.option(
            "--ties", type=click.Choice(TIES), default=Vote.ties, help="How a tied vote is settled."
        ),
        click.option("--balanced", is_flag=True, help="Divide each class's votes by its number of rows."),
        click.option("--seed", default=Vote.seed, help=seed_text),
    )


where = click.option(
    "--where",
    multiple=True,
    metavar="CONDITION",
    help="Keep only rows whose tag or id passes, as in color=red,blue or 'year>=2020'. Repeatable.",
)
