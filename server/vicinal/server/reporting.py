"""Sending reports of progress while the work that they describe goes on."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

from vicinal.values.job import Job
from vicinal.wire.framing import Part

Result = TypeVar("Result")


def with_reports(
    work: Callable[[], Result], job: Job, write: Callable[[int, int], Iterator[Part]]
) -> Generator[Part, None, Result]:
    """Yield the job's reports, and return the result. The work has its own thread, so no reader slows it."""
    reports: SimpleQueue[tuple[int, int] | None] = SimpleQueue()
    job.report_to(lambda done, total: reports.put((done, total)))
    with ThreadPoolExecutor(1, "vicinal-work") as worker:
        outcome = worker.submit(work)
        outcome.add_done_callback(lambda _: reports.put(None))
        for report in iter(reports.get, None):
            yield from write(*report)
        return outcome.result()
