"""Keeping the C library's store of freed memory small."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call it before any thread starts.

    glibc would spread the threads over eight heaps a core, and each keeps up to 64 MiB that was freed, which
    `--memory-limit` cannot count. One heap is seldom waited for, since kernels never allocate.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
