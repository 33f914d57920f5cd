"""What a server at rest holds, and whether that grows."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soak.faults import require
from soak.server import Server

_MARK_BYTES = 512
"""The most for each of the two files that a dropped name leaves, so that its versions never restart."""


class Usage(NamedTuple):
    memory_mib: float
    threads: float
    open_files: float
    store_mib: float

    def __str__(self) -> str:
        return "{:.1f} MiB resident, {:g} threads, {:g} open files, {:.1f} MiB stored".format(*self)


_ALLOWANCE = Usage(memory_mib=24, threads=6, open_files=2, store_mib=5)
"""For what grows to a bound: each name's request ids, and pools of threads that keep their busiest size."""
_NOISE = Usage(memory_mib=96, threads=16, open_files=4, store_mib=4)
"""How far one sample may stray, with freed memory that the allocator keeps, and files not yet tidied."""


def usage_of(server: Server) -> Usage:
    process = Path(f"/proc/{server.process.pid}")
    pages = int((process / "statm").read_text().split()[1])
    threads, files = (len(list((process / each).iterdir())) for each in ("task", "fd"))
    stored = _bytes_beyond_marks(server.store)
    return Usage(pages * os.sysconf("SC_PAGESIZE") / 2**20, threads, files, stored / 2**20)


class Growth(NamedTuple):
    """From the lowest samples of the second tenth to those of the last. The first is for warming up."""

    early: Usage
    late: Usage
    allowed: Usage

    @classmethod
    def of(cls, samples: Sequence[Usage]) -> "Growth":
        tenth = max(1, len(samples) // 10)
        allowed = Usage(*np.add(_ALLOWANCE, np.divide(_NOISE, tenth)).round())
        return cls(
            Usage(*np.min(samples[tenth : 2 * tenth], 0)), Usage(*np.min(samples[-tenth:], 0)), allowed
        )

    def __str__(self) -> str:
        return f"early: {self.early}\nlate: {self.late}\nallowed rise: {self.allowed}"

    def require_none(self) -> None:
        rises = zip(Usage._fields, *self, strict=True)
        grown = [f"{name} grew from {was:g} to {now:g}" for name, was, now, most in rises if now > was + most]
        require(not grown, "; ".join(grown))


def _bytes_beyond_marks(store: Path) -> int:
    """The first `_MARK_BYTES` of each folder are not counted."""
    total = 0
    for parent, _, names in os.walk(store):
        size = 0
        for name in names:
            with suppress(FileNotFoundError):  # The server tidies meanwhile.
                size += Path(parent, name).stat().st_size
        total += max(0, size - _MARK_BYTES)
    return total
