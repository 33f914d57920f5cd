"""A whole store: its format, its models' logs, and the room that it keeps for a drop."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import platformdirs

from vicinal.server.store.bucket import Bucket
from vicinal.server.store.directory import Directory
from vicinal.server.store.encoding import FORMAT
from vicinal.server.store.folder import CHECKPOINTS, LOG, MODELS, SEGMENTS, Folder, folder_name
from vicinal.server.store.log import Log
from vicinal.server.store.objects import Objects, StoreFailed, StoreFull
from vicinal.values.errors import InvalidInput, VicinalError, quoted

MEMORY = "memory"

_MARKER = re.compile(r"format-([0-9]{1,9})")
_SPARE, _SPARE_BYTES = "spare-room", 2**21  # Enough for an entry and a checkpoint with all its receipts.

_log = logging.getLogger(__name__)

T = TypeVar("T")


def default_location() -> str:
    return str(platformdirs.user_data_path("vicinal") / "store")


def open_store(location: str | os.PathLike[str], instance_credentials: bool = False) -> "Store | None":
    """`location` is a directory (made if it is missing), s3://BUCKET/PREFIX, or "memory" for no store."""
    if location == MEMORY:
        return None
    if str(location).startswith("s3://"):
        return Store(Bucket(str(location), instance_credentials))
    if not str(location) or "://" in str(location):
        raise InvalidInput(
            f"--store takes a directory, s3://BUCKET/PREFIX or the word memory, not {quoted(location)}"
        )
    try:
        return Store(Directory(Path(location).expanduser()))
    except VicinalError as error:
        raise VicinalError(f"{error}; --store chooses another place") from None


class Store:
    """`nameless` has each folder that does not tell its model's name, with the reason."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._owners: dict[str, str] = {}
        self.nameless: dict[str, str] = {}
        self.location = objects.locate("")
        formats = [int(match[1]) for match in map(_MARKER.fullmatch, objects.names("")) if match]
        if max(formats, default=FORMAT) > FORMAT:
            raise VicinalError(
                f"the store at {self.location} has format {max(formats)}, but this release reads format "
                f"{FORMAT}: run a newer release"
            )
        if not formats:
            objects.create(f"format-{FORMAT}", [])
        self.keep_spare_room()

    def model_names(self) -> list[str]:
        nameless = {}
        for folder in set(self._objects.names(MODELS)) - self._owners.keys():
            is_reported = folder in self.nameless
            kinds = (LOG,) if is_reported else (CHECKPOINTS, LOG, SEGMENTS)  # A new write shows in the log.
            try:
                if name := Folder(self._objects, folder).model_name(kinds):
                    self._owners[folder] = name
            except VicinalError as error:
                nameless[folder] = str(error)
                if not is_reported:
                    _log.error("%s", error)
        self.nameless = nameless
        return sorted(self._owners.copy().values())

    def has(self, model: str) -> bool:
        return bool(Folder(self._objects, folder_name(model)).numbers(LOG))

    def log(self, model: str) -> Log:
        return Log(Folder(self._objects, folder_name(model)), model)

    def nameless_log(self, folder: str) -> Log:
        return Log(Folder(self._objects, folder), folder)

    def keep_spare_room(self) -> None:
        """A drop is a write too, and it is how a full disk is emptied."""
        if _SPARE not in self._objects.names(""):
            with suppress(StoreFull, StoreFailed):
                self._objects.create(_SPARE, [os.urandom(_SPARE_BYTES)])  # No file system can compress it.

    def with_spare_room(self, write: Callable[[], T]) -> T:
        try:
            return write()
        except StoreFull:
            self._objects.delete(_SPARE)
            return write()
