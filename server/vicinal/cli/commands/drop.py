import click

from vicinal.cli import flags
from vicinal.cli.console import note
from vicinal.values.errors import quoted


@click.command()
@click.argument("name")
@flags.server(required=True)
def drop(name: str, server: flags.Remote) -> None:
    """Remove the model NAME from a server.

    \b
    Example:
      vicinal drop crowd --server 127.0.0.1:50051
    """

    with server.connect() as client:
        client.drop(name)
    note(f"Dropped {quoted(name)}.")
