"""What a forked process may do with gRPC."""

import os

from vicinal.values.errors import VicinalError


class ForkGuard:
    """gRPC's threads and locks do not survive a fork, so a child that used them could hang."""

    def __init__(self) -> None:
        self._process: int | None = None

    def claim(self) -> None:
        """Call this before each use of gRPC."""
        self._process = self._process or os.getpid()
        if self.is_inherited():
            raise VicinalError(
                "this process was forked from one that had already used gRPC, which does not survive a fork: "
                'start workers with multiprocessing.get_context("spawn"), or fork before the first call'
            )

    def is_inherited(self) -> bool:
        return self._process not in (None, os.getpid())


fork_guard = ForkGuard()
