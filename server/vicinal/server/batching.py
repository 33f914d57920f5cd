"""Callers that arrive together are served together. There is no timer, so a lone caller never waits."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """The first caller in the queue serves all who are in it, and then wakes the next."""

    def __init__(self, serve: Callable[[Sequence[Item]], Sequence[Result | Exception]], most: int) -> None:
        self._serve, self._most = serve, most
        self._queue: deque[tuple[Item, Future[Result | None]]] = deque()
        self._is_serving = False
        self._lock = threading.Lock()

    def submit(self, item: Item) -> Result:
        """A waiting caller's future gives its result, or None when its turn to serve has come."""
        turn = Future[Result | None]()
        with self._lock:
            must_wait, self._is_serving = self._is_serving, True
            if must_wait:
                self._queue.append((item, turn))
        if must_wait and (result := turn.result()) is not None:
            return result
        with self._lock:
            others = [self._queue.popleft() for _ in range(min(len(self._queue), self._most - 1))]
        try:
            served = self._serve([item, *(other for other, _ in others)])
        except Exception as error:
            served = [error] * (1 + len(others))
        own, *outcomes = served
        self._pass_on()
        for (_, waiting), outcome in zip(others, outcomes, strict=True):
            if isinstance(outcome, Exception):
                waiting.set_exception(outcome)
            else:
                waiting.set_result(outcome)
        if isinstance(own, Exception):
            raise own
        return own

    def _pass_on(self) -> None:
        with self._lock:
            self._is_serving = bool(self._queue)
            if self._queue:
                self._queue.popleft()[1].set_result(None)
