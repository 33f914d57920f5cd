"""All that a server checks a call against."""

import logging
import threading

from vicinal.core.machine.capacity import usable_memory
from vicinal.server.access import Access, Right
from vicinal.server.stalls import Stalls
from vicinal.values.errors import Overloaded
from vicinal.values.memory import Budget
from vicinal.wire.limits import Limits, Spool

_log = logging.getLogger(__name__)

_ROUND_SECONDS = 0.25


class Guards:
    def __init__(self, limits: Limits, access: Access) -> None:
        self.limits, self.access = limits, access
        self.budget = Budget(limits.memory_bytes(usable_memory()))
        self.stalls = Stalls(limits.stall_seconds)
        self.spool: Spool | None = None
        self.calls: set[object] = set()
        self._stopped = threading.Event()

    def admit(self, context: object, needed: Right) -> None:
        """Before any of the request is read. Whatever comes of it, `leave` must follow."""
        self.access.require(needed, context)
        self.calls.add(context)
        if len(self.calls) > self.limits.max_calls:
            self.leave(context)
            raise Overloaded(
                f"the server is busy with {self.limits.max_calls:,} calls, which is its --max-calls: "
                "try again shortly"
            )

    def leave(self, context: object) -> None:
        self.calls.discard(context)

    def start(self) -> None:
        threading.Thread(target=self._make_rounds, name="vicinal-guard", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _make_rounds(self) -> None:
        while not self._stopped.wait(_ROUND_SECONDS):
            try:
                self.access.refresh()
                self.stalls.sweep()
            except Exception:
                _log.exception("a round of the guards failed")
