"""The flags of a fit."""

from dataclasses import dataclass

import click

from vicinal.cli.flags.grouping import group
from vicinal.cli.flags.reading import layout, roles
from vicinal.cli.reading.columns import Roles
from vicinal.cli.reading.layout import Layout
from vicinal.values.metric import METRIC_NAMES


@dataclass(frozen=True)
class FitOptions:
    """What stays fixed once a model is fitted. Each field goes to `Client.fit` under its own name."""

    standardize: bool
    pca: float | None
    whiten: bool


_options = group(
    "options",
    FitOptions,
    click.option("--standardize", is_flag=True, help="Give each feature mean 0 and deviation 1."),
    click.option(
        "--pca",
        type=float,
        metavar="N|SHARE",
        callback=lambda _context, _flag, keep: int(keep) if keep is not None and keep.is_integer() else keep,
        help="Measure N principal components, or enough for a share of the variance such as 0.95.",
    ),
    click.option("--whiten", is_flag=True, help="Give each principal component variance 1."),
)


@dataclass(frozen=True)
class Fitting:
    """How a file becomes a model."""

    layout: Layout
    roles: Roles
    metric: str | None
    p: float | None
    options: FitOptions
    metric_plugin: tuple[str, ...]


fitting = group(
    "fitting",
    Fitting,
    click.option("--metric", metavar="NAME", help=f"{', '.join(METRIC_NAMES)}. The first is the default."),
    click.option(
        "--metric-plugin",
        multiple=True,
        metavar="NAME=MODULE:OBJECT",
        help="Let --metric NAME mean a function of your own, when SOURCE is a file.",
    ),
    click.option("--p", type=float, help="Minkowski's order."),
    _options,
    roles,
    layout,
)
