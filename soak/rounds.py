"""Short rounds of load, with a look at the server between them."""

import time
from collections.abc import Sequence
from contextlib import closing

from soak.faults import require
from soak.growth import Growth, usage_of
from soak.load import Load
from soak.server import COMMAND, running

ROUND_SECONDS = 3.0
SPARE_SECONDS = 600.0
"""A soak fails if it takes this much longer than twice its time under load."""

_ROUNDS_IN_REPORT = 40


def soak(seconds: float, seed: int, command: Sequence[str] = COMMAND) -> None:
    """Raises `Fault` unless the server that `command` starts bears `seconds` of load."""
    rounds, samples = max(3, round(seconds / ROUND_SECONDS)), []
    with running(command) as server, closing(Load(server.address, seed)) as load:
        deadline = time.monotonic() + 2 * seconds + SPARE_SECONDS
        while load.rounds < rounds:
            try:
                load.round(seconds / rounds)
            finally:
                server.require_quiet_log()  # It may tell the cause of a failed call.
            server.require_rest()
            samples.append(usage_of(server))
            require(time.monotonic() < deadline, f"only {load.rounds} of {rounds} rounds ended in time")
            if load.rounds % _ROUNDS_IN_REPORT == 0:
                minutes = seconds / 60 * load.rounds / rounds
                print(f"{minutes:3.0f} min: {load.done.total():,} actions; {samples[-1]}", flush=True)
        calls = server.metric("grpc_server_handled_total")
        server.stop()
    growth, raced = Growth.of(samples), sum(ledger.raced for ledger in load.ledgers.values())
    print(", ".join(f"{name} {times:,}" for name, times in load.done.most_common()))
    print(f"{seconds / 60:g} minutes, seed {seed}: {load.done.total():,} actions in {calls:,.0f} calls")
    print(f"{raced:,} reads overlapped a write to their model\n{growth}")
    growth.require_none()
    print("PASSED: no wrong answer, no fault in the server, no growth")
