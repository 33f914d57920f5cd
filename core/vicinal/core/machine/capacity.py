"""How much memory this process may have in all."""

import os
from pathlib import Path

from vicinal.core.machine.quota import cgroups, read_setting


def usable_memory(root: Path = Path("/")) -> int:
    """The machine's, held to the tightest limit of the process's cgroup and those above."""
    limits = [
        read_setting(directory / ("memory.max" if is_unified else "memory.limit_in_bytes"))
        for directory, is_unified in cgroups(root, "memory")
    ]
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([machine, *(int(limit) for limit in limits if limit.isdigit())])  # No limit reads "max".
