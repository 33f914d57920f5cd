"""Timing one piece of work through each of its interfaces, beside the peers and the bare transport."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

import vicinal.core as core
from benchmarks import servers
from benchmarks.bare import BareClient
from benchmarks.harness import Side, Timing, contenders, traced
from benchmarks.wide.remote import Caller, Remote
from benchmarks.wide.verdict import Measured
from benchmarks.wide.work import Work
from vicinal.client import AsyncClient

PAUSE, TURN = 0.05, 0.025
ROUNDS = (math.inf, 1, 0.3)
"""A side sits a round out if its call takes longer than this. A first call can be slowed by fresh memory."""


@dataclass(frozen=True)
class Stage:
    """Without `repeats`, each side is called once, which is enough to check its answer."""

    clients: dict[str, Remote]
    bare: BareClient
    repeats: bool

    def measure(self, work: Work) -> Measured:
        sides = self._sides(work)
        ours = [Timing(side) for side in sides.values()]
        transport = [Timing(self._transport(sides["Client"]))] if "Client" in sides else []
        peers = self._race([*ours, *transport], [Timing(peer) for peer in work.peers])
        for timing in ours:
            work.check(timing.answer, peers[0].answer if peers else None)
        for model in self.clients["Client"].models():
            self.clients["Client"].drop(model.name)
        return Measured(
            work.title,
            {timing.side.name: timing.seconds for timing in ours},
            peers[0].side.name if peers else "the time allowed",
            peers[0].seconds if peers else work.budget,
            sum(timing.seconds for timing in transport),
            work.peak() if work.peak else _peak(sides.get("core") or sides.get("sklearn")),
        )

    def _sides(self, work: Work) -> dict[str, Side]:
        sides = [Side(name, call) for name, call in (("sklearn", work.sklearn), ("CLI", work.cli)) if call]
        if work.call:
            apis = self.clients if work.needs_server else {"core": core, **self.clients}
            for name, api in apis.items():
                subject = work.given(api)
                sides.append(Side(name, partial(work.call, subject), partial(work.reset, subject)))
        return {side.name: side for side in sides}

    def _transport(self, side: Side) -> Side:
        """As many round trips as the client makes, with as many bytes."""
        side.reset()
        trips = self.clients["Client"].caller.trips_of(side.call)

        def replay() -> None:
            for trip in trips:
                self.bare.round_trip(trip.sent, trip.received)

        return Side("transport", replay)

    def _race(self, ours: list[Timing], peers: list[Timing]) -> list[Timing]:
        """Return the peers that came close, fastest first."""
        pause, turn, rounds = (PAUSE, TURN, ROUNDS) if self.repeats else (0, 0, ROUNDS[:1])
        for round_, longest in enumerate(rounds):
            for timing in (*ours, *(peers if round_ < 2 else contenders(peers))):
                follows_another_library = timing is ours[0] or timing in peers
                if timing.seconds <= longest:
                    timing.take_turn(pause * follows_another_library, turn)
        return contenders(peers)


def _peak(side: Side | None) -> int | None:
    if side is None:
        return None
    side.reset()
    return traced(side.call)[2]


@contextmanager
def staged(repeats: bool) -> Iterator[Stage]:
    with servers.vicinal() as client, servers.bare() as bare, closing(asyncio.new_event_loop()) as loop:
        twin = Remote(AsyncClient(client.address), Caller(loop))
        with closing(twin):
            yield Stage({"Client": Remote(client, Caller(loop)), "AsyncClient": twin}, bare, repeats)
