"""A server's log. Each line names the call that it came from, and none holds what a row does."""

import logging
import re
import secrets
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cached_property
from time import monotonic, perf_counter
from typing import Any

import orjson
from grpc import ServicerContext, StatusCode

from vicinal.wire.limits import MODEL_NAME_CHARACTERS, REQUEST_ID_BYTES

REQUEST_ID_KEY = "x-request-id"

_PLAIN_ID = re.compile(rf"[\w.:/+=-]{{1,{REQUEST_ID_BYTES}}}", re.ASCII)
_FAILURES_A_SECOND = 20

_log = logging.getLogger(__name__)
current_call: ContextVar["Trace | None"] = ContextVar("current_call", default=None)


def start_logging(log_format: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if log_format == "json" else _Text())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("vicinal").setLevel(level.upper())
    logging.captureWarnings(True)


class Trace:
    """One call, which is its thread's current one until it ends. `head` is its first message."""

    head: Any = None

    def __init__(self, method: str, context: ServicerContext) -> None:
        self.method, self._context, self._started = method, context, perf_counter()
        current_call.set(self)

    @cached_property
    def request_id(self) -> str:
        """The caller's, from the metadata or from a write, or else a new one."""
        given = [value for key, value in self._context.invocation_metadata() if key == REQUEST_ID_KEY]
        given.append(getattr(self.head, "request_id", ""))
        return next(filter(_PLAIN_ID.fullmatch, map(str, given)), None) or secrets.token_hex(8)

    def end(self, code: StatusCode) -> float:
        """Returns the call's seconds. An error's message may quote a row, so only its code is logged."""
        seconds, level = perf_counter() - self._started, logging.DEBUG
        if code is not StatusCode.OK and _failures.allows():
            level = logging.INFO
        if _log.isEnabledFor(level):
            model = getattr(self.head, "model", "")[:MODEL_NAME_CHARACTERS]
            details = {"model": model} if model else {}
            details |= {"code": code.name, "seconds": round(seconds, 6)}
            _log.log(level, "call ended", extra={"details": details})
        current_call.set(None)
        return seconds


class _Ration:
    """So that a flood of refused calls cannot fill a disk. The metrics count them all."""

    _second = _used = 0

    def allows(self) -> bool:
        if (second := int(monotonic())) != self._second:
            self._second, self._used = second, 0
        self._used += 1
        return self._used <= _FAILURES_A_SECOND


_failures = _Ration()


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = record.getMessage().encode(errors="backslashreplace").decode()
        line = {"time": time, "level": record.levelname, "message": message} | _fields(record)
        return orjson.dumps(line | ({"traceback": stack} if (stack := _stack(record)) else {})).decode()


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = [f"{name}={value!r}" for name, value in _fields(record).items()]
        line = " ".join([self.formatTime(record), record.levelname, record.getMessage(), *fields])
        return f"{line}\n{_stack(record)}".rstrip()


def _fields(record: logging.LogRecord) -> dict[str, object]:
    call = current_call.get()
    of_call = {"request_id": call.request_id, "method": call.method} if call else {}
    return {**of_call, **getattr(record, "details", {})}


def _stack(record: logging.LogRecord) -> str:
    """Where an exception and its causes arose, and their types. Their messages could quote a row."""
    error, seen = record.exc_info[1] if record.exc_info else None, list[BaseException]()
    while error is not None and error not in seen:
        seen.append(error)
        error = error.__cause__ or error.__context__
    return "\n".join(
        "".join(traceback.format_tb(each.__traceback__)) + type(each).__qualname__ for each in reversed(seen)
    )
