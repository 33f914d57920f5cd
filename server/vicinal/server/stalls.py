"""Ending calls whose callers have stopped sending or reading, so that what they hold comes back."""

from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any, TypeVar

from vicinal.wire.status import Stalled

Message = TypeVar("Message")

_PATIENCE_AFTER_RELIEF = 10


class Stalls:
    """A call has stalled if `sweep` took its wait out of `_waits` before the call itself could."""

    def __init__(self, seconds: int) -> None:
        self._seconds = seconds
        self._waits: dict[Any, tuple[float, Callable[[], object]]] = {}

    def wait(self, context: Any, step: Callable[[], Message], relieve: Callable[[], object]) -> Message:
        """`step()`, which waits on the caller. If that takes too long, another thread calls `relieve()`."""
        self._waits[context] = wait = monotonic() + self._seconds, relieve
        try:
            return step()
        finally:
            if self._waits.pop(context, None) is not wait:
                raise self.error()

    def watched(
        self, messages: Iterator[Message], context: Any, relieve: Callable[[], object]
    ) -> Iterator[Message]:
        while (message := self.wait(context, lambda: next(messages, None), relieve)) is not None:
            yield message

    def error(self) -> Stalled:
        return Stalled(
            f"the caller neither sent nor read anything for {self._seconds} s, which is the server's "
            "--stall-seconds: keep the stream moving, or raise the limit"
        )

    def sweep(self) -> None:
        now = monotonic()
        for context, wait in self._waits.copy().items():
            if wait[0] <= now and (found := self._waits.pop(context, None)):
                if found[1] != context.cancel:  # A reader that never comes back still holds a thread.
                    self._waits[context] = now + _PATIENCE_AFTER_RELIEF * self._seconds, context.cancel
                found[1]()
