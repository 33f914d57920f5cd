"""One pool of threads for all compiled work.

A caller works through its own tasks, and idle helpers join in. So no short call queues behind a long one.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from vicinal.core.machine.quota import usable_cores
from vicinal.values.job import Job
from vicinal.values.options import whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")

_wanted_threads: int | None = None
_most_threads = ContextVar("most_threads", default=sys.maxsize)


def set_threads(count: int | None) -> None:
    """Use this many threads for each call. None follows the container's CPU quota."""
    global _wanted_threads
    _wanted_threads = None if count is None else whole_number("threads", count, 1)
    _usual_count.cache_clear()


@cache
def _usual_count() -> int:
    return _wanted_threads or usable_cores()


def thread_count() -> int:
    return min(_usual_count(), _most_threads.get())


@contextmanager
def at_most_threads(count: int) -> Iterator[None]:
    """Limit the calls that this thread makes, and no others."""
    token = _most_threads.set(count)
    try:
        yield
    finally:
        _most_threads.reset(token)


class _Work(Generic[Task, Result]):
    """The tasks of one call."""

    def __init__(self, run: Callable[[Task], Result], tasks: list[Task], job: Job) -> None:
        self.run, self.job = run, job
        self.unclaimed = deque(enumerate(tasks))
        self.results: list[Any] = [None] * len(tasks)
        self.finished: SimpleQueue[BaseException | None] = SimpleQueue()

    def take_one(self) -> bool:
        try:
            place, task = self.unclaimed.popleft()
        except IndexError:
            return False
        self.job.check()
        self.results[place] = self.run(task)
        return True

    def help(self) -> None:
        try:
            while self.take_one():
                self.finished.put(None)
        except BaseException as error:
            self.finished.put(error)
            self.unclaimed.clear()


class _Pool:
    def __init__(self) -> None:
        self._invitations: SimpleQueue[_Work[Any, Any]] = SimpleQueue()
        self._helpers = 0
        self._growing = threading.Lock()

    def invite(self, work: _Work[Any, Any], helpers: int) -> None:
        with self._growing:
            while self._helpers < helpers:
                threading.Thread(target=self._serve, name="vicinal-engine", daemon=True).start()
                self._helpers += 1
        for _ in range(helpers):
            self._invitations.put(work)

    def _serve(self) -> None:
        while True:
            self._invitations.get().help()


_pool = cache(_Pool)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # Threads do not survive a fork.


def in_parallel(run: Callable[[Task], Result], tasks: Iterable[Task], job: Job) -> list[Result]:
    """`[run(task) for task in tasks]`, on every core. A failure or an interrupt cancels the job."""
    work = _Work(run, list(tasks), job)
    outstanding = len(work.results)
    if helpers := max(0, min(outstanding, thread_count()) - 1):
        _pool().invite(work, helpers)
    try:
        while work.take_one():
            outstanding -= 1
        for _ in range(outstanding):
            if error := work.finished.get():
                raise error
    except BaseException as failure:
        job.fail(failure)
        raise
    return work.results


def spans(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` items."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def even_spans(count: int, most: int, multiple: int = 1) -> list[slice]:
    """Like `spans`, but sized so that every thread gets the same number of them."""
    pieces = -(-count // (max(most, 1) * thread_count())) * thread_count()
    return spans(count, min(most, -(-count // (max(pieces, 1) * multiple)) * multiple))
