"""Cases, the figures that they give, and how two sides are timed."""

import math
import time
import tracemalloc
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import click

PAUSE = 0.2
"""Seconds between two libraries' turns: the idle threads of the one before spin for a while."""
TURN = 0.1
"""A turn repeats a short call for this many seconds."""
ROUNDS = 3

_Case = TypeVar("_Case")


class Skipped(Exception):
    """This machine lacks something that the case needs."""


class WrongAnswer(Exception):
    """An answer differs from the oracle's."""


@dataclass(frozen=True)
class Target:
    """What a figure is held to: times as fast as the baseline, times its size, or seconds above it."""

    kind: Literal["faster", "within", "extra"]
    limit: float


@dataclass(frozen=True)
class Figure:
    """One row of the report: our time or memory beside a baseline's."""

    work: str
    ours: float
    against: str
    baseline: float
    target: Target | None
    unit: Literal["seconds", "bytes"] = "seconds"

    def per_query(self, count: int) -> "Figure":
        return replace(
            self, work=f"{self.work}, each", ours=self.ours / count, baseline=self.baseline / count
        )

    @property
    def met(self) -> bool:
        match self.target:
            case Target("faster", limit):
                return self.baseline >= limit * self.ours
            case Target("within", limit):
                return self.ours <= limit * self.baseline
            case Target("extra", limit):
                return self.ours <= self.baseline + limit
        return True


@dataclass(frozen=True)
class Case:
    """A named measurement. `avx2` marks those that are also reported for a CPU with AVX2 alone."""

    name: str
    run: Callable[[], Iterable[Figure]]
    avx2: bool = False


@dataclass(frozen=True)
class Side:
    """One way of doing the work. `reset` comes before each call, and is not timed."""

    name: str
    call: Callable[[], Any]
    reset: Callable[[], object] = lambda: None


@dataclass(eq=False)
class Timing:
    """A side's fastest call, and its last answer."""

    side: Side
    seconds: float = math.inf
    answer: Any = None

    def take_turn(self, pause: float = PAUSE, turn: float = TURN) -> None:
        time.sleep(pause)
        end = time.perf_counter() + turn
        self.call_once()
        while time.perf_counter() < end:
            self.call_once()

    def call_once(self) -> None:
        self.side.reset()
        start = time.perf_counter()
        answer = self.side.call()
        self.seconds = min(self.seconds, time.perf_counter() - start)
        self.answer = answer  # Only now, so that freeing the one before is not timed.


def alternate(*sides: Side) -> list[Timing]:
    """Time each side in turn, after a round that warms them all up."""
    timings = [Timing(side) for side in sides]
    for _ in range(1 + ROUNDS):
        for timing in timings:
            timing.take_turn()
    return timings


def race(ours: Callable[[], Any], peers: Sequence[Side]) -> tuple[Timing, Timing]:
    """Time our call and the fastest of the peers."""
    own, rivals = Timing(Side("Vicinal", ours)), [Timing(peer) for peer in peers]
    for _ in range(1 + ROUNDS):
        for timing in (own, *rivals):
            timing.take_turn()
        rivals = contenders(rivals)
    return own, rivals[0]


def contenders(rivals: Sequence[Timing]) -> list[Timing]:
    """Fastest first, without any that takes 1.5 times as long as another."""
    ranked = sorted(rivals, key=lambda rival: rival.seconds)
    return [rival for rival in ranked if rival.seconds < 1.5 * ranked[0].seconds]


def traced(call: Callable[[], Any]) -> tuple[Any, int, int]:
    """A call's answer, the bytes that it leaves allocated, and its peak. NumPy and numba are both traced."""
    tracemalloc.start()
    try:
        answer = call()
        return answer, *tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def speedup(work: str, ours: Timing, peer: Timing, times: float) -> Figure:
    return Figure(work, ours.seconds, peer.side.name, peer.seconds, Target("faster", times))


def starting_with(prefixes: tuple[str, ...], cases: Mapping[str, _Case]) -> list[_Case]:
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in cases):
            raise click.UsageError(f"no case starts with {prefix!r}: --list shows them")
    return [case for name, case in cases.items() if name.startswith(prefixes or "")]


def require(holds: object, fault: str) -> None:
    if not holds:
        raise WrongAnswer(fault)
