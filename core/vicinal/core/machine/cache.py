"""Where compiled code is kept between runs."""

import hashlib
import os
import re
from functools import cache
from pathlib import Path

import llvmlite
import numba
import platformdirs

_PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from vicinal\.((?:core|values)\S*) import (\([^)]*|.*)", re.MULTILINE)


def cache_root() -> Path:
    return Path(os.environ.get("VICINAL_CACHE_DIR") or platformdirs.user_cache_dir("vicinal"))


@cache
def cache_directory(module: str) -> Path | None:
    """A directory of the user's own for a module's machine code, or None if there is none to write to.

    It is named for the module's source and all that it imports: numba misses an edit in another file.
    """
    if not module.startswith("vicinal."):
        return None
    digest = hashlib.sha256(f"{numba.__version__} {llvmlite.__version__}".encode())
    sources = [module.removeprefix("vicinal.")]
    for source in sources:
        text, imported = _read(source)
        digest.update(text)
        sources += [each for each in imported if each not in sources]
    directory = cache_root() / digest.hexdigest()[:16]
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    # Loading from it runs code, so it must not be another user's.
    is_own = not hasattr(os, "geteuid") or directory.stat().st_uid == os.geteuid()
    return directory if is_own and os.access(directory, os.W_OK) else None


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A module's source, and the engine's modules that it imports."""
    text, imported = _path(module).read_bytes(), []
    for origin, names in _IMPORT.findall(text.decode()):
        imported += [origin, *(f"{origin}.{name}" for name in re.findall(r"\w+", names))]
    return text, [each for each in dict.fromkeys(imported) if _path(each).is_file()]


def _path(module: str) -> Path:
    return _PACKAGE / f"{module.replace('.', '/')}.py"
