"""The threads that handle calls."""

import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeAlias

_Task: TypeAlias = Callable[[], object]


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
        while (task := inbox.get()) is not None:
            task()
            del task
            with self._lock:
                if self._backlog or self._is_closed:
                    inbox.put(self._backlog.pop(0) if self._backlog else None)
                else:
                    self._idle.append(inbox)
