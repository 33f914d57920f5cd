"""One gRPC channel, and the two ways to wait for its calls: by blocking, and on an event loop.

The async forms use the same channel. grpc.aio's would tie a client to one loop, and it can lose the
status of a call that is refused during its upload.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import grpc

from vicinal.client.endpoint import Endpoint
from vicinal.client.forks import fork_guard
from vicinal.values.errors import VicinalError
from vicinal.wire.rpcs import SERVICE


class Channel:
    """It connects on first use, so it can be made before a fork."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._lock = threading.Lock()
        self._channel: Any = None
        self._methods: dict[str | None, Any] = {}
        self._closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.endpoint,)

    def unary(self, name: str, request: bytes) -> bytes:
        try:
            reply: bytes = self._method(name)(request, self.endpoint.timeout)
        except grpc.RpcError as failure:
            raise self.endpoint.explain(failure) from None
        return reply

    async def async_unary(self, name: str, request: bytes) -> bytes:
        call, ended = self._method(name).future(request, self.endpoint.timeout), Future[None]()
        ended.set_running_or_notify_cancel()
        call.add_done_callback(lambda _: ended.set_result(None))
        try:
            await asyncio.wrap_future(ended)
            reply: bytes = call.result()
        except grpc.RpcError as failure:
            raise self.endpoint.explain(failure) from None
        finally:
            call.cancel()
        return reply

    def stream(self, name: str | None, request: Iterator[bytes]) -> Iterator[bytes]:
        """The reply's messages. Dropping the iterator cancels the call."""
        call = self._method(name)(request, self.endpoint.timeout)
        try:
            yield from call
        except grpc.RpcError as failure:
            raise self.endpoint.explain(failure) from None
        finally:
            call.cancel()

    async def async_stream(self, name: str | None, request: Iterator[bytes]) -> AsyncIterator[bytes]:
        call = self._method(name)(request, self.endpoint.timeout)
        # A thread of its own, because a long call must not hold one of the few that the loop has.
        with ThreadPoolExecutor(1, "vicinal-stream") as reader:
            try:
                while (message := await asyncio.wrap_future(reader.submit(next, call, None))) is not None:
                    yield message
            except grpc.RpcError as failure:
                raise self.endpoint.explain(failure) from None
            finally:
                call.cancel()

    def disconnect(self) -> None:
        self._closed = True
        if self._channel is not None and not fork_guard.is_inherited():
            self._channel.close()

    def _method(self, name: str | None) -> Any:
        if self._closed:
            raise VicinalError(f"the client of {self.endpoint.address} is closed")
        fork_guard.claim()
        if self._channel is None:
            self._connect()
        return self._methods[name]

    def _connect(self) -> None:
        with self._lock:
            if self._channel is not None:
                return
            channel: Any = grpc.insecure_channel(self.endpoint.address, self.endpoint.channel_options())
            for method in SERVICE.methods:
                kind = channel.stream_stream if method.client_streaming else channel.unary_unary
                path = f"/{SERVICE.full_name}/{method.name}"
                self._methods[method.name] = kind(path, _registered_method=True)
            self._channel = channel
