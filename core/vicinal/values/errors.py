"""The exceptions that every interface raises."""

import reprlib


class VicinalError(Exception):
    """The base of every error that Vicinal raises."""


class InvalidInput(VicinalError, ValueError):
    """The rows or options cannot be used as they are."""


class NotFound(VicinalError):
    """There is no such model or id."""


class AlreadyExists(VicinalError):
    """The model's name is in use."""


class LimitExceeded(VicinalError):
    """The call asks for more than a stated limit allows."""


class Unauthenticated(VicinalError):
    """The token is missing or wrong."""


class PermissionDenied(VicinalError):
    """The token does not allow this call."""


class Unavailable(VicinalError):
    """The server cannot be reached, or cannot take the call now."""


class Overloaded(Unavailable):
    """The server is busy, and refused the call before it changed anything."""


class ModelUnavailable(Unavailable):
    """A stored model cannot be served: it is damaged, too large for the memory, or lacks its metric."""


class DeadlineExceeded(VicinalError):
    """The call's time ran out."""


class Cancelled(VicinalError):
    """The caller gave up on the call."""


_clipper = reprlib.Repr()
_clipper.maxstring = _clipper.maxother = 48


def quoted(value: object) -> str:
    """Show a user's value in a message, clipped: gRPC drops long status texts."""
    return _clipper.repr(value)
