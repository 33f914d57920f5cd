"""Callers on threads of their own, each of which chooses its next action at random."""

import asyncio
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from queue import Empty, SimpleQueue

import numpy as np

from soak import groups, reads, server, trouble, writes
from soak.callers import Awaited, Caller
from soak.faults import Fault, Stuck
from soak.ledger import KINDS, Ledger
from vicinal.client import AsyncClient, Client

CALLERS = 8
PAUSE_SECONDS = 0.08
"""The mean time between one caller's actions."""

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


class Load:
    """Half of the callers share a `Client`, and half an `AsyncClient`."""

    def __init__(self, address: str, seed: int) -> None:
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._address, self._clients = address, (Client(address), Awaited(AsyncClient(address), self._loop))
        self._randoms = np.random.default_rng(seed).spawn(CALLERS)
        self._tallies = [Counter[str]() for _ in range(CALLERS)]
        self.ledgers, self.rounds = {kind: Ledger(kind) for kind in KINDS}, 0
        self._on_each_model(writes.refit)

    @property
    def done(self) -> Counter[str]:
        return sum(self._tallies, Counter[str]())

    def callers(self) -> list[Caller]:
        favorite = KINDS[self.rounds % len(KINDS)]
        return [
            Caller(self._address, self._clients[number % 2], random, self.ledgers, favorite)
            for number, random in enumerate(self._randoms)
        ]

    def round(self, seconds: float) -> None:
        """It ends by reading back every shared model."""
        until, callers = time.monotonic() + seconds, zip(self.callers(), self._tallies, strict=True)
        _together([partial(_act, until, caller, tally) for caller, tally in callers], seconds)
        self._on_each_model(reads.get)
        for ledger in self.ledgers.values():
            ledger.forget_the_past()
        self.rounds += 1

    def close(self) -> None:
        for client in self._clients:
            client.close()
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _on_each_model(self, action: Callable[[Caller, Ledger], None]) -> None:
        pairs = zip(self.callers(), self.ledgers.values(), strict=False)
        _together([partial(action, caller, ledger) for caller, ledger in pairs], 0)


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

    threads = [threading.Thread(target=run, args=(task,), daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + seconds + server.PATIENCE_SECONDS
    for _ in tasks:
        try:
            if fault := faults.get(timeout=max(0, deadline - time.monotonic())):
                raise Fault(fault)
        except Empty:
            stuck = [frame for each in threads if (frame := sys._current_frames().get(each.ident or 0))]
            stacks = "\n".join("".join(traceback.format_stack(frame)) for frame in stuck)
            raise Stuck(f"a call got no answer in {server.PATIENCE_SECONDS:g} s:\n{stacks}") from None
