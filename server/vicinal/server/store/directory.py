"""Objects as files. Each is written under a temporary name, synced, and then linked into place.

A link fails if its name is taken, so of any number of processes just one creates a key.
"""

import errno
import fcntl
import os
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from vicinal.server.store.objects import Buffer, StoreFailed, StoreFull

_INCOMING = "incoming"
_TEMPORARY = re.compile(r"[0-9a-f]{32}\.partial")
_ABANDONED_SECONDS = 60
_REMEMBERED_FOLDERS = 1024  # One that is forgotten only costs another sync.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Directory:
    """Only the user who runs the server can open what it creates."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._prepare = lru_cache(_REMEMBERED_FOLDERS)(self._make_durable)
        with self._explained("open", ""):
            _make_folders(self._root)
            self._prepare(self._root / _INCOMING)
            self._delete_abandoned()

    def create(self, key: str, content: Sequence[Buffer]) -> bool:
        path, temporary = self._root / key, f"{self._root}/{_INCOMING}/{secrets.token_hex(16)}.partial"
        with self._explained("write", key):
            try:
                self._prepare(path.parent)
                _write_synced(temporary, content)
                os.link(temporary, path)
            except FileExistsError:
                return False
            except OSError as error:
                if error.errno not in _NO_ROOM:
                    raise
                raise StoreFull(
                    f"the store at {self._root} has no room for this write ({error.strerror}), so nothing "
                    "was changed: free some space, or drop a model"
                ) from None
            finally:
                with suppress(OSError):
                    os.unlink(temporary)
            _sync_folder(path.parent)
        return True

    def read(self, key: str) -> memoryview | None:
        with (
            self._explained("read", key),
            suppress(FileNotFoundError),
            open(f"{self._root}/{key}", "rb") as file,
        ):
            return np.fromfile(file, np.uint8).data
        return None

    def names(self, folder: str) -> list[str]:
        with self._explained("list", folder), suppress(FileNotFoundError):
            return os.listdir(f"{self._root}/{folder}")
        return []

    def delete(self, key: str) -> None:
        with self._explained("delete", key), suppress(FileNotFoundError):
            os.unlink(f"{self._root}/{key}")

    def settle(self, folder: str) -> None:
        with self._explained("sync", folder):
            _sync_folder(self._root / folder)

    def locate(self, key: str) -> str:
        return str(self._root / key)

    def _make_durable(self, folder: Path) -> None:
        """A folder that exists is synced too, since the process that made it may not have lived to."""
        if folder != self._root:
            self._prepare(folder.parent)
            with suppress(FileExistsError):
                os.mkdir(folder, 0o700)
            _sync_folder(folder.parent)

    def _delete_abandoned(self) -> None:
        """Were its writer alive after all, that write would fail and change nothing."""
        for name in filter(_TEMPORARY.fullmatch, self.names(_INCOMING)):
            with suppress(FileNotFoundError):
                if os.stat(self._root / _INCOMING / name).st_mtime < time.time() - _ABANDONED_SECONDS:
                    self.delete(f"{_INCOMING}/{name}")

    @contextmanager
    def _explained(self, action: str, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreFailed(f"the store cannot {action} {self.locate(key)}: {error.strerror}") from None


def _sync(file: int) -> None:
    os.fsync(file)
    if hasattr(fcntl, "F_FULLFSYNC"):  # On macOS the bytes have only reached the drive's cache so far.
        fcntl.fcntl(file, fcntl.F_FULLFSYNC)


def _make_folders(folder: Path) -> None:
    if not folder.exists():
        _make_folders(folder.parent)
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
        _sync_folder(folder.parent)


def _write_synced(path: str, content: Sequence[Buffer]) -> None:
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        for buffer in content:
            rest = memoryview(buffer)
            while rest:
                rest = rest[os.write(file, rest) :]
        _sync(file)
    finally:
        os.close(file)


def _sync_folder(folder: Path) -> None:
    file = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        _sync(file)
    finally:
        os.close(file)
