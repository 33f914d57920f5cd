"""The server that a command asks, and how the command proves who it is."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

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
