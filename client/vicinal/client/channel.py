"""One gRPC channel, and the two ways to wait for its calls: by blocking, and on an event loop.

The async forms use the same channel. grpc.aio's would tie a client to one loop, and it can lose the
status of a call that is refused during its upload.
"""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

import grpc

from vicinal.client.endpoint import Endpoint
from vicinal.client.forks import fork_guard
from vicinal.values.errors import VicinalError
from vicinal.wire.rpcs import SERVICE


class _Link(NamedTuple):
    channel: Any
    methods: dict[str | None, Any]


class Channel:
    """Each process that uses it connects for itself, on its first call."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._lock = threading.Lock()
        self._link_of_process: dict[int, _Link] = {}
        self._closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.endpoint,)

    def unary(self, name: str, request: bytes) -> bytes:
        with fork_guard:
            try:
                reply: bytes = self._method(name)(request, self.endpoint.timeout)
            except grpc.RpcError as failure:
                raise self.endpoint.explain(failure) from None
            return reply

    async def async_unary(self, name: str, request: bytes) -> bytes:
        ended = Future[None]()
        ended.set_running_or_notify_cancel()  # So that only the call can end it.
        with self._started(name, request) as call:
            call.add_done_callback(lambda _: ended.set_result(None))
            await asyncio.wrap_future(ended)
            reply: bytes = call.result()
            return reply

    def stream(self, name: str | None, request: Iterator[bytes]) -> Generator[bytes, None, None]:
        """The reply's messages. Dropping the iterator cancels the call."""
        with self._started(name, request) as call:
            yield from call

    async def async_stream(self, name: str | None, request: Iterator[bytes]) -> AsyncGenerator[bytes, None]:
        # A thread of its own, because a long call must not hold one of the few that the loop has.
        with ThreadPoolExecutor(1, "vicinal-stream") as reader, self._started(name, request) as call:
            while (message := await asyncio.wrap_future(reader.submit(next, call, None))) is not None:
                yield message

    def disconnect(self) -> None:
        self._closed = True
        if link := self._link_of_process.get(os.getpid()):
            link.channel.close()

    @contextmanager
    def _started(self, name: str | None, request: bytes | Iterator[bytes]) -> Iterator[Any]:
        """A call that runs in the background until the block ends."""
        with fork_guard:
            method = self._method(name)
            call = (method.future if isinstance(request, bytes) else method)(request, self.endpoint.timeout)
            try:
                yield call
            except grpc.RpcError as failure:
                raise self.endpoint.explain(failure) from None
            finally:
                if not fork_guard.is_broken:
                    call.cancel()

    def _method(self, name: str | None) -> Any:
        if self._closed:
            raise VicinalError(f"the client of {self.endpoint.address} is closed")
        process = os.getpid()
        if process not in self._link_of_process:
            with self._lock:
                self._link_of_process[process] = self._link_of_process.get(process) or self._connect()
        return self._link_of_process[process].methods[name]

    def _connect(self) -> _Link:
        link = _Link(grpc.insecure_channel(self.endpoint.address, self.endpoint.channel_options()), {})
        for method in SERVICE.methods:
            kind = link.channel.stream_stream if method.client_streaming else link.channel.unary_unary
            link.methods[method.name] = kind(f"/{SERVICE.full_name}/{method.name}", _registered_method=True)
        return link
