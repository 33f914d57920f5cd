"""How many cores this process may really use, and where its other limits are written."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def usable_cores(root: Path = Path("/")) -> int:
    """The cores that it may run on, held to the tightest CPU quota of its cgroup and those above."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for directory, is_unified in cgroups(root, "cpu"):
        if is_unified:
            quota = read_setting(directory / "cpu.max").split()
        else:
            quota = [read_setting(directory / f"cpu.cfs_{name}_us") for name in ("quota", "period")]
        if quota and all(map(str.isdigit, quota)):  # No quota reads "max" or -1.
            cores = min(cores, math.ceil(int(quota[0]) / int(quota[1])))
    return cores


def cgroups(root: Path, controller: str) -> Iterator[tuple[Path, bool]]:
    """The directory of this process's cgroup and of each one above, and whether it is of version 2."""
    for line in read_setting(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            group = PurePosixPath(path.lstrip("/"))
            yield from ((mount / level, not controllers) for level in (group, *group.parents))


def read_setting(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
