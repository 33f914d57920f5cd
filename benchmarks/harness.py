"""Cases, the figures that they give, and how two sides are timed."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

PAUSE = 0.2
"""Seconds between two libraries' turns: the idle threads of the one before spin for a while."""
TURN = 0.1
"""A turn repeats a short call for this many seconds."""
ROUNDS = 3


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
    """One way of doing the work."""

    name: str
    call: Callable[[], Any]


@dataclass
class Timing:
    """A side's fastest call, and its last answer."""

    side: Side
    seconds: float = math.inf
    answer: Any = None

    def take_turn(self) -> None:
        time.sleep(PAUSE)
        end = time.perf_counter() + TURN
        while (start := time.perf_counter()) < end:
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
    """Time our call and the fastest of the peers. One that takes 1.5 times as long as another drops out."""
    own, rivals = Timing(Side("Vicinal", ours)), [Timing(peer) for peer in peers]
    for _ in range(1 + ROUNDS):
        for timing in (own, *rivals):
            timing.take_turn()
        rivals.sort(key=lambda rival: rival.seconds)
        rivals = [rival for rival in rivals if rival.seconds < 1.5 * rivals[0].seconds]
    return own, rivals[0]


def speedup(work: str, ours: Timing, peer: Timing, times: float) -> Figure:
    return Figure(work, ours.seconds, peer.side.name, peer.seconds, Target("faster", times))


def require(holds: object, fault: str) -> None:
    if not holds:
        raise WrongAnswer(fault)
