"""Letting concurrent small searches share a scan.

Whatever queued while the last scan ran goes together. A lone caller never waits, and a crowd
only while its line is growing.
"""

import os
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from queue import SimpleQueue
from time import perf_counter, sleep

import numpy as np

from vicinal.core.search.found import Found
from vicinal.core.search.tally import TALLY
from vicinal.values.job import Job
from vicinal.values.table import Array

Search = Callable[[Array, Job], Found]

MOST_QUERIES = 8
MOST_NEIGHBORS = 256

_LEAST_CROWD, _FULL_LINE = 3, 16
_FILLING_SECONDS = 5e-4

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@dataclass(eq=False)
class _Rider:
    queries: Array
    job: Job
    found: Found | None = None
    turn: SimpleQueue[None] = field(default_factory=SimpleQueue)


class _SharedJob(Job):
    """It goes on while anyone still wants the answer."""

    def __init__(self, riders: list[_Rider]) -> None:
        super().__init__(loan=riders[0].job.loan)
        self._riders = riders

    @property
    def cancelled(self) -> bool:
        return super().cancelled or all(rider.job.cancelled for rider in self._riders)


class SharedScans:
    """Riders stay in line until they have an answer or give up. The first scans for all who are there."""

    def __init__(self) -> None:
        self._lines: dict[Hashable, list[_Rider]] = {}

    def search(self, key: Hashable, search: Search, queries: Array, job: Job) -> Found:
        """`search(queries, job)`, perhaps by a caller that gave the same key."""
        me, key = _Rider(queries, job), (key, os.getpid())  # Those in line do not survive a fork.
        try:
            with _lock:
                line = self._lines.setdefault(key, [])
                line.append(me)
            if line[0] is not me:
                arrived = perf_counter()
                me.turn.get()
                if me.found is None:
                    self._let_fill(key)
                TALLY.add_wait(perf_counter() - arrived)
            if me.found is None:
                _scan_for([me, *(rider for rider in self._lines.get(key, []) if rider is not me)], search)
                self._leave(key, me)
        except BaseException:  # Ctrl-C can land anywhere above, even halfway through leaving.
            job.cancel()
            self._leave(key, me)
            raise
        job.check()
        assert me.found is not None
        return me.found

    def _let_fill(self, key: Hashable) -> None:
        """In a crowd, scans back to back would take the cores from the callers who are on their way."""
        before = _LEAST_CROWD - 1
        while before < (now := len(self._lines.get(key, []))) < _FULL_LINE:
            before = now
            sleep(_FILLING_SECONDS)

    def _leave(self, key: Hashable, me: _Rider) -> None:
        """Wake those who have an answer, and the next to scan. Doing so twice is harmless."""
        with _lock:
            line = self._lines.get(key, [])
            staying = [rider for rider in line if rider is not me and rider.found is None]
            for rider in [*staying[:1], *(rider for rider in line if rider.found is not None)]:
                rider.turn.put(None)
            if staying:
                self._lines[key] = staying
            else:
                self._lines.pop(key, None)


def _scan_for(riders: list[_Rider], search: Search) -> None:
    if len(riders) == 1:
        riders[0].found = search(riders[0].queries, riders[0].job)
        return
    found, start = search(np.concatenate([rider.queries for rider in riders]), _SharedJob(riders)), 0
    for rider in riders:
        rider.found = found.of_queries(slice(start, start := start + len(rider.queries)))
