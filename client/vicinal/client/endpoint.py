"""Where a server is, how to reach it, and how to report that a call to it failed."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from grpc import StatusCode

from vicinal.client.tls import Tls
from vicinal.values.errors import InvalidInput, VicinalError, quoted
from vicinal.values.options import real_number
from vicinal.wire.status import REASON_KEY, Status, error_of
from vicinal.wire.tokens import TOKEN_KEY, checked_token

DEFAULT_ADDRESS = "127.0.0.1:50051"

_THIS_MACHINE = re.compile(r"unix:.*|(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_LONGEST_TIMEOUT = 1e9  # gRPC takes a deadline that overflows as one that has passed.


@dataclass(frozen=True)
class Endpoint:
    address: str
    timeout: float | None
    retry_seconds: float | None
    token: str | Callable[[], str] | None = field(repr=False)
    tls: Tls | None

    def __post_init__(self) -> None:
        if not isinstance(self.address, str) or not self.address or not self.address.isprintable():
            raise InvalidInput(f"a server's address is HOST:PORT, not {quoted(self.address)}")
        if self.address.startswith(("http://", "https://", "grpc://")):
            raise InvalidInput(f"a server's address is HOST:PORT, not a URL: {quoted(self.address)}")
        if self.timeout is not None and not 0 < real_number("timeout", self.timeout) <= _LONGEST_TIMEOUT:
            raise InvalidInput(f"timeout must be a number of seconds above 0, or None, not {self.timeout}")
        if self.retry_seconds is not None and real_number("retry_seconds", self.retry_seconds) < 0:
            raise InvalidInput(f"retry_seconds must be 0 or more, or None, not {self.retry_seconds}")
        if not callable(self.token):
            self.metadata()

    def require_private(self) -> None:
        if self.token is not None and not _THIS_MACHINE.fullmatch(self.address):
            raise InvalidInput(
                f"the token would travel to {self.address} unencrypted: use TLS (tls=, or --tls), "
                "or accept that with tls=False (--no-tls)"
            )

    def metadata(self) -> tuple[tuple[str, str]] | None:
        if self.token is None:
            return None
        token = checked_token(self.token() if callable(self.token) else self.token, "`token`")
        return ((TOKEN_KEY, f"Bearer {token}"),)

    def channel_options(self) -> list[tuple[str, int | str]]:
        server_name = self.tls and self.tls.server_name
        return [
            *([("grpc.ssl_target_name_override", server_name)] if server_name else []),
            ("grpc.enable_http_proxy", not _THIS_MACHINE.fullmatch(self.address)),
            # Calls go to each of a name's addresses in turn. It is looked up again when a connection ends.
            ("grpc.lb_policy_name", "round_robin"),
            ("grpc.dns_min_time_between_resolutions_ms", 1000),
            # A machine that vanishes closes no connection, so calls to it would never end.
            ("grpc.keepalive_time_ms", 20_000),
            ("grpc.keepalive_timeout_ms", 20_000),
            ("grpc.http2.ping_timeout_ms", 20_000),
            ("grpc.http2.max_pings_without_data", 0),
            # Calls fail at once until the next attempt to connect, so a server that is back is tried soon,
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            # and a new client does not inherit another's failure.
            ("grpc.use_local_subchannel_pool", True),
            # Without this, gRPC keeps a copy of each request in case it must be sent again.
            ("grpc.enable_retries", False),
            ("grpc.enable_channelz", False),  # Bookkeeping on each call, which nothing reads.
        ]

    def explain(self, failure: Any) -> VicinalError:
        """The error to raise for a failed gRPC call."""
        code, message = failure.code(), failure.details() or ""
        reason = next((value for key, value in failure.trailing_metadata() or () if key == REASON_KEY), "")
        if reason:
            return error_of(Status(code, message, reason))
        if code is StatusCode.UNAVAILABLE:
            how = "without TLS" if self.tls is None else "with TLS, and does each end trust the other"
            message = (
                f"no server answers at {self.address}: is `vicinal serve` running there, {how}? ({message})"
            )
        elif code is StatusCode.DEADLINE_EXCEEDED and self.timeout is not None:
            message = f"the server at {self.address} did not answer within the timeout of {self.timeout:g} s"
        else:
            message = f"the call to {self.address} failed with {code.name}: {message}"
        return error_of(Status(code, message, reason))
