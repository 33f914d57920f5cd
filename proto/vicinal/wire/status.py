"""Errors as gRPC statuses."""

from typing import NamedTuple

from grpc import StatusCode

from vicinal.v1 import service_pb2
from vicinal.values import errors

REASON_KEY = "vicinal-reason"
_MESSAGE_BYTES = 1000  # A status travels as metadata, which peers drop when it is long.


class ReplyTooLarge(errors.LimitExceeded):
    """A unary reply does not fit in a message."""


class UnknownVersion(errors.InvalidInput):
    """A read asked for a version that the store has never had."""


class Stalled(errors.DeadlineExceeded):
    """A caller stopped sending or reading."""


class Status(NamedTuple):
    code: StatusCode
    message: str
    reason: str


_CODES: dict[type[errors.VicinalError], StatusCode] = {
    errors.InvalidInput: StatusCode.INVALID_ARGUMENT,
    errors.NotFound: StatusCode.NOT_FOUND,
    errors.AlreadyExists: StatusCode.ALREADY_EXISTS,
    errors.LimitExceeded: StatusCode.RESOURCE_EXHAUSTED,
    errors.Unauthenticated: StatusCode.UNAUTHENTICATED,
    errors.PermissionDenied: StatusCode.PERMISSION_DENIED,
    errors.Unavailable: StatusCode.UNAVAILABLE,
    errors.DeadlineExceeded: StatusCode.DEADLINE_EXCEEDED,
    errors.Cancelled: StatusCode.CANCELLED,
    errors.VicinalError: StatusCode.INTERNAL,
}
_ERRORS = {code: kind for kind, code in _CODES.items()}
_REASONS: dict[type[errors.VicinalError], str] = {
    kind: service_pb2.ErrorReason.Name(reason)
    for kind, reason in {
        errors.InvalidInput: service_pb2.ERROR_REASON_INVALID_INPUT,
        UnknownVersion: service_pb2.ERROR_REASON_UNKNOWN_VERSION,
        errors.NotFound: service_pb2.ERROR_REASON_NOT_FOUND,
        errors.AlreadyExists: service_pb2.ERROR_REASON_ALREADY_EXISTS,
        errors.LimitExceeded: service_pb2.ERROR_REASON_LIMIT_EXCEEDED,
        ReplyTooLarge: service_pb2.ERROR_REASON_REPLY_TOO_LARGE,
        errors.Unauthenticated: service_pb2.ERROR_REASON_UNAUTHENTICATED,
        errors.PermissionDenied: service_pb2.ERROR_REASON_PERMISSION_DENIED,
        errors.Overloaded: service_pb2.ERROR_REASON_OVERLOADED,
        Stalled: service_pb2.ERROR_REASON_STALLED,
        errors.ModelUnavailable: service_pb2.ERROR_REASON_MODEL_UNAVAILABLE,
        errors.Unavailable: service_pb2.ERROR_REASON_UNAVAILABLE,
        errors.VicinalError: service_pb2.ERROR_REASON_INTERNAL,
    }.items()
}
_ERRORS_BY_REASON = {reason: kind for kind, reason in _REASONS.items() if kind is not errors.VicinalError}


def status_of(error: errors.VicinalError) -> Status:
    kinds = type(error).__mro__
    code = next(_CODES[kind] for kind in kinds if kind in _CODES)
    reason = next(_REASONS[kind] for kind in kinds if kind in _REASONS)
    return Status(code, str(error).encode()[:_MESSAGE_BYTES].decode(errors="ignore"), reason)


def error_of(status: Status) -> errors.VicinalError:
    kind = _ERRORS_BY_REASON.get(status.reason) or _ERRORS.get(status.code, errors.VicinalError)
    return kind(status.message)
