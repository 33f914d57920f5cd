"""Where compiled code is kept between runs."""

import hashlib
import os
from functools import cache
from pathlib import Path

import llvmlite
import numba
import platformdirs


@cache
def cache_directory() -> Path | None:
    """A directory of the user's own, or None if there is none to write to.

    It is named for every source of the engine, since numba misses an edit to a callee in another file.
    """
    digest = hashlib.sha256(f"{numba.__version__} {llvmlite.__version__}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    root = Path(os.environ.get("VICINAL_CACHE_DIR") or platformdirs.user_cache_dir("vicinal"))
    directory = root / digest.hexdigest()[:16]
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    # Loading from it runs code, so it must not be another user's.
    is_own = not hasattr(os, "geteuid") or directory.stat().st_uid == os.geteuid()
    return directory if is_own and os.access(directory, os.W_OK) else None
