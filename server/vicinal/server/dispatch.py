"""From gRPC's calls to the service's handlers: guards, cancellation, errors and metrics, once for every RPC.

Every method is registered as taking a stream, which is the same on the wire. Otherwise gRPC would wait for
a unary call's message, and take it in, before any guard had seen the call.
"""

import threading
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import grpc
from grpc import ServicerContext, StatusCode

from vicinal.server.access import Right, right_for
from vicinal.server.call import Call, Handler
from vicinal.server.guards import Guards
from vicinal.server.logs import Trace
from vicinal.server.outcome import fail
from vicinal.server.telemetry import MethodMeter, Telemetry
from vicinal.values.errors import Cancelled, InvalidInput
from vicinal.values.job import Job
from vicinal.wire.framing import MESSAGE_BYTES, one_message, stream_messages
from vicinal.wire.limits import Allowance
from vicinal.wire.rpcs import Rpc
from vicinal.wire.status import ReplyTooLarge

_Methods: TypeAlias = "dict[str, grpc.RpcMethodHandler[bytes, bytes]]"


def grpc_methods(handlers: dict[Rpc, Handler], guards: Guards, telemetry: Telemetry) -> _Methods:
    """They take and give bytes, since `vicinal.wire` does its own parsing."""
    methods: _Methods = {}
    for rpc, handler in handlers.items():
        method = _Method(rpc, handler, right_for(rpc.name), guards, telemetry.meter(rpc.name))
        methods[rpc.name] = grpc.stream_unary_rpc_method_handler(partial(_unary, method))
        if rpc.stream_name is not None:
            stream: Any = partial(_Stream.serve, method._replace(meter=telemetry.meter(rpc.stream_name)))
            stream.experimental_non_blocking = True  # gRPC then passes `send`, which any thread may call.
            methods[rpc.stream_name] = grpc.stream_stream_rpc_method_handler(stream)
    return methods


class _Method(NamedTuple):
    rpc: Rpc
    handler: Handler
    right: Right
    guards: Guards
    meter: MethodMeter


def _unary(method: _Method, messages: Iterator[bytes], context: ServicerContext) -> bytes:
    rpc, handler, right, guards, meter = method
    trace, code = Trace(rpc.name, context), StatusCode.OK
    try:
        guards.admit(context, right)
        message = guards.stalls.wait(context, partial(next, messages, None), context.cancel)
        if message is None:
            raise InvalidInput("the call ended before its message")
        with guards.budget.loan() as loan:
            sent = rpc.request.read(message, Allowance(guards.limits, loan))
            trace.head = sent.head
            reply = one_message(handler(Call(sent, (), _tied_to(context, Job(loan=loan)))))
        if reply is None:
            raise ReplyTooLarge(
                f"the reply does not fit in one message (message_bytes is {MESSAGE_BYTES:,}): "
                f"call {rpc.stream_name}, which takes the same request"
            )
    except Exception as error:
        code, reply = fail(rpc.name, error, context), b""
    guards.leave(context)
    meter.record(code, trace.end(code))
    return reply


class _Stream:
    """One streaming call. If its caller stalls, the guards' thread ends it, or frees what it holds."""

    def __init__(
        self, method: _Method, context: ServicerContext, send: Callable[[bytes | None], None]
    ) -> None:
        self._method, self._context, self._send = method, context, send
        self._trace = Trace(str(method.rpc.stream_name), context)
        self._ending = threading.Lock()
        self._code: StatusCode | None = None

    @classmethod
    def serve(
        cls, method: _Method, messages: Iterator[bytes], context: ServicerContext, send: Callable[..., None]
    ) -> None:
        guards, call = method.guards, cls(method, context, send)
        job = _tied_to(context, Job(loan=guards.budget.loan()))
        replies = call._replies(messages, job)
        relieve = partial(call._stop_work, replies, job)
        try:
            guards.admit(context, method.right)
            for reply in replies:
                guards.stalls.wait(context, partial(send, reply), relieve)
                if not context.is_active():
                    raise Cancelled
        except Exception as error:
            relieve()
            code = call._end(error)
        else:
            code = call._end(None)
        method.meter.record(code, call._trace.end(code))

    def _replies(self, messages: Iterator[bytes], job: Job) -> Generator[bytes, None, None]:
        rpc, handler, _, guards, _ = self._method
        messages = guards.stalls.watched(messages, self._context, lambda: self._end(guards.stalls.error()))
        with job.loan:
            if (first := next(messages, None)) is None:
                raise InvalidInput("the stream ended before its first message")
            sent = rpc.request.read_first(first, Allowance(guards.limits, job.loan, guards.spool))
            self._trace.head = sent.head
            yield from stream_messages(handler(Call(sent, messages, job, is_stream=True)))

    def _stop_work(self, replies: Generator[bytes, None, None], job: Job) -> None:
        """A reader that comes back learns why from the status, which cannot overtake an unread message."""
        job.cancel()
        with self._ending:
            replies.close()

    def _end(self, error: Exception | None) -> StatusCode:
        with self._ending:
            if self._code is None:
                name = self._method.rpc.name
                self._code = StatusCode.OK if error is None else fail(name, error, self._context)
                self._method.guards.leave(self._context)
                self._send(None)
            return self._code


def _tied_to(context: ServicerContext, job: Job) -> Job:
    """The job is cancelled when the call ends, however it does."""
    if not context.add_callback(job.cancel):
        job.cancel()
    return job
