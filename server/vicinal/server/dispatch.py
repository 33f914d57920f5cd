"""From gRPC's calls to the service's handlers: cancellation, errors and metrics, once for every RPC."""

import logging
from collections.abc import Iterator
from time import perf_counter
from typing import TypeAlias

import grpc
from grpc import ServicerContext, StatusCode

from vicinal.server.service import Call, Handler
from vicinal.server.telemetry import MethodMeter, Telemetry
from vicinal.values.errors import Cancelled, InvalidInput, LimitExceeded, VicinalError
from vicinal.values.job import Job
from vicinal.wire.framing import MESSAGE_BYTES, one_message, stream_messages
from vicinal.wire.rpcs import Rpc
from vicinal.wire.status import REASON_KEY, ReplyTooLarge, status_of

_log = logging.getLogger(__name__)
_Methods: TypeAlias = "dict[str, grpc.RpcMethodHandler[bytes, bytes]]"


def grpc_methods(handlers: dict[Rpc, Handler], telemetry: Telemetry) -> _Methods:
    """They take and give bytes, since `vicinal.wire` does its own parsing."""
    methods: _Methods = {}
    for rpc, handler in handlers.items():
        unary = _Method(rpc, handler, telemetry.meter(rpc.name)).unary
        methods[rpc.name] = grpc.unary_unary_rpc_method_handler(unary)
        if rpc.stream_name is not None:
            stream = _Method(rpc, handler, telemetry.meter(rpc.stream_name)).stream
            methods[rpc.stream_name] = grpc.stream_stream_rpc_method_handler(stream)
    return methods


class _Method:
    def __init__(self, rpc: Rpc, handler: Handler, meter: MethodMeter) -> None:
        self._rpc, self._handler, self._meter = rpc, handler, meter

    def unary(self, message: bytes, context: ServicerContext) -> bytes:
        started, code = perf_counter(), StatusCode.OK
        try:
            reply = one_message(self._handler(Call(self._rpc.request.read(message), (), _job_of(context))))
            if reply is None:
                raise ReplyTooLarge(
                    f"the reply does not fit in one message (message_bytes is {MESSAGE_BYTES:,}): "
                    f"call {self._rpc.stream_name}, which takes the same request"
                )
        except Exception as error:
            code, reply = self._fail(error, context), b""
        self._meter.record(code, perf_counter() - started)
        return reply

    def stream(self, messages: Iterator[bytes], context: ServicerContext) -> Iterator[bytes]:
        started, code = perf_counter(), StatusCode.OK
        try:
            if (first := next(messages, None)) is None:
                raise InvalidInput("the stream ended before its first message")
            call = Call(self._rpc.request.read_first(first), messages, _job_of(context))
            yield from stream_messages(self._handler(call))
        except GeneratorExit:  # gRPC drops the iterator of a call that has ended.
            code = _why_abandoned(context)
            raise
        except Exception as error:
            code = self._fail(error, context)
        finally:
            self._meter.record(code, perf_counter() - started)

    def _fail(self, error: Exception, context: ServicerContext) -> StatusCode:
        if isinstance(error, Cancelled | grpc.RpcError):
            code = _why_abandoned(context)
            context.set_code(code)
            return code
        if isinstance(error, MemoryError):
            error = LimitExceeded("the server has too little free memory for this call")
        if not isinstance(error, VicinalError):
            _log.error("%s failed", self._rpc.name, exc_info=error)
            error = VicinalError("the server failed: its log has the details")
        status = status_of(error)
        context.set_code(status.code)
        context.set_details(status.message)
        context.set_trailing_metadata(((REASON_KEY, status.reason),))
        return status.code


def _job_of(context: ServicerContext) -> Job:
    """A job that is cancelled when the call ends, however it does."""
    job = Job()
    if not context.add_callback(job.cancel):
        job.cancel()
    return job


def _why_abandoned(context: ServicerContext) -> StatusCode:
    return StatusCode.CANCELLED if context.time_remaining() else StatusCode.DEADLINE_EXCEEDED
