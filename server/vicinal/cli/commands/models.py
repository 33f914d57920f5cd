import click
import numpy as np

from vicinal.cli import flags
from vicinal.cli.writing.output import Output

_SHOWN = (
    "name",
    "rows",
    "columns",
    "metric",
    "p",
    "standardize",
    "pca",
    "has_labels",
    "has_targets",
    "version",
    "bytes",
    "unavailable",
)


@click.command()
@flags.server(required=True)
@flags.output
def models(server: flags.Remote, output: Output) -> None:
    """List the models on a server.

    \b
    Example:
      vicinal models --server 127.0.0.1:50051
    """

    with server.connect() as client:
        found = client.models()
    output.write(_SHOWN, [[np.array([getattr(info, name) for info in found], object) for name in _SHOWN]])
