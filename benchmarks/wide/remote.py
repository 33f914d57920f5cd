"""Either client in the shape of `vicinal.core`, so that one case serves all three."""

import asyncio
import inspect
import pickle
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from vicinal.client import AsyncModel, Model

MODEL = "wide"


@dataclass
class Trip:
    """The bytes of one call's arguments, and of its answer."""

    sent: int
    received: int = 0


class Caller:
    """Waits for each call, whether its client is async or not. It can note the calls' sizes."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._trips: list[Trip] | None = None

    def trips_of(self, calls: Callable[[], object]) -> list[Trip]:
        trips: list[Trip] = []
        self._trips = trips
        calls()
        self._trips = None
        return trips

    def __call__(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if self._trips is not None:
            self._trips.append(Trip(_size((arguments, options))))
        answer = method(*arguments, **options)
        if inspect.iscoroutine(answer):
            answer = self._loop.run_until_complete(answer)
        if isinstance(answer, Model | AsyncModel):
            return Remote(answer, self)
        if inspect.isasyncgen(answer):
            answer = self._blocks(answer)
        return map(self._noted, answer) if inspect.isgenerator(answer) else self._noted(answer)

    def _blocks(self, blocks: AsyncIterator[Any]) -> Iterator[Any]:
        with suppress(StopAsyncIteration):
            while True:
                yield self._loop.run_until_complete(anext(blocks))

    def _noted(self, answer: Any) -> Any:
        if self._trips is not None:
            self._trips[-1].received += _size(answer)
        return answer


class Remote:
    """A client or one of its models."""

    def __init__(self, subject: Any, caller: Caller) -> None:
        self._subject, self.caller = subject, caller

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self.caller, getattr(self._subject, name))

    def fit(self, rows: Any, name: str = MODEL, **options: Any) -> Any:
        return self.caller(self._subject.fit, name, rows, replace=True, **options)


def _size(value: object) -> int:
    """A measure of any value that owes nothing to Vicinal's own encoding."""
    return len(pickle.dumps(value, protocol=5))
