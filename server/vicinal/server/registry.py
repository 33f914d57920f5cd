"""The models that a server holds, by name."""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from vicinal.core.model import LocalModel
from vicinal.core.stored.records import Change
from vicinal.values.errors import AlreadyExists, InvalidInput, NotFound, quoted
from vicinal.values.job import Job
from vicinal.values.results import ModelInfo
from vicinal.wire.limits import model_name

_log = logging.getLogger(__name__)


class Written(NamedTuple):
    """All that the reply to a write needs. Automatic ids run up to `next_id`."""

    version: int
    removed: int
    next_id: int


class Registry:
    """Each name leads to an immutable snapshot, so a reader takes no lock and sees one version."""

    def __init__(self) -> None:
        self._models: dict[str, LocalModel] = {}
        self._versions: Counter[str] = Counter()  # It outlives a drop, so that versions never restart.
        self._done: dict[tuple[str, str], int] = {}
        self._written: dict[tuple[str, str], Written] = {}
        self._writing = threading.Lock()

    def get(self, name: str, min_version: int = 0) -> LocalModel:
        model = self._models.get(name)
        if model is None:
            raise NotFound(
                f"there is no model named {quoted(model_name(name))}: fit it first, or list the models"
            )
        if model.version < min_version:
            raise InvalidInput(f"min_version is {min_version}, but the latest version is {model.version}")
        return model

    def describe_all(self) -> list[ModelInfo]:
        return [model.info() for _, model in sorted(self._models.copy().items())]

    def require_free(self, name: str, replace: bool, request_id: str) -> None:
        if model_name(name) in self._models and not replace and (name, request_id) not in self._done:
            raise AlreadyExists(
                f"there is already a model named {quoted(name)}: choose another name, or set replace"
            )

    def put(self, name: str, model: LocalModel, replace: bool, request_id: str) -> int:
        """Publish a model, and return its version."""
        with self._writing:
            if (name, request_id) in self._done:
                return self._done[name, request_id]
            self.require_free(name, replace, request_id)
            version = self._next_version(name, request_id)
            self._models[name] = model.named(name, version)
        info = model.info()
        _log.info("fitted %r, version %d: %d rows, %d columns", name, version, info.rows, info.columns)
        return version

    def write(self, name: str, plan: Callable[[LocalModel], Change], request_id: str) -> Written:
        """Apply the change that `plan` makes of the latest version."""
        with self._writing:
            if (name, request_id) in self._written:
                return self._written[name, request_id]
            change = plan(model := self.get(name))
            model = model.applied(change).compacted(Job())
            self._models[name] = model.named(name, self._next_version(name, ""))
            written = Written(self._versions[name], len(change.removed), change.next_id)
            if request_id:
                self._written[name, request_id] = written
            return written

    def drop(self, name: str, request_id: str) -> int:
        """Forget a model, and return the name's new version."""
        with self._writing:
            if (name, request_id) in self._done:
                return self._done[name, request_id]
            self.get(name)
            del self._models[name]
            version = self._next_version(name, request_id)
        _log.info("dropped %r", name)
        return version

    def _next_version(self, name: str, request_id: str) -> int:
        self._versions[name] += 1
        if request_id:
            self._done[name, request_id] = self._versions[name]
        return self._versions[name]
