from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from vicinal.cli.flags import Decorator
from vicinal.wire.limits import Limits, flag_of


def _file(flag: str, text: str) -> Decorator:
    return click.option(flag, type=click.Path(path_type=Path), metavar="FILE", show_envvar=True, help=text)


def _limit_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    for limit in reversed(fields(Limits)):
        is_size = limit.default is None
        default = "the container's or the machine's" if is_size else f"{limit.default:,}"
        command = click.option(
            flag_of(limit.name),
            type=str if is_size else int,
            metavar="SIZE" if is_size else "N",
            show_envvar=True,
            help=f"{limit.metadata['meaning']}. The default is {default}.",
        )(command)
    return command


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
    "--store",
    metavar="DIRECTORY|s3://BUCKET/PREFIX|memory",
    show_envvar=True,
    help="Where models are kept; `memory` forgets them on exit. The default is in your data directory.",
)
@click.option(
    "--instance-credentials",
    is_flag=True,
    show_envvar=True,
    help="Without AWS keys, ask the cloud for this machine's or pod's credentials to S3.",
)
@click.option(
    "--ray",
    metavar="ADDRESS",
    show_envvar=True,
    help="A running Ray cluster, which holds the rows of models that are fitted with shards.",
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
@_file("--token-file", "Tokens that may do anything, one a line, beside those in VICINAL_TOKEN.")
@_file("--read-token-file", "Tokens that may only read, beside those in VICINAL_READ_TOKEN.")
@_file("--tls-cert", "The server's certificate chain, in PEM form.")
@_file("--tls-key", "The certificate's key.")
@_file("--tls-client-ca", "Let in only callers with a certificate from this authority.")
@click.option(
    "--allow-anonymous", is_flag=True, show_envvar=True, help="Listen beyond loopback with no credentials."
)
@click.option("--allow-plaintext", is_flag=True, show_envvar=True, help="Listen beyond loopback with no TLS.")
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    show_envvar=True,
    help="How the log is written to standard error. The default is text.",
)
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning"]),
    show_envvar=True,
    help="The default, info, logs the calls that fail; debug logs every call.",
)
@_limit_flags
def serve(**given: Any) -> None:
    """Run the gRPC service until it is stopped.

    It prints `ready on HOST:PORT` once it can answer. Ctrl-C or SIGTERM lets running calls finish.
    Token and TLS files are read again when they change.

    \b
    Examples:
      vicinal serve
      vicinal serve --listen 127.0.0.1:0 --admin-listen off
    """
    from vicinal import server

    given = {name: value for name, value in given.items() if value is not None}
    limits = Limits(**{limit.name: given.pop(limit.name) for limit in fields(Limits) if limit.name in given})
    server.serve(server.Settings(**given, limits=limits))
