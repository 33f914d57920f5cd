"""Writing to one name: each write is durable before it shows, and applies once however often it is sent."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from vicinal.core.model import LocalModel
from vicinal.core.stored.records import Change
from vicinal.server.batching import Batcher
from vicinal.server.building import Builder
from vicinal.server.following import Follower, State, no_such_model
from vicinal.server.store.log import Log, MemoryLog
from vicinal.server.store.manifest import MOST_WRITES_IN_ENTRY, REMEMBERED_WRITES, Entry, Receipt
from vicinal.server.store.merging import SEGMENT_BYTES, size_of
from vicinal.server.store.tidying import Tidier
from vicinal.values.errors import AlreadyExists, VicinalError, quoted
from vicinal.values.job import Job

Plan: TypeAlias = Callable[[LocalModel], Change]
"""Works out a write on the latest version, or refuses it. It may be called again, on a later one."""

_MOST_INLINE_BYTES = 2**20

_log = logging.getLogger(__name__)


class Write(NamedTuple):
    plan: Plan
    request_id: str


class History(Follower):
    def __init__(self, log: Log | MemoryLog, builder: Builder) -> None:
        super().__init__(log, builder)
        self.tidier = Tidier(log, self.caught_up) if isinstance(log, Log) else None
        self.write = Batcher[Write, Receipt](self._commit_together, MOST_WRITES_IN_ENTRY).submit

    @property
    def needs_chores(self) -> bool:
        return self.state.in_use or (self.tidier is not None and self.tidier.has_work)

    def settled_drop(self) -> int | None:
        """The number of its last entry, if it has no model and nothing is left to do for it."""
        if self.needs_chores or not self._lock.acquire(blocking=False):
            return None
        try:
            return self.log.manifest.number if self.is_in_step and not self.needs_chores else None
        finally:
            self._lock.release()

    def start(self) -> None:
        """Whatever was writing when a server last stopped is taken to be dead."""
        super().start()
        if self.tidier is not None and self.state.problem is None:
            self.tidier.survey()

    def require_free(self, state: State, request_id: str) -> None:
        if state.in_use and request_id not in self.log.manifest.receipts:
            raise AlreadyExists(
                f"there is already a model named {quoted(self.name)}: choose another name, or set replace"
            )

    def put(self, model: LocalModel, may_replace: bool, request_id: str, job: Job) -> Receipt:
        """The rows are stored first, while other writes go on."""
        while True:
            with self.log.staged(_changes_of(model, job)) as parts, self.caught_up():
                for state in self._attempts():
                    if known := self.log.manifest.receipts.get(request_id):
                        return known
                    if not may_replace:
                        self.require_free(state, request_id)
                    if not self.log.accepts(parts):
                        break
                    job.check()
                    receipt = Receipt(state.version + 1)
                    if self.log.append(
                        Entry("fit", receipt.version, {request_id: receipt}, model.header(), parts)
                    ):
                        self.publish(model)
                        return receipt

    def drop(self, request_id: str) -> Receipt:
        with self.caught_up():
            for state in self._attempts():
                if request_id in self.log.manifest.receipts:
                    break
                if not state.in_use:
                    raise no_such_model(self.name)
                receipt = Receipt(state.version + 1)
                if self.log.append(Entry("drop", receipt.version, {request_id: receipt})):
                    self.publish(None)
                    break
            return self.log.manifest.receipts[request_id]

    def tidy(self) -> None:
        if self.tidier is not None:
            with self._builder.job() as job:
                self.tidier.tidy(job)

    def _commit_together(self, writes: Sequence[Write]) -> list[Receipt | Exception]:
        """One entry holds them all, and each has a version of its own. One that is refused stops no other."""
        with self.caught_up():
            for state in self._attempts():
                draft = _Draft(self.name, state, self.log.manifest.receipts)
                outcomes = [draft.add(write) for write in writes]
                if not draft.changes:
                    break
                if self._append(draft):
                    self.publish(draft.state.model)
                    break
        return outcomes

    def _append(self, draft: "_Draft") -> bool:
        version, changes = draft.state.version, tuple(draft.changes)
        if sum(map(size_of, changes)) <= _MOST_INLINE_BYTES:
            return self.log.append(Entry("change", version, draft.receipts, changes=changes))
        with self.log.staged(changes) as parts:
            return self.log.append(Entry("change", version, draft.receipts, parts=parts))

    def _attempts(self) -> Iterator[State]:
        """The state to build on, and then a later one each time that another server's entry comes first."""
        while True:
            yield (state := self.state)
            self._catch_up()
            if self.state.version > state.version + REMEMBERED_WRITES:
                raise VicinalError(
                    f"this server stalled while {quoted(self.name)} took over {REMEMBERED_WRITES:,} other "
                    "writes, so it cannot tell whether this one applied: read the model to see"
                )


def _changes_of(model: LocalModel, job: Job) -> Iterator[Change]:
    for change in model.changes(SEGMENT_BYTES // 2):  # The rest is room for ids, labels and tags.
        job.check()
        yield change


class _Draft:
    """Writes that are applied to a model which no reader sees yet."""

    def __init__(self, name: str, state: State, committed: dict[str, Receipt]) -> None:
        self._name, self.state, self._committed = name, state, committed
        self.changes: list[Change] = []
        self.receipts: dict[str, Receipt] = {}

    def add(self, write: Write) -> Receipt | Exception:
        if known := self._committed.get(write.request_id) or self.receipts.get(write.request_id):
            return known
        try:
            model = self.state.require_model(self._name)
            change = write.plan(model)
            self.state = State(self.state.version + 1, model.applied(change))
        except Exception as refusal:
            return refusal
        self.changes.append(change)
        self.receipts[write.request_id] = Receipt(self.state.version, len(change.removed), change.next_id)
        return self.receipts[write.request_id]
