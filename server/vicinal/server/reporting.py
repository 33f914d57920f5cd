"""Sending reports of progress while the work that they describe goes on."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

from vicinal.v1.progress_pb2 import Progress
from vicinal.values.job import Job
from vicinal.values.metric import offer_plugins, offered_plugins
from vicinal.wire.framing import Part
from vicinal.wire.rpcs import Rpc

Result = TypeVar("Result")


def with_reports(
    work: Callable[[], Result], job: Job, rpc: Rpc, wanted: bool
) -> Generator[Part, None, Result]:
    """Yield the job's reports, and return the result. The work has its own thread, so no reader slows it."""
    if not wanted:
        return work()
    reports: SimpleQueue[Progress | None] = SimpleQueue()
    job.report_to(lambda done, total: reports.put(Progress(done=done, total=total)))
    with ThreadPoolExecutor(1, "vicinal-work", offer_plugins, (offered_plugins(),)) as worker:
        outcome = worker.submit(work)
        outcome.add_done_callback(lambda _: reports.put(None))
        for report in iter(reports.get, None):
            yield from rpc.reply.write(progress=report)
        return outcome.result()
