"""What was measured of one call at one size, what it is held to, and its row of the table."""

from dataclasses import dataclass

from benchmarks.report import Row, megabytes, seconds

INTERFACES = ("core", "Client", "AsyncClient", "sklearn", "CLI")
HEADINGS = ("case", "work", *INTERFACES, "peer", "transport", "peak", "missed", "against")
LAYOUT = "{:<24} {:<58}" + " {:>9}" * 2 + " {:>11}" + " {:>9}" * 5 + "  {:<24}  {}"

CACHE_ALLOWANCE = 2
"""Rows that have outgrown a cache may each take this many times as long."""
MEMORY_ALLOWANCE, MEMORY_SLACK = 1.25, 2**20


@dataclass(frozen=True)
class Measured:
    title: str
    seconds: dict[str, float]
    against: str
    peer: float
    transport: float
    peak: int | None

    def slower_than_peer(self) -> dict[str, float]:
        """Each interface that takes longer than it may, and how many times as long."""
        return _above_one(
            {
                name: took / (self.peer + self.transport * ("Client" in name))
                for name, took in self.seconds.items()
            }
        )

    def outgrowing(self, smaller: "Measured", job: float) -> dict[str, float]:
        """What grew more than it may for `job` times the work, and how many times as much."""
        allowed = job * CACHE_ALLOWANCE
        ratios = {
            f"{name} growth": took / smaller.seconds[name] / allowed for name, took in self.seconds.items()
        }
        if self.peak is not None and smaller.peak is not None:
            ratios["memory growth"] = self.peak / (smaller.peak * job * MEMORY_ALLOWANCE + MEMORY_SLACK)
        return _above_one(ratios)

    def cells(self, case: str, missed: dict[str, float]) -> Row:
        times = [*map(self.seconds.get, INTERFACES), self.peer, self.transport]
        return (
            case,
            self.title,
            *(seconds(took) if took else "" for took in times),
            "" if self.peak is None else megabytes(self.peak),
            ", ".join(f"{name} {ratio:.2f}×" for name, ratio in missed.items()),
            self.against,
        )


def _above_one(ratios: dict[str, float]) -> dict[str, float]:
    return {name: ratio for name, ratio in ratios.items() if ratio > 1}
