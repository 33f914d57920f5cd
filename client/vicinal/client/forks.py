"""Whether a forked process may use gRPC.

gRPC resets itself in a child only if no thread was inside it at the fork. Otherwise the child shares the
parent's poller and inherits held locks, so that a call can hang or abort the process.
"""

import os

from vicinal.values.errors import VicinalError


class ForkGuard:
    """Enter it for as long as a call or a server is using gRPC."""

    def __init__(self) -> None:
        self.is_broken = False
        self._uses: list[None] = []  # Unlike adding to a count, appending needs no lock.
        self._can_reset = os.environ.get("GRPC_ENABLE_FORK_SUPPORT", "1").lower() in ("1", "true")
        self._was_used = False
        os.register_at_fork(after_in_child=self._after_fork)

    def __enter__(self) -> None:
        if self.is_broken:
            raise VicinalError(
                "this process was forked while gRPC was in use, by a call or an embedded server, and cannot "
                'use it: start workers with multiprocessing.get_context("spawn"), or fork them first'
            )
        self._was_used = True
        self._uses.append(None)

    def __exit__(self, *_exception: object) -> None:
        self._uses.pop()

    def _after_fork(self) -> None:
        self.is_broken |= bool(self._uses) if self._can_reset else self._was_used


fork_guard = ForkGuard()
