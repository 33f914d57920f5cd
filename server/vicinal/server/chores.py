"""Work that a server repeats in the background, for each model in turn."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from time import monotonic
from weakref import WeakKeyDictionary

from vicinal.server.history import History
from vicinal.values.errors import Cancelled, VicinalError

_THREADS = 4
_PATIENCE_SECONDS = 1
_PAUSE_FOR_EACH_MODEL = 0.0005  # So that an idle server stays idle, however many models it has.

_log = logging.getLogger(__name__)


class Chore:
    """A round that is held up by one model is overtaken by the next, which leaves that model out."""

    def __init__(
        self,
        name: str,
        seconds: float,
        work: Callable[[History], None],
        histories: Callable[[], Sequence[History]],
        pause_after_failure: float = 5,
    ) -> None:
        self._name, self._seconds, self._work, self._histories = name, seconds, work, histories
        self._pause_after_failure = pause_after_failure
        self._under_way: dict[History, int] = {}
        self._failures = WeakKeyDictionary[History, tuple[str, float]]()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._repeat, name=f"vicinal-{name}", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _repeat(self) -> None:
        with ThreadPoolExecutor(_THREADS, self._thread.name) as pool:
            while not self._stopping.wait(self._seconds + _PAUSE_FOR_EACH_MODEL * len(self._histories())):
                wait([pool.submit(self._round)], _PATIENCE_SECONDS)

    def _round(self) -> None:
        me = threading.get_ident()
        for history in self._histories():
            if not self._stopping.is_set() and self._under_way.setdefault(history, me) == me:
                self._attempt(history)
                del self._under_way[history]

    def _attempt(self, history: History) -> None:
        """A failure that goes on is logged once. A fault goes by its type, as its text could quote a row."""
        last_failure, next_attempt = self._failures.get(history, ("", 0.0))
        if monotonic() < next_attempt:
            return
        try:
            self._work(history)
            self._failures.pop(history, None)
        except Cancelled:
            pass
        except Exception as error:
            self._failures[history] = str(error), monotonic() + self._pause_after_failure
            if str(error) != last_failure:
                is_a_fault = not isinstance(error, VicinalError)
                cause = type(error).__name__ if is_a_fault else error
                _log.warning("%s %r must wait: %s", self._name, history.name, cause, exc_info=is_a_fault)
