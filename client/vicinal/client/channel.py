"""One gRPC channel, and the two ways to wait for its calls: by blocking, and on an event loop.

The async forms use the same channel. grpc.aio's would tie a client to one loop, and it can lose the
status of a call that is refused during its upload.

A call that ends as UNAVAILABLE is made again, unless some of its reply has been handed on.
"""

import asyncio
import os
import threading
import time
from collections.abc import AsyncGenerator, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import grpc

from vicinal.client.endpoint import Endpoint
from vicinal.client.forks import fork_guard
from vicinal.client.progress import Messages
from vicinal.client.retries import Retries
from vicinal.values.errors import Cancelled, InvalidInput, Unavailable, VicinalError
from vicinal.wire.pem import Pems
from vicinal.wire.rpcs import SERVICE


class Interrupted(Unavailable):
    """A stream failed after some of its reply was handed on."""


class _Link(NamedTuple):
    channel: Any
    methods: dict[str | None, Any]
    pems: Pems | None


class Channel:
    """Each process that uses it connects for itself, on its first call."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._lock = threading.Lock()
        self._pems = None if endpoint.tls is None else endpoint.tls.read()
        self._links_of_process: dict[int, list[_Link]] = {}  # Calls may still be using the earlier ones.
        self._closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.endpoint,)

    def unary(self, name: str, request: bytes) -> bytes:
        retries = Retries(self.endpoint)
        while True:
            with fork_guard:
                try:
                    reply: bytes = self._method(name)(request, retries.timeout(), self.endpoint.metadata())
                    return reply
                except grpc.RpcError as failure:
                    error = self._explain(failure)
            if not isinstance(error, Unavailable):
                raise error
            time.sleep(self._pause_after(error, retries))

    async def async_unary(self, name: str, request: bytes) -> bytes:
        retries = Retries(self.endpoint)
        while True:
            try:
                with self._started(name, request, retries) as call:
                    await _end_of(call)
                    reply: bytes = call.result()
                    return reply
            except Unavailable as error:
                await asyncio.sleep(self._pause_after(error, retries))

    def stream(self, name: str | None, request: Messages, retries: Retries) -> Generator[bytes, None, None]:
        """The reply's messages. Dropping the iterator cancels the call."""
        message = None
        while True:
            try:
                with self._started(name, request, retries) as call:
                    while (message := next(call, None)) is not None:
                        yield message
                return
            except Unavailable as error:
                if message is not None:
                    raise Interrupted(f"the reply was cut short: {error}") from None
                time.sleep(self._pause_after(error, retries))

    async def async_stream(
        self, name: str | None, request: Messages, retries: Retries
    ) -> AsyncGenerator[bytes, None]:
        message = None
        while True:
            try:
                # A thread of its own, because a long call must not hold one of the few that the loop has.
                with (
                    ThreadPoolExecutor(1, "vicinal-stream") as reader,
                    self._started(name, request, retries) as call,
                ):
                    while (message := await asyncio.wrap_future(reader.submit(next, call, None))) is not None:
                        yield message
                return
            except Unavailable as error:
                if message is not None:
                    raise Interrupted(f"the reply was cut short: {error}") from None
                await asyncio.sleep(self._pause_after(error, retries))

    def disconnect(self) -> None:
        self._closed = True
        for link in self._links_of_process.get(os.getpid(), ()):
            link.channel.close()

    @contextmanager
    def _started(self, name: str | None, request: bytes | Messages, retries: Retries) -> Iterator[Any]:
        """A call that runs in the background until the block ends."""
        with fork_guard:
            method, options = self._method(name), (retries.timeout(), self.endpoint.metadata())
            is_unary = isinstance(request, bytes)
            call = method.future(request, *options) if is_unary else method(iter(request), *options)
            try:
                yield call
            except grpc.RpcError as failure:
                raise self._explain(failure) from None
            finally:
                if not fork_guard.is_broken:
                    call.cancel()

    def _explain(self, failure: grpc.RpcError) -> VicinalError:
        """A server that is stopping cancels the calls that it has not begun. Another may take them."""
        error = self.endpoint.explain(failure)
        if isinstance(error, Cancelled) and not self._closed:
            return Unavailable(
                f"the server at {self.endpoint.address} cancelled the call: it is stopping, "
                "or the reply went unread for too long"
            )
        return error

    def _pause_after(self, error: Unavailable, retries: Retries) -> float:
        if self.endpoint.tls is not None:
            with suppress(InvalidInput):  # The files may be half replaced.
                self._pems = self.endpoint.tls.read(self._pems)
        return retries.pause_after(error)

    def _method(self, name: str | None) -> Any:
        if self._closed:
            raise VicinalError(f"the client of {self.endpoint.address} is closed")
        links = self._links_of_process.setdefault(os.getpid(), [])
        if not links or links[-1].pems != self._pems:
            with self._lock:
                if not links or links[-1].pems != self._pems:
                    links.append(self._connect(self._pems))
        return links[-1].methods[name]

    def _connect(self, pems: Pems | None) -> _Link:
        address, options = self.endpoint.address, self.endpoint.channel_options()
        if pems is None:
            link = _Link(grpc.insecure_channel(address, options), {}, pems)
        else:
            link = _Link(grpc.secure_channel(address, grpc.ssl_channel_credentials(*pems), options), {}, pems)
        for method in SERVICE.methods:
            kind = link.channel.stream_stream if method.client_streaming else link.channel.unary_unary
            link.methods[method.name] = kind(f"/{SERVICE.full_name}/{method.name}", _registered_method=True)
        return link


def _end_of(call: Any) -> asyncio.Future[None]:
    ended = Future[None]()
    ended.set_running_or_notify_cancel()  # So that only the call can end it.
    call.add_done_callback(lambda _: ended.set_result(None))
    return asyncio.wrap_future(ended)
