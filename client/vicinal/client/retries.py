"""When to try a call again, after the server was busy or out of reach."""

import random
from time import monotonic

from vicinal.client.endpoint import Endpoint
from vicinal.values.errors import ModelUnavailable, Overloaded, Unavailable

_BUSY_SECONDS = 30.0
_UNREACHABLE_SECONDS = 2.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0

_jitter = random.SystemRandom()  # It leaves the caller's seeded generator alone, and differs after a fork.


class Retries:
    """One call's attempts, which share its timeout."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._started = endpoint, monotonic()
        self._first_failure: float | None = None
        self._pause = _FIRST_PAUSE

    def timeout(self) -> float | None:
        allowed = self._endpoint.timeout
        return None if allowed is None else self._started + allowed - monotonic()

    def pause_after(self, error: Unavailable) -> float:
        """The seconds to wait, which grow and vary so that callers spread out. Or it raises the error."""
        if isinstance(error, ModelUnavailable):
            raise error
        now, patience = monotonic(), self._endpoint.retry_seconds
        if patience is None:
            patience = _BUSY_SECONDS if isinstance(error, Overloaded) else _UNREACHABLE_SECONDS
        self._first_failure = self._first_failure or now
        pause, left = self._pause * _jitter.uniform(0.5, 1), self.timeout()
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        if now - self._first_failure >= patience or (left is not None and left < 2 * pause):
            raise error
        return pause
