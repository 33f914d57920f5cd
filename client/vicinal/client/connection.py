"""Calls over one gRPC channel."""

import threading
from collections.abc import Iterable, Iterator
from typing import Any

import grpc

from vicinal.client.endpoint import Endpoint, fork_guard
from vicinal.values.errors import VicinalError
from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part, one_message, stream_messages
from vicinal.wire.rpcs import SERVICE, Rpc
from vicinal.wire.status import ReplyTooLarge


class Connection:
    """It connects on first use, so it can be made before a fork or outside an event loop."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._lock = threading.Lock()
        self._channel: Any = None
        self._methods: dict[str | None, Any] = {}
        self._closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.endpoint,)

    def call(self, rpc: Rpc, request: Iterable[Part], *, short_reply: bool = True) -> Reader:
        """Make a unary call if the request fits one and the reply is likely to; otherwise, stream."""
        parts = list(request)
        if short_reply and (message := one_message(parts)) is not None:
            invoke = self._method(rpc.name)
            try:
                return rpc.reply.read(invoke(message, timeout=self.endpoint.timeout))
            except grpc.RpcError as failure:
                error = self.endpoint.explain(failure)
                if not isinstance(error, ReplyTooLarge):
                    raise error from None
        return self.exchange(rpc, stream_messages(parts))

    def exchange(self, rpc: Rpc, request: Iterator[bytes]) -> Reader:
        """Make a streaming call, and read the whole reply."""
        messages = self.stream(rpc, request)
        reply = rpc.reply.read_first(next(messages))
        for message in messages:
            reply.add(message)
        return reply

    def stream(self, rpc: Rpc, request: Iterator[bytes]) -> Iterator[bytes]:
        """The reply's messages. Dropping the iterator cancels the call."""
        messages = self._method(rpc.stream_name)(request, timeout=self.endpoint.timeout)
        try:
            for message in messages:  # noqa: UP028 - `yield from` has no async form.
                yield message
        except grpc.RpcError as failure:
            raise self.endpoint.explain(failure) from None
        finally:
            messages.cancel()

    def close(self) -> None:
        self._closed = True
        if self._channel is not None and not fork_guard.is_inherited():
            self._channel.close()

    def _method(self, name: str | None) -> Any:
        if self._closed:
            raise VicinalError(f"the client of {self.endpoint.address} is closed")
        fork_guard.claim()
        if self._channel is None:
            self._open()
        return self._methods[name]

    def _open(self) -> None:
        with self._lock:
            if self._channel is not None:
                return
            channel: Any = grpc.insecure_channel(self.endpoint.address, self.endpoint.channel_options())
            for method in SERVICE.methods:
                kind = channel.stream_stream if method.client_streaming else channel.unary_unary
                self._methods[method.name] = kind(
                    f"/{SERVICE.full_name}/{method.name}", _registered_method=True
                )
            self._channel = channel
