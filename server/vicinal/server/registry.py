"""The models that a server holds, by name."""

import logging
import math
import secrets
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from time import monotonic

from vicinal.core.model import LocalModel
from vicinal.server.building import Builder
from vicinal.server.chores import Chore
from vicinal.server.following import POLL_SECONDS, State, no_such_model
from vicinal.server.history import History, Plan, Write
from vicinal.server.names import Names
from vicinal.server.store.folder import folder_name
from vicinal.server.store.manifest import Receipt
from vicinal.server.store.objects import StoreFailed
from vicinal.server.store.opening import Store
from vicinal.values.errors import Unavailable, VicinalError, quoted
from vicinal.values.job import Job
from vicinal.values.results import ModelInfo
from vicinal.wire.limits import checked_request_id, model_name
from vicinal.wire.status import UnknownVersion

_COMPACT_SECONDS = 0.1
_MEND_SECONDS = 0.1
_TIDY_SECONDS = 0.5
_LET_GO_SECONDS = 1
_LIST_SECONDS = 2
_PAUSE_FOR_EACH_LISTED = 0.0001  # Dropped names are listed too, and have no limit.

_log = logging.getLogger(__name__)


class Registry:
    """Without a `store`, models last until it is closed. Other servers may share a store."""

    def __init__(self, store: Store | None, builder: Builder) -> None:
        self._store, self._builder = store, builder
        self._names = Names(store, builder)
        self._chores: list[Chore] = []
        self._next_listing = monotonic() + _LIST_SECONDS

    def load(self) -> None:
        """Read the store. A model that cannot be loaded is unavailable, and stops no other."""
        for name in self._store.model_names() if self._store else ():
            with self._names.using(name) as history:
                history.start()
            self._names.let_go_if_dropped(history)

    def start_chores(self) -> None:
        names = self._names
        self._chores.append(Chore("compacting", _COMPACT_SECONDS, History.compact, self._active))
        self._chores.append(Chore("letting go", _LET_GO_SECONDS, names.let_go_if_dropped, names.all_held))
        if self._builder.cluster is not None:
            self._chores.append(Chore("mending", _MEND_SECONDS, History.mend, self._to_mend))
        if self._store is not None:
            self._chores.append(Chore("following", POLL_SECONDS, History.poll, self._followed_and_new, 0))
            self._chores.append(Chore("tidying", _TIDY_SECONDS, History.tidy, self._active))

    def close(self) -> None:
        self._builder.stop()
        for chore in self._chores:
            chore.stop()

    def get(self, name: str, min_version: int = 0) -> LocalModel:
        history = self._names.held(name)
        state = history.recent() if history else State()
        if state.model is None or state.version < min_version:
            state = self._latest(name)
        model = state.require_model(name)
        if state.version < min_version:
            raise UnknownVersion(
                f"min_version is {min_version}, but the latest version of {quoted(name)} is {state.version}: "
                "give one that a reply from this store had"
            )
        return model

    def describe_all(self) -> list[ModelInfo]:
        """As the store has them now, or while it is down, as this server last saw them."""
        with suppress(StoreFailed):
            for name in self._store.model_names() if self._store else ():
                with suppress(Unavailable):
                    if not self._names.is_still_dropped(name):
                        self._latest(name)
        return self.describe_held()

    def describe_held(self) -> list[ModelInfo]:
        """A model whose name is lost goes by its folder's, until someone asks for it by its own."""
        states = {history.name: history.state for history in self._names.all_held() if history.state.in_use}
        if self._store is not None and (nameless := self._store.nameless):
            named = set(map(folder_name, states))
            states |= {folder: State(problem=why) for folder, why in nameless.items() if folder not in named}
        return [states[name].describe(name) for name in sorted(states)]

    def names_in_use(self) -> set[str]:
        return {history.name for history in self._names.all_held() if history.state.in_use}

    def lag_seconds(self) -> float:
        """The age of the oldest write in the store that this server could have missed."""
        times = [history.current_at for history in self._followed()]
        return monotonic() - min(times) if times and self._store else 0.0

    def require_free(self, name: str, replace: bool, request_id: str) -> None:
        """What can be refused before a fit's rows are received."""
        checked_request_id(request_id)
        if self._names.was_written(name) and not replace:
            with self._names.using(name) as history, history.caught_up() as state:
                history.require_free(state, request_id)

    def receipt(self, name: str, request_id: str) -> Receipt | None:
        """What a write did, if it has been applied."""
        if not self._names.was_written(name):
            return None
        with self._names.using(name) as history, history.caught_up():
            return history.log.manifest.receipts.get(request_id)

    def put(self, name: str, model: LocalModel, replace: bool, request_id: str, job: Job) -> int:
        """Store and publish a model, and return its version."""
        with self._names.using(model_name(name)) as history:
            version, info = history.put(model, replace, _or_new(request_id), job).version, model.info()
            _log.info("fitted %r, version %d: %d rows, %d columns", name, version, info.rows, info.columns)
            self._free_room(history)
        return version

    def write(self, name: str, plan: Plan, request_id: str) -> Receipt:
        with self._existing(name) as history:
            return history.write(Write(plan, _or_new(request_id)))

    def drop(self, name: str, request_id: str) -> int:
        """Remove a model, and return the name's new version."""
        with self._nameless(name) or self._existing(name) as history:
            drop = partial(history.drop, _or_new(request_id))
            version = (self._store.with_spare_room(drop) if self._store else drop()).version
            _log.info("dropped %r", name)
            self._free_room(history)
        return version

    def _free_room(self, history: History) -> None:
        """The write has counted, whatever comes of this. The chores finish what it leaves."""
        if self._store is not None and history.tidier is not None and history.tidier.has_garbage:
            with suppress(VicinalError):
                self._store.with_spare_room(history.tidier.trim)
                self._store.keep_spare_room()

    def _to_mend(self) -> list[History]:
        assert self._builder.cluster is not None
        self._builder.cluster.free_forsaken()
        return self._names.all_held()

    def _active(self) -> list[History]:
        return [history for history in self._names.all_held() if history.needs_chores]

    def _followed(self) -> list[History]:
        return [each for each in self._names.all_held() if each.needs_chores or not each.is_in_step]

    def _followed_and_new(self) -> list[History]:
        """Another server's new model is loaded unasked, so that it is here should the store go down."""
        if self._store is not None and monotonic() > self._next_listing:
            self._next_listing = math.inf  # One thread is enough to wait for it.
            listed = []
            with suppress(StoreFailed):
                listed = self._store.model_names()
            for name in listed:
                self._names.hold_if_new(name)
            self._next_listing = monotonic() + _LIST_SECONDS + _PAUSE_FOR_EACH_LISTED * len(listed)
        return self._followed()

    def _existing(self, name: str) -> AbstractContextManager[History]:
        if not self._names.was_written(name):
            raise no_such_model(name)
        return self._names.using(name)

    def _nameless(self, folder: str) -> AbstractContextManager[History] | None:
        """Its name may have come to light since it was listed, and its folder then belongs to that."""
        if self._store is not None and folder in self._store.nameless:
            self._store.model_names()
            if folder in self._store.nameless:
                return nullcontext(History(self._store.nameless_log(folder), self._builder))
        return None

    def _latest(self, name: str) -> State:
        if not self._names.was_written(name):
            return State()
        with self._names.using(name) as history, history.caught_up() as state:
            return state


def _or_new(request_id: str) -> str:
    """Every write has one, by which this server too can tell whether it counted."""
    return checked_request_id(request_id) or secrets.token_urlsafe(16)
