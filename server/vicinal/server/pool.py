"""The threads that handle calls."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeAlias

_Task: TypeAlias = Callable[[], object]

_CROWD = 6


class _Handed:
    """What gRPC takes for a future. It only counts them, for a limit that is not set."""

    def add_done_callback(self, _callback: object) -> None:
        pass


class HandlerPool:
    """The thread that finished last takes the next call, since its stack and its memory are still cached."""

    def __init__(self, most: int, prepare: _Task) -> None:
        self._most, self._prepare = most, prepare
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._idle: list[SimpleQueue[_Task | None]] = []
        self._backlog: list[_Task] = []
        self._is_closed = False

    def submit(self, run: Callable[..., object], *arguments: Any) -> _Handed:
        task = partial(run, *arguments)
        with self._lock:
            if self._idle:
                self._idle.pop().put(task)
            elif len(self._threads) < self._most:
                thread = threading.Thread(
                    target=self._serve, args=([task],), name="vicinal-call", daemon=True
                )
                thread.start()
                self._threads.append(thread)
            else:
                self._backlog.append(task)
        return _Handed()

    def shutdown(self) -> None:
        """Wait for the calls that were submitted."""
        with self._lock:
            self._is_closed = True
            for inbox in self._idle:
                inbox.put(None)
        for thread in self._threads:
            thread.join()

    def _serve(self, first: list[_Task]) -> None:
        self._prepare()
        inbox: SimpleQueue[_Task | None] = SimpleQueue()
        inbox.put(first.pop())  # A thread keeps its arguments, and must not keep a call.
        was_crowded = False
        while (task := inbox.get()) is not None:
            if (is_crowded := len(self._threads) - len(self._idle) >= _CROWD) != was_crowded:
                _wait_for_turns(was_crowded := is_crowded)
            task()
            del task
            with self._lock:
                if self._backlog or self._is_closed:
                    inbox.put(self._backlog.pop(0) if self._backlog else None)
                else:
                    self._idle.append(inbox)


def _wait_for_turns(waits: bool) -> None:
    """Whether this thread, when it wakes, leaves the core to the one that has it. Its share stays the same.

    In a crowd it would mostly find the GIL taken, and go back to sleep. Beside one long call it must cut in.
    """
    with suppress(OSError):  # A sandbox may forbid it.
        if sys.platform == "linux" and os.sched_getscheduler(0) in (os.SCHED_OTHER, os.SCHED_BATCH):
            os.sched_setscheduler(0, os.SCHED_BATCH if waits else os.SCHED_OTHER, os.sched_param(0))
