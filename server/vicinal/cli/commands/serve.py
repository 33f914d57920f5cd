from typing import Any

import click


@click.command(context_settings={"auto_envvar_prefix": "VICINAL"})
@click.option(
    "--listen",
    metavar="HOST:PORT",
    show_envvar=True,
    help="Where to serve gRPC. Port 0 picks a free one. The default is 127.0.0.1:50051.",
)
@click.option(
    "--admin-listen",
    metavar="HOST:PORT|off",
    show_envvar=True,
    help="Where to serve /metrics, /healthz and /readyz. The default is 127.0.0.1:9464.",
)
@click.option(
    "--threads",
    type=click.IntRange(1),
    metavar="N",
    show_envvar=True,
    help="Threads that compute. The default is one for each core.",
)
@click.option(
    "--metric-plugin",
    multiple=True,
    metavar="NAME=MODULE:OBJECT",
    show_envvar=True,
    help="Add a metric of your own, which requests ask for by NAME. Repeatable.",
)
def serve(**given: Any) -> None:
    """Run the gRPC service until it is stopped.

    It prints `ready on HOST:PORT` once it can answer. Ctrl-C or SIGTERM lets running calls finish.

    \b
    Examples:
      vicinal serve
      vicinal serve --listen 127.0.0.1:0 --admin-listen off
    """
    from vicinal import server

    server.serve(server.Settings(**{name: value for name, value in given.items() if value is not None}))
