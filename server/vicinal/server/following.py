"""One name's model, kept in step with its log."""

import logging
import math
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from time import monotonic
from typing import NamedTuple

from vicinal.core.model import LocalModel
from vicinal.server.building import Builder
from vicinal.server.shards.model import ShardedModel
from vicinal.server.store.folder import Damaged
from vicinal.server.store.log import Log, MemoryLog
from vicinal.server.store.manifest import Entry
from vicinal.server.store.objects import StoreFailed
from vicinal.values.errors import (
    Cancelled,
    LimitExceeded,
    ModelUnavailable,
    NotFound,
    Unavailable,
    VicinalError,
    quoted,
)
from vicinal.values.results import ModelInfo

POLL_SECONDS = 0.25

_STALE_SECONDS = 0.9
_LOOK_SECONDS = 1
_RETRY_SECONDS = 2

_log = logging.getLogger(__name__)


class State(NamedTuple):
    """A name has a `model`, or the `problem` that makes its model unavailable, or neither."""

    version: int = 0
    model: LocalModel | None = None
    problem: str | None = None

    @property
    def in_use(self) -> bool:
        return self.model is not None or self.problem is not None

    def require_model(self, name: str) -> LocalModel:
        if self.problem is not None:
            raise ModelUnavailable(f"the model {quoted(name)} is unavailable: {self.problem}")
        if self.model is None:
            raise no_such_model(name)
        return self.model

    def describe(self, name: str) -> ModelInfo:
        return (
            self.model.info()
            if self.model
            else ModelInfo.of_unavailable(name, self.version, str(self.problem))
        )


def no_such_model(name: str) -> NotFound:
    return NotFound(f"there is no model named {quoted(name)}: fit it first, or list the models")


class Follower:
    """`state` is replaced whole, and only by what is durable, so a reader takes no lock."""

    def __init__(self, log: Log | MemoryLog, builder: Builder) -> None:
        self.name, self.log, self.state = log.manifest.model, log, State()
        self._builder = builder
        self._lock = threading.Lock()
        self.is_in_step = self._is_cut_off = False
        self._checked, self.current_at = 0.0, monotonic()
        self._room_to_retry = self._time_to_retry = math.inf

    @contextmanager
    def caught_up(self) -> Iterator[State]:
        """A block in which no other thread moves the log or the state."""
        with self._lock:
            self._catch_up()
            yield self.state

    def start(self) -> None:
        """Load the model. If its log cannot be read, it is unavailable until a poll can."""
        try:
            self.poll()
        except StoreFailed as error:
            self._give_up(0, error)

    def poll(self) -> None:
        """Catch up, unless another thread is doing so."""
        if self._lock.acquire(blocking=False):
            try:
                self._catch_up()
                self._is_cut_off = False
            except StoreFailed:
                self._is_cut_off = True
                raise
            finally:
                self._lock.release()

    def recent(self) -> State:
        """Polls come further apart as models multiply, so a reader may have to ask for one.

        It does not wait long, or at all after a failure, so reads go on while the store is down.
        """
        if monotonic() > self._checked + _STALE_SECONDS and not (self._is_cut_off or self._lock.locked()):
            looking = threading.Thread(target=self._poll_quietly, name="vicinal-look", daemon=True)
            looking.start()
            looking.join(_LOOK_SECONDS)
        return self.state

    def publish(self, model: LocalModel | None) -> None:
        """Show the log's latest version. Call this while caught up."""
        version = self.log.manifest.version
        if model is not None:
            self._builder.hold(model := model.named(self.name, version))
        self.state = State(version, model)

    def compact(self) -> None:
        """Writes go on meanwhile."""
        before = self.state.model
        if before is not None and before.needs_compaction:
            compacted = self._builder.compacted(before)
            with self._lock:
                if self.is_in_step and self.state.model is not None:
                    self.publish(self.state.model.carrying(before, compacted))

    def mend(self) -> None:
        """Reload the shards that were lost. Writes wait meanwhile, so the parts stay as they are."""
        if self._builder.has_lost_shards(self.state.model):
            with self.caught_up() as state:
                if isinstance(state.model, ShardedModel) and isinstance(self.log, Log):
                    self._builder.mend(state.model, self.log.folder, self.log.manifest.parts)

    def _poll_quietly(self) -> None:
        with suppress(VicinalError):  # The next regular poll logs it.
            self.poll()

    def _catch_up(self) -> None:
        self._checked = monotonic()
        was_in_step, entries = self.is_in_step, self.log.refresh()
        if entries == [] and was_in_step and not self._may_load_now():
            self.current_at = self._checked
            return
        self.is_in_step = False
        if entries is None or not was_in_step or self._may_load_now():
            entries = self._load()
        while entries is None or not self._follow(entries):
            entries = self._load()
        self.is_in_step, self.current_at = True, self._checked

    def _may_load_now(self) -> bool:
        is_time = self.state.problem is not None and monotonic() > self._time_to_retry
        return is_time and self._builder.room() > self._room_to_retry

    def _follow(self, entries: list[Entry]) -> bool:
        """Returns whether the entries alone could bring the state up to date."""
        if any(entry.starts_afresh for entry in entries) or (entries and self.log.manifest.damage):
            return False
        model = self.state.model
        if model is None or isinstance(self.log, MemoryLog):
            self.state = self.state._replace(version=self.log.manifest.version)
            return True
        parts = [part for entry in entries if entry.kind == "change" for part in entry.parts]
        try:
            self.publish(self._builder.extended(model, self.log.folder, parts))
        except (Damaged, LimitExceeded, MemoryError):
            return False
        return True

    def _load(self) -> list[Entry] | None:
        """Build the model anew. Returns what `refresh` would of the entries that came meanwhile."""
        log, manifest = self.log, self.log.manifest
        if isinstance(log, MemoryLog):
            return []
        if isinstance(self.state.model, ShardedModel) and self.state.model.segments.crew.missing:
            # It can answer nothing, and its other shards hold the memory that the load needs.
            self.state = State(self.state.version, None, "its shards are being reloaded from the store")
        self._room_to_retry = self._builder.room()
        if manifest.damage is not None:
            self._give_up(manifest.version, Damaged(manifest.damage))
            return []
        if manifest.header is None:
            self.publish(None)
            return []
        version, parts, missed = manifest.version, manifest.parts.copy(), list[Entry]()
        with ThreadPoolExecutor(1, "vicinal-load") as worker:
            loading = worker.submit(self._builder.load, log.folder, manifest.header, parts)
            while True:  # Were the log not followed meanwhile, others' writes could always outrun a load.
                is_done = wait([loading], POLL_SECONDS).done
                if (entries := log.refresh()) is None:
                    return None
                missed += entries
                if is_done:
                    break
        if (error := loading.exception()) is None:
            self.state = State(version, loading.result().named(self.name, version))
        elif isinstance(error, Damaged) and any(entry.replaced or entry.starts_afresh for entry in missed):
            return None
        else:
            self._give_up(version, error)
        return missed

    def _give_up(self, version: int, error: BaseException) -> None:
        """It is tried again if the cause may pass, or if it lacked room and there comes to be more."""
        may_pass = isinstance(error, Unavailable)
        # Reads outlast a store that is down. If Ray lacks room, the old model may be what takes it.
        keeps_old = may_pass and self.state.model is not None and not isinstance(error, ModelUnavailable)
        if isinstance(error, Cancelled) or keeps_old:
            raise error
        if not isinstance(error, LimitExceeded):
            self._room_to_retry = -math.inf if may_pass else math.inf
        self._time_to_retry = monotonic() + _RETRY_SECONDS
        is_foreseen = isinstance(error, VicinalError)
        problem = str(error) if is_foreseen else f"it could not be loaded ({type(error).__name__})"
        if problem != self.state.problem:
            _log.error("%r is unavailable: %s", self.name, problem, exc_info=None if is_foreseen else error)
        self.state = State(version, None, problem)
