"""Short rounds of load, with a look at the server between them."""

import asyncio
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from queue import Empty, SimpleQueue

import numpy as np

from soak import groups, growth, reads, server, trouble, writes
from soak.callers import Awaited, Caller
from soak.faults import Fault, require
from soak.ledger import KINDS, Ledger
from vicinal.client import AsyncClient, Client

CALLERS = 8
PAUSE_SECONDS = 0.08
"""The mean time between one caller's actions."""
ROUND_SECONDS = 3.0
SPARE_SECONDS = 600.0
"""A soak fails if it takes this much longer than twice its time under load."""

ACTIONS: dict[Callable[[Caller], None], int] = {
    reads.search: 120,
    reads.predict: 24,
    reads.pairwise: 8,
    reads.get: 4,
    reads.describe: 4,
    reads.tune: 3,
    reads.diagnose: 1,
    writes.upsert: 36,
    writes.delete: 20,
    writes.repeated_upserts: 4,
    writes.refit: 2,
    writes.fresh_model: 4,
    groups.dbscan: 2,
    groups.hdbscan: 1,
    groups.linkages: 3,
    groups.centers: 3,
    trouble.bad_request: 12,
    trouble.malformed_message: 4,
    trouble.new_connection: 4,
    trouble.deadline: 2,
    trouble.cancellation: 2,
    trouble.abandoned_download: 1,
    trouble.abandoned_upload: 2,
}
"""How often each is chosen."""

_REPORT_SECONDS = 120


class Load:
    """Half of the callers share a `Client`, and half an `AsyncClient`."""

    def __init__(self, address: str, seed: int) -> None:
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        self._address, self._clients = address, (Client(address), Awaited(AsyncClient(address), loop))
        self._randoms = np.random.default_rng(seed).spawn(CALLERS)
        self.ledgers = {kind: Ledger(kind) for kind in KINDS}
        self.done, self.seconds, self.rounds = Counter[str](), 0.0, 0
        _together(
            [
                partial(writes.refit, *each)
                for each in zip(self._callers(), self.ledgers.values(), strict=False)
            ],
            0,
        )

    def round(self, seconds: float) -> None:
        """It ends by reading back every shared model."""
        callers, tallies, started = (
            self._callers(),
            [Counter[str]() for _ in range(CALLERS)],
            time.monotonic(),
        )
        _together(
            [partial(_act, started + seconds, *each) for each in zip(callers, tallies, strict=True)], seconds
        )
        _together(
            [partial(reads.get, *each) for each in zip(callers, self.ledgers.values(), strict=False)], 0
        )
        for ledger in self.ledgers.values():
            ledger.forget_the_past()
        self.done, self.seconds, self.rounds = (
            sum(tallies, self.done),
            self.seconds + seconds,
            self.rounds + 1,
        )

    def _callers(self) -> list[Caller]:
        favorite = KINDS[self.rounds % len(KINDS)]
        return [
            Caller(self._address, self._clients[number % 2], random, self.ledgers, favorite)
            for number, random in enumerate(self._randoms)
        ]


def soak(seconds: float, seed: int, command: Sequence[str] = server.COMMAND) -> None:
    """Raises `Fault` unless the server that `command` starts bears `seconds` of load."""
    count = max(3, round(seconds / ROUND_SECONDS))
    with server.running(command) as running:
        deadline = time.monotonic() + 2 * seconds + SPARE_SECONDS
        load, samples = Load(running.address, seed), []
        while load.rounds < count:
            try:
                load.round(seconds / count)
            finally:
                running.require_quiet_log()  # It may tell the cause of a failed call.
            running.require_rest()
            samples.append(growth.usage_of(running))
            require(time.monotonic() < deadline, f"only {load.rounds} of {count} rounds ended in time")
            if load.rounds % round(_REPORT_SECONDS / ROUND_SECONDS) == 0:
                print(
                    f"{load.seconds / 60:3.0f} min: {load.done.total():,} actions; {samples[-1]}", flush=True
                )
        calls = running.metric("grpc_server_handled_total")
        running.stop()
    change, raced = growth.Growth.of(samples), sum(ledger.raced for ledger in load.ledgers.values())
    print(", ".join(f"{name} {times:,}" for name, times in load.done.most_common()))
    print(
        f"{load.seconds / 60:.1f} minutes, seed {seed}: {load.done.total():,} actions in {calls:,.0f} calls"
    )
    print(f"{raced:,} reads overlapped a write to their model\n{change}")
    change.require_none()
    print("PASSED: no wrong answer, no fault in the server, no growth")


def _act(until: float, caller: Caller, done: Counter[str]) -> None:
    deck = [action for action, weight in ACTIONS.items() for _ in range(weight)]
    while (left := until - time.monotonic()) > 0:
        (action := caller.choice(deck))(caller)
        done[action.__name__] += 1
        time.sleep(min(left, caller.random.exponential(PAUSE_SECONDS)))


def _together(tasks: Sequence[Callable[[], None]], seconds: float) -> None:
    """On threads that cannot keep the process alive, so that no call needs a timeout of its own."""
    faults: SimpleQueue[str | None] = SimpleQueue()

    def run(task: Callable[[], None]) -> None:
        try:
            task()
            faults.put(None)
        except Exception:
            faults.put(traceback.format_exc())

    for task in tasks:
        threading.Thread(target=run, args=(task,), daemon=True).start()
    deadline = time.monotonic() + seconds + server.PATIENCE_SECONDS
    for _ in tasks:
        try:
            if fault := faults.get(timeout=max(0, deadline - time.monotonic())):
                raise Fault(fault)
        except Empty:
            raise Fault(f"a call got no answer in {server.PATIENCE_SECONDS:g} s") from None
