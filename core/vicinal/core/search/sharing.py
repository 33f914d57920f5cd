"""Letting concurrent small searches share a scan.

Whatever queued while the last scan ran goes together. There is no timer, so a lone caller never waits.
"""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from vicinal.core.search.found import Found
from vicinal.values.errors import Cancelled
from vicinal.values.job import Job
from vicinal.values.table import Array

Search = Callable[[Array, Job], Found]

MOST_QUERIES = 8
MOST_NEIGHBORS = 256


@dataclass(eq=False)
class _Rider:
    queries: Array
    job: Job
    found: Found | None = None
    turn: threading.Lock = field(default_factory=threading.Lock)


class _SharedJob(Job):
    """It goes on while anyone still wants the answer."""

    def __init__(self, riders: list[_Rider]) -> None:
        super().__init__(loan=riders[0].job.loan)
        self._riders = riders

    @property
    def cancelled(self) -> bool:
        return super().cancelled or all(rider.job.cancelled for rider in self._riders)


class SharedScans:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, list[_Rider]] = {}  # A key is here while a scan runs for it.

    def search(self, key: Hashable, search: Search, queries: Array, job: Job) -> Found:
        """`search(queries, job)`, perhaps by a caller that gave the same key."""
        me = _Rider(queries, job)
        me.turn.acquire()
        with self._lock:
            must_wait = key in self._waiting
            self._waiting.setdefault(key, []).append(me)
        try:
            if must_wait:
                me.turn.acquire()
        except BaseException:
            # It may be next to lead, and those behind it must not wait forever.
            job.cancel()
            threading.Thread(target=self._stand_in, args=(me, key, search), daemon=True).start()
            raise
        if me.found is None:
            self._lead(me, key, search)
        job.check()
        assert me.found is not None
        return me.found

    def _stand_in(self, me: _Rider, key: Hashable, search: Search) -> None:
        me.turn.acquire()
        if me.found is None:
            with suppress(Cancelled):
                self._lead(me, key, search)

    def _lead(self, me: _Rider, key: Hashable, search: Search) -> None:
        with self._lock:
            riders, self._waiting[key] = self._waiting[key], []
        try:
            if len(riders) == 1:
                me.found = search(me.queries, me.job)
                return
            found, start = search(np.concatenate([rider.queries for rider in riders]), _SharedJob(riders)), 0
            for rider in riders:
                rider.found = found.of_queries(slice(start, start := start + len(rider.queries)))
        finally:
            with self._lock:
                # If the scan failed, the others go again.
                self._waiting[key][:0] = [rider for rider in riders[1:] if rider.found is None]
                if self._waiting[key]:
                    self._waiting[key][0].turn.release()
                else:
                    del self._waiting[key]
            for rider in riders[1:]:
                if rider.found is not None:
                    rider.turn.release()
