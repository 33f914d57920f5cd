"""A name's numbered log. A write commits by creating the next entry, which only one writer can do.

The newest checkpoint is the floor: entries before it may be trimmed, which frees their numbers. So what
was created or read counts only if the floor is below it afterwards.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from vicinal.core.stored.records import Change
from vicinal.server.store.folder import (
    CHECKPOINTS,
    LOG,
    SEGMENTS,
    Contents,
    Damaged,
    Folder,
    key_of,
    new_writer,
    part_of,
)
from vicinal.server.store.manifest import Entry, Manifest, Part
from vicinal.server.store.merging import segment_sized
from vicinal.server.store.objects import StoreFailed, StoreFull


class Log:
    """One thread at a time may `refresh` or `append`. `retired` holds the parts that await trimming."""

    def __init__(self, folder: Folder, model: str) -> None:
        self.folder = folder
        self.manifest = Manifest(model)
        self.retired: set[Part] = set()
        self._uncommitted: set[Part] = set()

    def floor(self) -> int:
        return max(self.folder.numbers(CHECKPOINTS).values(), default=0)

    def ends_at(self, number: int) -> bool:
        with suppress(Damaged):
            return self._entry(number + 1) is None and self.floor() <= number
        return False

    def refresh(self) -> list[Entry] | None:
        """Take in what others have committed. Returns their entries, or None if it had to start over."""
        number = self.manifest.number
        entries: list[Entry] = []
        with suppress(Damaged):
            while number and (entry := self._entry(number + len(entries) + 1)):
                entries.append(entry)
            if number and self.floor() <= number:
                if entries:
                    self.folder.settle(LOG)
                for entry in entries:
                    self.retired.update(self.manifest.apply(entry))
                return entries
        self._start_over()
        return None

    def append(self, entry: Entry) -> bool:
        """Commit an entry. After False, refresh: its receipts then show whether it counted."""
        number = self.manifest.number + 1
        key, entry = key_of(LOG, number), replace(entry, model=self.manifest.model, writer=new_writer())
        self._uncommitted.difference_update(entry.parts)  # From here on, the log may name them.
        try:
            is_ours = self.folder.create(key, entry) or self._was_created(key, entry.writer)
        except StoreFull:
            self._uncommitted.update(entry.parts)
            raise
        if not is_ours:
            self._uncommitted.update(entry.parts)
        if not is_ours or self.floor() >= number:
            return False
        self.retired.update(self.manifest.apply(_with_own_part(key, entry)))
        return True

    @contextmanager
    def staged(self, changes: Iterable[Change]) -> Iterator[tuple[Part, ...]]:
        """Write segments for an entry to name. Those that none has named are deleted when the block ends."""
        begun, parts = key_of(SEGMENTS, self.manifest.number), []
        try:
            for change in segment_sized(changes):
                writer = new_writer()
                parts.append(part := part_of(f"{begun}-{writer}", writer, (change,)))
                self._uncommitted.add(part)
                self.folder.create(part.key, Contents(self.manifest.model, writer, (change,)))
            yield tuple(parts)
        finally:
            unnamed = [part for part in parts if part in self._uncommitted]
            self._uncommitted.difference_update(unnamed)
            with suppress(StoreFailed):  # A sweep will find them.
                self.folder.delete(part.key for part in unnamed)

    def accepts(self, staged: tuple[Part, ...]) -> bool:
        """Segments from before the fence may have been swept."""
        return all(part.key >= key_of(SEGMENTS, self.manifest.fence) for part in staged)

    def _was_created(self, key: str, writer: str) -> bool:
        """A store that repeats a request whose answer was lost finds its own object in the way."""
        with suppress(Damaged):
            return (found := self.folder.read(key, Entry)) is not None and found.writer == writer
        return False

    def _entry(self, number: int) -> Entry | None:
        entry = self.folder.read(key := key_of(LOG, number), Entry)
        return entry and _with_own_part(key, entry)

    def _start_over(self) -> None:
        while True:
            floor = self.floor()
            manifest, retired = self._replayed_from(floor)
            if self.floor() == floor:
                break
        if manifest.number > floor:
            self.folder.settle(LOG)
        self.manifest, self.retired = manifest, retired

    def _replayed_from(self, floor: int) -> tuple[Manifest, set[Part]]:
        """Damage does not stop the replay, since a later fit or drop makes it harmless."""
        manifest, retired = Manifest(self.manifest.model), set()
        try:
            if floor:
                manifest = self._checkpoint(floor)
        except Damaged as damage:
            manifest.skip_to(floor, str(damage))
        # A listing can miss an entry that is being created, so it only says how far to read.
        for listed in sorted(self.folder.numbers(LOG).values()):
            while manifest.number < listed:
                number = manifest.number + 1
                try:
                    if entry := self._entry(number):
                        retired.update(manifest.apply(entry))
                    else:
                        manifest.skip_to(
                            max(number, listed - 1), str(self.folder.damaged(key_of(LOG, number)))
                        )
                except Damaged as damage:
                    manifest.skip_to(number, str(damage))
        return manifest, retired

    def _checkpoint(self, number: int) -> Manifest:
        manifest = self.folder.read(key := key_of(CHECKPOINTS, number), Manifest)
        if manifest is None or manifest.number != number:
            raise self.folder.damaged(key)
        return replace(manifest, model=self.manifest.model)  # It may have been dropped by its folder's name.


class MemoryLog:
    """The log of a server without a store: versions and receipts, and no rows."""

    def __init__(self, model: str) -> None:
        self.manifest = Manifest(model)

    def refresh(self) -> list[Entry]:
        return []

    def append(self, entry: Entry) -> bool:
        self.manifest.apply(entry)
        return True

    @contextmanager
    def staged(self, changes: Iterable[Change]) -> Iterator[tuple[Part, ...]]:
        yield ()

    def accepts(self, staged: tuple[Part, ...]) -> bool:
        return True


def _with_own_part(key: str, entry: Entry) -> Entry:
    return replace(entry, parts=(part_of(key, entry.writer, entry.changes),)) if entry.changes else entry
