"""A handle by which long work is stopped, and by which it tells how far it has come."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vicinal.values.errors import Cancelled, InvalidInput, quoted
from vicinal.values.memory import UNLIMITED, Loan

Progress = Callable[[int, int], None]
"""Is told `(done, total)`."""

STEPS = 1000


def require_callable(progress: object) -> None:
    """Before any work. Other libraries take `progress=True`."""
    if progress is not None and not callable(progress):
        raise InvalidInput(f"progress must be a function of (done, total), not {quoted(progress)}")


class Job:
    """One call's work. Any thread may cancel it; the engine checks every few milliseconds.

    `progress` hears of each rise in the `STEPS` that are done, from any thread, but one at a time.
    Memory is reserved from `loan` before it is allocated.
    """

    _cancelled = False
    _failure: Exception | None = None
    _progress: Progress | None = None
    _steps_done = 0
    _stage = (0.0, 1.0)

    def __init__(self, progress: Progress | None = None, loan: Loan = UNLIMITED) -> None:
        self.loan = loan
        if progress is not None:
            self.report_to(progress)

    def cancel(self) -> None:
        self._cancelled = True

    def fail(self, error: BaseException) -> None:
        """Stop for an error. Every thread then raises it, so that no `Cancelled` hides the cause."""
        if not self._cancelled and isinstance(error, Exception):
            self._failure = error
        self.cancel()

    @property
    def cancelled(self) -> bool:
        return self._cancelled

    def check(self) -> None:
        if self.cancelled:
            raise self._failure or Cancelled("the call was cancelled")

    def report_to(self, progress: Progress) -> None:
        self._progress, self._reporting = progress, threading.Lock()

    def report(self, done: float, total: float) -> None:
        """Say how much of the present stage is done."""
        if self._progress is None:
            return
        start, length = self._stage
        steps = int(STEPS * (start + length * min(done / total, 1))) if total else 0
        with self._reporting:
            if steps > self._steps_done:
                self._steps_done = steps
                self._progress(steps, STEPS)

    @contextmanager
    def stage(self, start: float, stop: float) -> Iterator[None]:
        """Reports within it fill the part of the present stage from share `start` to share `stop`."""
        outer = outer_start, outer_length = self._stage
        self._stage = outer_start + start * outer_length, (stop - start) * outer_length
        try:
            yield
            self.report(1, 1)
        finally:
            self._stage = outer
