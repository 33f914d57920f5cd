"""The server that a command asks, and how the command proves who it is."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vicinal.cli.flags.grouping import Decorator, group
from vicinal.wire.tokens import read_tokens, split_tokens

if TYPE_CHECKING:
    from vicinal.client import Client


@dataclass(frozen=True)
class Remote:
    address: str
    token_file: Path | None
    tls: bool | None
    tls_ca: Path | None
    tls_client_cert: Path | None
    tls_client_key: Path | None
    tls_server_name: str | None

    def connect(self) -> "Client":
        from vicinal.client import Client, Tls  # It loads gRPC, which --help should not wait for.

        files = Tls(self.tls_ca, self.tls_client_cert, self.tls_client_key, self.tls_server_name)
        return Client(
            self.address, token=self._token(), tls=self.tls if files == Tls() or self.tls is False else files
        )

    def _token(self) -> str | None:
        """The first of several, so that a command can share a server's settings."""
        if self.token_file is not None:
            return read_tokens(self.token_file)[0]
        for variable in ("VICINAL_TOKEN", "VICINAL_READ_TOKEN"):
            if listed := os.environ.get(variable):
                return split_tokens(listed, variable)[0]
        return None


def server(*, required: bool) -> Decorator:
    """The command gets `server`, a `Remote`, or None if it is not required and not given."""

    def flag(flag: str, text: str, **settings: Any) -> Decorator:
        variable = "VICINAL" + flag.partition("/")[0][1:].replace("-", "_").upper()
        return click.option(flag, envvar=variable, show_envvar=True, help=text, **settings)

    def or_none(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def given(server: Remote, **others: Any) -> Any:
            return command(server=None if server.address is None else server, **others)

        return given

    file = {"type": click.Path(path_type=Path), "metavar": "FILE"}
    text = "The server to ask." if required else "Ask this server, where SOURCE is a model's name."
    remote = group(
        "server",
        Remote,
        click.option("--server", "address", metavar="HOST:PORT", required=required, help=text),
        flag("--token-file", "Holds the token, in place of VICINAL_TOKEN.", **file),
        flag("--tls/--no-tls", "Use TLS, or send a token to another machine without it.", default=None),
        flag("--tls-ca", "Use TLS, and trust this authority alone.", **file),
        flag("--tls-client-cert", "A certificate, for a server that asks for one.", **file),
        flag("--tls-client-key", "That certificate's key.", **file),
        flag("--tls-server-name", "The name in the server's certificate.", metavar="NAME"),
    )
    return lambda command: remote(or_none(command))
