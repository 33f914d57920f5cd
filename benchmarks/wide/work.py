"""How a case says what to time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.harness import Side

SMALL = 100


@dataclass(frozen=True)
class Work:
    """One call at one size. Each interface that it has gets a column."""

    title: str
    check: Callable[[Any, Any], object]
    """Takes an interface's answer and the fastest peer's, and raises `WrongAnswer` if ours is wrong."""
    peers: Sequence[Side] = ()
    budget: float = 0
    """The seconds allowed, for a call that has no peer."""
    call: Callable[[Any], Any] | None = None
    """What is timed through `core`, `Client` and `AsyncClient`. It takes what `given` made."""
    given: Callable[[Any], Any] = lambda api: api
    """Makes the call's subject, such as a model, from something shaped like `vicinal.core`. Not timed."""
    reset: Callable[[Any], object] = lambda subject: None
    """Undoes the call before, so that it can be repeated. Not timed."""
    needs_server: bool = False
    sklearn: Callable[[], Any] | None = None
    cli: Callable[[], Any] | None = None
    peak: Callable[[], int] | None = None
    """The most bytes held, for work in another process. It is asked after the timing."""


@dataclass(frozen=True)
class Case:
    """`work` takes a number of rows. The job itself grows as that number to the power of `growth`."""

    name: str
    work: Callable[[int], Work]
    usual: int | None
    """None for a call that takes no rows, and so runs once."""
    growth: float = 1

    @property
    def sizes(self) -> dict[str, int]:
        larger = {"usual": self.usual, "large": 10 * self.usual} if self.usual else {}
        return {"small": SMALL, **larger}
