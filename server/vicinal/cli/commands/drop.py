import click

from vicinal.cli import flags
from vicinal.cli.console import note
from vicinal.values.errors import quoted


@click.command()
@click.argument("name")
@flags.server(required=True)
def drop(name: str, server: str) -> None:
    """Remove the model NAME from a server.

    \b
    Example:
      vicinal drop crowd --server 127.0.0.1:50051
    """
    from vicinal.client import Client

    with Client(server) as client:
        client.drop(name)
    note(f"Dropped {quoted(name)}.")
