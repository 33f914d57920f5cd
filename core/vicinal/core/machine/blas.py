"""Holding BLAS and LAPACK to one thread, since their rounding changes with the number."""

import threading
from contextlib import ExitStack
from functools import cache

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)  # Finding them takes milliseconds.


class _OneThread:
    """The setting is process-wide: the first to enter changes it, and the last to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._users, self._restore = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._restore.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *_exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._restore.close()


one_blas_thread = _OneThread()
