"""How a server is set up."""

import socket
from dataclasses import dataclass
from ipaddress import ip_address
from typing import NamedTuple

from vicinal.client.endpoint import DEFAULT_ADDRESS
from vicinal.values.errors import InvalidInput, VicinalError, quoted
from vicinal.values.options import whole_number


@dataclass(frozen=True)
class Settings:
    """Addresses are HOST:PORT, where port 0 picks a free one. No `threads` follows the CPU quota."""

    listen: str = DEFAULT_ADDRESS
    admin_listen: str = "127.0.0.1:9464"
    threads: int | None = None
    metric_plugin: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.address()
        self.admin_address()
        if self.threads is not None:
            whole_number("threads", self.threads, 1)

    def address(self) -> "Address":
        return Address.parse("--listen", self.listen)

    def admin_address(self) -> "Address | None":
        return None if self.admin_listen == "off" else Address.parse("--admin-listen", self.admin_listen)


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

    def check(self) -> bool:
        """Refuse an address that cannot be bound, with the cause, and say whether it is loopback."""
        try:
            with socket.create_server((self.host, self.port), family=self.family) as probe:
                return ip_address(probe.getsockname()[0]).is_loopback
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise VicinalError(f"cannot listen on {self}: {cause}; choose another with {self.flag}") from None
