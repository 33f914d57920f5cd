"""SIGTERM and SIGINT, for a server that is a process of its own."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

Result = TypeVar("Result")

_log = logging.getLogger(__name__)
_NUMBERS = (signal.SIGTERM, signal.SIGINT)
_WAKE_SECONDS = 0.05  # A signal that reaches another thread is handled only when the main one wakes.


class StopSignal:
    """The first signal is noted, and a second ends the process. Use it from the main thread."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._has_come = False
        for number in _NUMBERS:
            cleanup.callback(signal.signal, number, signal.signal(number, self._note))

    def wait(self, done: threading.Event | None = None) -> None:
        done = done or threading.Event()
        while not self._has_come and not done.wait(_WAKE_SECONDS):
            pass

    def exit_during(self, work: Callable[[], Result]) -> Result:
        """`work()`, unless a signal ends the process first.

        The compiler loses an exception raised in its callbacks, and stays in C for seconds, so the work
        runs on another thread and is never interrupted.
        """
        done = threading.Event()
        with ThreadPoolExecutor(1, "vicinal-start") as worker:
            outcome = worker.submit(work)
            outcome.add_done_callback(lambda _: done.set())
            self.wait(done)
            if self._has_come:
                _log.info("stopped before it was ready")
                os._exit(0)
        return outcome.result()

    def _note(self, *_arguments: object) -> None:
        self._has_come = True
        for number in _NUMBERS:
            signal.signal(number, signal.SIG_DFL)
