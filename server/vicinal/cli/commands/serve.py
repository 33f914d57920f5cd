from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import click

from vicinal.cli.flags import Decorator
from vicinal.wire.limits import Limits, flag_of

_setting = partial(click.option, show_envvar=True)


def _file(flag: str, text: str) -> Decorator:
    return _setting(flag, type=click.Path(path_type=Path), metavar="FILE", help=text)


def _limit_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    for limit in reversed(fields(Limits)):
        is_size = limit.default is None
        default = "the container's or the machine's" if is_size else f"{limit.default:,}"
        command = _setting(
            flag_of(limit.name),
            type=str if is_size else int,
            metavar="SIZE" if is_size else "N",
            help=f"{limit.metadata['meaning']}. The default is {default}.",
        )(command)
    return command


@click.command(context_settings={"auto_envvar_prefix": "VICINAL"})
@_setting(
    "--listen",
    metavar="HOST:PORT",
    help="Where to serve gRPC. Port 0 picks a free one. The default is 127.0.0.1:50051.",
)
@_setting(
    "--admin-listen",
    metavar="HOST:PORT|off",
    help="Where to serve /metrics, /healthz and /readyz. The default is 127.0.0.1:9464.",
)
@_setting(
    "--store",
    metavar="DIRECTORY|s3://BUCKET/PREFIX|memory",
    help="Where models are kept; `memory` forgets them on exit. The default is in your data directory.",
)
@_setting(
    "--instance-credentials",
    is_flag=True,
    help="Without AWS keys, ask the cloud for this machine's or pod's credentials to S3.",
)
@_setting(
    "--ray",
    metavar="ADDRESS",
    help="A running Ray cluster, which holds the rows of models that are fitted with shards.",
)
@_setting(
    "--threads",
    type=click.IntRange(1),
    metavar="N",
    help="Threads that compute. The default is one for each core.",
)
@_setting(
    "--metric-plugin",
    multiple=True,
    metavar="NAME=MODULE:OBJECT",
    help="Add a metric of your own, which requests ask for by NAME. Repeatable.",
)
@_file("--token-file", "Tokens that may do anything, one a line, beside those in VICINAL_TOKEN.")
@_file("--read-token-file", "Tokens that may only read, beside those in VICINAL_READ_TOKEN.")
@_file("--tls-cert", "The server's certificate chain, in PEM form.")
@_file("--tls-key", "The certificate's key.")
@_file("--tls-client-ca", "Let in only callers with a certificate from this authority.")
@_setting("--allow-anonymous", is_flag=True, help="Listen beyond loopback with no credentials.")
@_setting("--allow-plaintext", is_flag=True, help="Listen beyond loopback with no TLS.")
@_setting(
    "--log-format",
    type=click.Choice(["text", "json"]),
    help="How the log is written to standard error. The default is text.",
)
@_setting(
    "--log-level",
    type=click.Choice(["debug", "info", "warning"]),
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
