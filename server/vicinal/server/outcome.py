"""How a failed call is reported to its caller."""

import logging

import grpc
from grpc import ServicerContext, StatusCode

from vicinal.server.logs import REQUEST_ID_KEY, current_call
from vicinal.values.errors import Cancelled, LimitExceeded, VicinalError
from vicinal.wire.status import REASON_KEY, status_of

_log = logging.getLogger(__name__)


def fail(method: str, error: Exception, context: ServicerContext) -> StatusCode:
    """Set the call's status."""
    if isinstance(error, Cancelled | grpc.RpcError):
        code = StatusCode.CANCELLED if context.time_remaining() else StatusCode.DEADLINE_EXCEEDED
        context.set_code(code)
        return code
    if isinstance(error, MemoryError):
        error = LimitExceeded("the server has too little free memory for this call")
    request_id = call.request_id if (call := current_call.get()) else ""
    if not isinstance(error, VicinalError):
        _log.error("%s failed", method, exc_info=error)
        error = VicinalError(f"the server failed: its log has the details, under request {request_id}")
    status = status_of(error)
    context.set_code(status.code)
    context.set_details(status.message)
    named = ((REQUEST_ID_KEY, request_id),) if request_id else ()
    context.set_trailing_metadata(((REASON_KEY, status.reason), *named))
    return status.code
