"""The flags that commands share. Each group reaches its command as one frozen value."""

from vicinal.cli.flags.fits import Fitting, fitting
from vicinal.cli.flags.grouping import Decorator
from vicinal.cli.flags.operations import metrics, vote, where
from vicinal.cli.flags.reading import layout, roles
from vicinal.cli.flags.remote import Remote, server
from vicinal.cli.flags.sources import INPUTS_HELP, Inputs, inputs, source, source_and_init
from vicinal.cli.flags.writing import WRITABLE, output, plot

__all__ = [
    "INPUTS_HELP",
    "WRITABLE",
    "Decorator",
    "Fitting",
    "Inputs",
    "Remote",
    "fitting",
    "inputs",
    "layout",
    "metrics",
    "output",
    "plot",
    "roles",
    "server",
    "source",
    "source_and_init",
    "vote",
    "where",
]
