"""The history of each name. A dropped one is let go, and read from its log again if it is asked for."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from vicinal.server.building import Builder
from vicinal.server.history import History
from vicinal.server.store.log import MemoryLog
from vicinal.server.store.opening import Store
from vicinal.wire.limits import model_name


class Names:
    """A history stays while any call is `using` it, so a server never writes to one name through two."""

    def __init__(self, store: Store | None, builder: Builder) -> None:
        self._store, self._builder = store, builder
        self._histories: dict[str, History] = {}
        self._users = Counter[str]()
        self._dropped: dict[str, int] = {}  # The number of each one's last entry.
        self._memory_logs: dict[str, MemoryLog] = {}  # These outlive a drop, so that versions never restart.
        self._lock = threading.Lock()

    def held(self, name: str) -> History | None:
        return self._histories.get(name)

    def all_held(self) -> list[History]:
        return list(self._histories.values())

    def was_written(self, name: str) -> bool:
        """Asking about a name that never was leaves nothing behind."""
        if name in self._histories or model_name(name) in self._memory_logs:
            return True
        return self._store is not None and self._store.has(name)

    def is_still_dropped(self, name: str) -> bool:
        """Whether it was let go, and no server has written to it since."""
        number = self._dropped.get(name)
        return number is not None and (self._store is None or self._store.log(name).ends_at(number))

    def hold_if_new(self, name: str) -> None:
        if name not in self._histories and name not in self._dropped:
            with self._lock:
                self._hold(name)

    @contextmanager
    def using(self, name: str) -> Iterator[History]:
        with self._lock:
            history = self._hold(name)
            self._users[name] += 1
        try:
            yield history
        finally:
            with self._lock:
                self._users[name] -= 1

    def let_go_if_dropped(self, history: History) -> None:
        with self._lock:
            name, is_held = history.name, self._histories.get(history.name) is history
            if is_held and not self._users[name] and (number := history.settled_drop()) is not None:
                self._dropped[name] = number
                del self._histories[name], self._users[name]

    def _hold(self, name: str) -> History:
        if name not in self._histories:
            log = (
                self._store.log(name) if self._store else self._memory_logs.setdefault(name, MemoryLog(name))
            )
            self._histories[name] = History(log, self._builder)
            self._dropped.pop(name, None)
        return self._histories[name]
