"""Running totals of how this process's searches have gone, for an operator to watch.

Nothing that computes reads them, so they take no lock.
"""

from dataclasses import dataclass


@dataclass(slots=True)
class Tally:
    """A pair is a query and a row. Those that a filter lets through are measured in full."""

    pairs_filtered: int = 0
    pairs_passed: int = 0
    searches_queued: int = 0
    seconds_queued: float = 0.0

    def add_scan(self, filtered: int, passed: int) -> None:
        self.pairs_filtered += filtered
        self.pairs_passed += passed

    def add_wait(self, seconds: float) -> None:
        self.searches_queued += 1
        self.seconds_queued += seconds


TALLY = Tally()
