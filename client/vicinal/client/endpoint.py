"""Where a server is, how to reach it, and how to report that a call to it failed."""

import re
from dataclasses import dataclass
from typing import Any

from grpc import StatusCode

from vicinal.values.errors import InvalidInput, VicinalError, quoted
from vicinal.values.options import real_number
from vicinal.wire.status import REASON_KEY, Status, error_of

DEFAULT_ADDRESS = "127.0.0.1:50051"

_THIS_MACHINE = re.compile(r"unix:.*|(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_LONGEST_TIMEOUT = 1e9  # gRPC takes a deadline that overflows as one that has passed.


@dataclass(frozen=True)
class Endpoint:
    address: str
    timeout: float | None

    def __post_init__(self) -> None:
        if not isinstance(self.address, str) or not self.address or not self.address.isprintable():
            raise InvalidInput(f"a server's address is HOST:PORT, not {quoted(self.address)}")
        if self.timeout is not None and not 0 < real_number("timeout", self.timeout) <= _LONGEST_TIMEOUT:
            raise InvalidInput(f"timeout must be a number of seconds above 0, or None, not {self.timeout}")

    def channel_options(self) -> list[tuple[str, int]]:
        return [
            ("grpc.enable_http_proxy", not _THIS_MACHINE.fullmatch(self.address)),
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
        if code is StatusCode.UNAVAILABLE:
            message = f"no server answers at {self.address}: is `vicinal serve` running there? ({message})"
        elif code is StatusCode.DEADLINE_EXCEEDED and self.timeout is not None:
            message = f"the server at {self.address} did not answer within the timeout of {self.timeout:g} s"
        elif not reason:
            message = f"the call to {self.address} failed with {code.name}: {message}"
        return error_of(Status(code, message, reason))
