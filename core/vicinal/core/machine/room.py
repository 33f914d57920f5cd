"""How much memory this process may still take, so that a large table is refused and not killed."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vicinal.core.machine.capacity import usable_memory
from vicinal.core.machine.quota import cgroups, read_setting
from vicinal.values.memory import Loan

_SHARE = 0.8  # The rest is for the rows, the answer and other calls.

_promised: list[int] = []
_promising = threading.Lock()


def free_bytes(root: Path = Path("/")) -> int:
    """What the machine has available, held to what is left under the limit of each cgroup."""
    free = 1024 * _field(read_setting(root / "proc/meminfo"), "MemAvailable:") or usable_memory(root)
    for directory, is_unified in cgroups(root, "memory"):
        names = ("max", "current") if is_unified else ("limit_in_bytes", "usage_in_bytes")
        limit, used = (read_setting(directory / f"memory.{name}") for name in names)
        if limit.isdigit() and used.isdigit():  # No limit reads "max".
            cache = "inactive_file" if is_unified else "total_inactive_file"
            reclaimable = _field(read_setting(directory / "memory.stat"), cache)
            free = min(free, int(limit) - int(used) + reclaimable)
    return free


@contextmanager
def room_for(size: int, what: str, loan: Loan) -> Iterator[int]:
    """Gives the bytes that a table may take.

    If `size` fits, it is reserved from the loan. Until the block has filled the table, the system still
    counts it as free, so it is also kept from other calls here.
    """
    with _promising:
        room = min(max(0, int(_SHARE * free_bytes()) - sum(_promised)), loan.room())
        _promised.append(promise := size if size <= room else 0)
    try:
        loan.reserve(promise, what)
        yield room
    finally:
        with _promising:
            _promised.remove(promise)


def _field(text: str, name: str) -> int:
    found = re.search(rf"^{name}\s+(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0
