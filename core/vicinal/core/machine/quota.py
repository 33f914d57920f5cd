"""How many cores this process may really use."""

import math
import os
from pathlib import Path, PurePosixPath


def usable_cores(root: Path = Path("/")) -> int:
    """The cores that it may run on, held to the tightest CPU quota of its cgroup and those above."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    mount = root / "sys/fs/cgroup"
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for level in (group, *group.parents):
            if not controllers:
                quota = _read(mount / level / "cpu.max").split()
            elif "cpu" in controllers.split(","):
                quota = [_read(mount / "cpu" / level / f"cpu.cfs_{name}_us") for name in ("quota", "period")]
            else:
                break
            if quota and all(map(str.isdigit, quota)):  # No quota reads "max" or -1.
                cores = min(cores, math.ceil(int(quota[0]) / int(quota[1])))
    return cores


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
