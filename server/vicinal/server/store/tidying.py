"""Keeping a log short and its folder small: rewriting parts, checkpoints, trimming and sweeping."""

import copy
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from time import monotonic
from typing import NamedTuple

from vicinal.core.stored.records import Change
from vicinal.server.store.folder import CHECKPOINTS, LOG, SEGMENTS, Damaged, key_of
from vicinal.server.store.log import Log
from vicinal.server.store.manifest import Entry, Manifest, Part
from vicinal.server.store.merging import due_for_merging, survivors
from vicinal.values.job import Job

GRACE_SECONDS = 3.0
"""A checkpoint waits this long, so that other servers are past it and need not load the model again."""

_SWEEP_SECONDS = 3600
_MOST_ENTRIES_REPLAYED = 256


class _Checkpoint(NamedTuple):
    manifest: Manifest
    retired: frozenset[Part]
    due: float


class Tidier:
    """`caught_up` is a block in which the log is refreshed, and no other thread uses it."""

    def __init__(self, log: Log, caught_up: Callable[[], AbstractContextManager[object]]) -> None:
        self._log, self._folder, self._caught_up = log, log.folder, caught_up
        self._waiting: _Checkpoint | None = None
        self._floor = 0
        self._strays: set[str] = set()
        self._next_sweep = -math.inf

    @property
    def has_garbage(self) -> bool:
        return bool(self._log.retired) or self._log.manifest.fence > self._floor

    @property
    def has_work(self) -> bool:
        return self.has_garbage or bool(self._strays)

    def tidy(self, job: Job) -> None:
        """Do whatever is due. A damaged log is left as it is, for its operator."""
        if self._log.manifest.damage is not None:
            return
        if self._waiting is not None and monotonic() >= self._waiting.due:
            waiting, self._waiting = self._waiting, None
            self._publish(waiting)
        if monotonic() >= self._next_sweep:
            self._sweep()
        try:
            if run := due_for_merging(self._log.manifest.parts.copy()):
                self._rewrite(run, job)
        finally:
            is_long = self._log.manifest.number > self._floor + _MOST_ENTRIES_REPLAYED
            if self._waiting is None and (is_long or self.has_garbage):
                self._waiting = self._capture()

    def trim(self) -> None:
        """Checkpoint without the wait. After a fit or a drop, no server has anything to gain from it."""
        self._publish(self._capture())

    def survey(self) -> None:
        """Find the floor, and the segments that no entry names. The next sweep takes those that stay so."""
        self._floor = self._log.floor()
        named = {part.key for part in (*self._log.manifest.parts, *self._log.retired.copy())}
        self._strays = self._folder.numbers(SEGMENTS).keys() - named

    def _sweep(self) -> None:
        """Free the segments that a dead writer left. The fence stops a live one from committing them."""
        earlier = self._strays
        self.survey()
        if earlier & self._strays:
            with self._caught_up():
                if self._log.manifest.damage is None:
                    self._log.append(Entry("sweep", self._log.manifest.version))
        self._next_sweep = monotonic() + _SWEEP_SECONDS

    def _rewrite(self, run: tuple[Part, ...], job: Job) -> None:
        def read(part: Part) -> tuple[Change, ...]:
            job.check()
            return self._folder.changes_in(part)

        def is_current() -> bool:
            """Another server may have rewritten the run first, and trimmed it."""
            return self._log.manifest.damage is None and self._log.manifest.place_of(run) is not None

        try:
            with self._log.staged(survivors(run, read)) as parts, self._caught_up():
                if is_current() and self._log.accepts(parts):
                    self._log.append(Entry("rewrite", self._log.manifest.version, parts=parts, replaced=run))
        except Damaged:
            with self._caught_up():
                if is_current():
                    raise

    def _capture(self) -> _Checkpoint:
        with self._caught_up():
            manifest = copy.copy(self._log.manifest)
            manifest.parts, manifest.receipts = manifest.parts.copy(), manifest.receipts.copy()
            return _Checkpoint(manifest, frozenset(self._log.retired), monotonic() + GRACE_SECONDS)

    def _publish(self, checkpoint: _Checkpoint) -> None:
        """Nothing is deleted until the floor above it is durable."""
        manifest, folder = checkpoint.manifest, self._folder
        if manifest.damage is not None:
            return
        if not folder.create(key_of(CHECKPOINTS, manifest.number), manifest):
            folder.settle(CHECKPOINTS)
        live = {part.key for part in manifest.parts}
        # The entry at the floor stays, so that a lost checkpoint shows as a gap and not as an empty log.
        for kind, below in (
            (CHECKPOINTS, manifest.number),
            (LOG, manifest.number),
            (SEGMENTS, manifest.fence),
        ):
            folder.delete(
                key for key, number in folder.numbers(kind).items() if number < below and key not in live
            )
        folder.delete(part.key for part in checkpoint.retired if part.key.startswith(SEGMENTS))
        self._log.retired -= checkpoint.retired
        self._floor = max(self._floor, manifest.number)
