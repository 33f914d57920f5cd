"""One name's objects: where each lies, and reading and creating them."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from vicinal.core.stored.records import Change
from vicinal.server.store.encoding import Unreadable, decode, encode
from vicinal.server.store.manifest import Part
from vicinal.server.store.merging import size_of
from vicinal.server.store.objects import Objects, StoreFailed
from vicinal.values.errors import VicinalError

MODELS = "models"
LOG, CHECKPOINTS, SEGMENTS = "log", "checkpoints", "segments"

_FOLDER = re.compile(r"([a-z0-9_-]{1,40})\.[0-9a-f]{32}")
_OBJECT = re.compile(r"([0-9]{16})(-[0-9a-f]{32})?")

T = TypeVar("T")


class Damaged(VicinalError):
    """An object is missing or cannot be read. The text names it."""


@dataclass(frozen=True)
class Named:
    """What every object holds."""

    model: str


@dataclass(frozen=True)
class Contents(Named):
    """What every part holds."""

    writer: str
    changes: tuple[Change, ...]


def folder_name(model: str) -> str:
    """Safe on any file system, whatever the name. Its first half is only for people to read."""
    legible = re.sub(r"[^a-z0-9_-]", "_", model.lower())[:40]
    return f"{legible}.{hashlib.sha256(model.encode()).hexdigest()[:32]}"


def key_of(kind: str, number: int) -> str:
    return f"{kind}/{number:016}"


def new_writer() -> str:
    """A token that marks one attempt to create an object."""
    return secrets.token_hex(16)


def part_of(key: str, writer: str, changes: tuple[Change, ...]) -> Part:
    removed = sum(len(change.removed) for change in changes)
    return Part(key, writer, sum(map(len, changes)), removed, sum(map(size_of, changes)))


class Folder:
    """Keys here are relative to the folder."""

    def __init__(self, objects: Objects, name: str) -> None:
        self._objects, self.name, self._path = objects, name, f"{MODELS}/{name}"

    def create(self, key: str, value: object) -> bool:
        key = f"{self._path}/{key}"
        return self._objects.create(key, encode(key, value))

    def read(self, key: str, kind: type[T]) -> T | None:
        content = self._objects.read(f"{self._path}/{key}")
        try:
            return None if content is None else decode(f"{self._path}/{key}", content, kind)
        except Unreadable as fault:
            raise self.damaged(key, str(fault)) from None

    def changes_in(self, part: Part) -> tuple[Change, ...]:
        """A trimmed entry's number can be taken again, by a writer that will then disown it."""
        contents = self.read(part.key, Contents)
        if contents is None or contents.writer != part.writer:
            raise self.damaged(part.key)
        return contents.changes

    def numbers(self, kind: str) -> dict[str, int]:
        """Each key of a kind, with the number that its name starts with. Foreign files are passed over."""
        found = map(_OBJECT.fullmatch, self._objects.names(f"{self._path}/{kind}"))
        return {f"{kind}/{match[0]}": int(match[1]) for match in found if match}

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._objects.delete(f"{self._path}/{key}")

    def settle(self, kind: str) -> None:
        self._objects.settle(f"{self._path}/{kind}")

    def damaged(self, key: str, fault: str = "is missing") -> Damaged:
        return Damaged(f"{self._objects.locate(f'{self._path}/{key}')} {fault}")

    def model_name(self, kinds: tuple[str, ...]) -> str | None:
        """A plain name can be read off the folder, and any other from a sound object of those kinds.

        The folder's own name is what a model goes by that was dropped while its name was lost.
        """
        if not (match := _FOLDER.fullmatch(self.name)):
            return None
        if folder_name(match[1]) == self.name:
            return match[1]
        is_dropped = False
        for key in (key for kind in kinds for key in self.numbers(kind)):
            with suppress(Damaged, StoreFailed):
                if named := self.read(key, Named):
                    if folder_name(named.model) == self.name:
                        return named.model
                    is_dropped |= named.model == self.name
        if self.numbers(LOG) and not is_dropped:
            raise self.damaged("", "holds no sound object that says which model it is")
        return None
