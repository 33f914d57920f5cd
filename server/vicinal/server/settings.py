"""How a server is set up."""

import os
import socket
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Literal, NamedTuple

from vicinal.client.endpoint import DEFAULT_ADDRESS
from vicinal.server.access import Access, Tokens
from vicinal.server.store.opening import default_location
from vicinal.server.tls import ServerTls
from vicinal.values.errors import InvalidInput, VicinalError, quoted
from vicinal.values.options import whole_number
from vicinal.wire.limits import Limits


@dataclass(frozen=True)
class Settings:
    """Addresses are HOST:PORT, where port 0 picks a free one. No `threads` follows the CPU quota."""

    listen: str = DEFAULT_ADDRESS
    admin_listen: str = "127.0.0.1:9464"
    threads: int | None = None
    metric_plugin: tuple[str, ...] = ()
    store: str | Path = field(default_factory=default_location)
    instance_credentials: bool = False
    ray: str | None = None
    limits: Limits = field(default_factory=Limits)
    token: str | None = field(default_factory=lambda: os.environ.get("VICINAL_TOKEN"), repr=False)
    read_token: str | None = field(default_factory=lambda: os.environ.get("VICINAL_READ_TOKEN"), repr=False)
    token_file: Path | None = None
    read_token_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    allow_anonymous: bool = False
    allow_plaintext: bool = False
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning"] = "info"

    def __post_init__(self) -> None:
        self.address()
        self.admin_address()
        if self.threads is not None:
            whole_number("threads", self.threads, 1)
        if (self.tls_cert is None) != (self.tls_key is None) or (self.tls_client_ca and not self.tls_cert):
            raise InvalidInput("TLS needs both --tls-cert and --tls-key")
        if not self.address().is_loopback():
            self._require_guards()

    def access(self) -> Access:
        return Access(
            Tokens("VICINAL_TOKEN", self.token, self.token_file),
            Tokens("VICINAL_READ_TOKEN", self.read_token, self.read_token_file),
        )

    def tls(self) -> ServerTls | None:
        return None if self.tls_cert is None else ServerTls(self.tls_client_ca, self.tls_key, self.tls_cert)

    def address(self) -> "Address":
        return Address.parse("--listen", self.listen)

    def admin_address(self) -> "Address | None":
        return None if self.admin_listen == "off" else Address.parse("--admin-listen", self.admin_listen)

    def _require_guards(self) -> None:
        needs = []
        if self.access().is_open and self.tls_client_ca is None and not self.allow_anonymous:
            needs.append("credentials (VICINAL_TOKEN, --token-file or --tls-client-ca) or --allow-anonymous")
        if self.tls_cert is None and not self.allow_plaintext:
            needs.append("TLS (--tls-cert and --tls-key) or --allow-plaintext")
        if needs:
            raise InvalidInput(f"other machines can reach {self.listen}, so it needs {'; and '.join(needs)}")


class Address(NamedTuple):
    """Where to listen, and the flag that says so."""

    flag: str
    host: str
    port: int

    @classmethod
    def parse(cls, flag: str, text: str) -> "Address":
        host, _, port = str(text).rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise InvalidInput(f"{flag} takes HOST:PORT, such as {DEFAULT_ADDRESS}, not {quoted(text)}")
        return cls(flag, host.strip("[]"), int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    def is_loopback(self) -> bool:
        """Whether every address of the host is. It opens no port."""
        try:
            return all(ip_address(found[4][0]).is_loopback for found in socket.getaddrinfo(self.host, None))
        except OSError as error:
            raise self._unusable(error) from None

    def check(self) -> None:
        """Refuse an address that cannot be bound, with the cause."""
        try:
            socket.create_server((self.host, self.port), family=self.family).close()
        except OSError as error:
            raise self._unusable(error) from None

    def _unusable(self, error: OSError) -> VicinalError:
        cause = str(error.strerror).partition(" (")[0]
        return VicinalError(f"cannot listen on {self}: {cause}; choose another with {self.flag}")
