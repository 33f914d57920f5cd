"""A stand-in for `os` that knows, after each call, what a loss of power could leave on the disk.

The calls go through to the real file system. A file's bytes are sure only once the file is synced, and a
name only once its folder is.
"""

import os
import random
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class File:
    written: bytes = b""
    synced: bytes = b""


@dataclass
class Folder:
    names: dict = field(default_factory=dict)
    synced: dict = field(default_factory=dict)


class Disk:
    """`after_call(name)` hears of each write, sync, link and deletion."""

    def __init__(self, root, after_call):
        self._root, self._top, self._open, self._after_call = Path(root), Folder(), {}, after_call

    def __getattr__(self, name):
        return getattr(os, name)

    def _find(self, path):
        found = self._top
        for name in Path(path).relative_to(self._root).parts:
            found = found.names[name]
        return found

    def _place(self, path, thing):
        self._find(Path(path).parent).names[Path(path).name] = thing

    def mkdir(self, path, mode):
        os.mkdir(path, mode)
        self._place(path, Folder())
        self._after_call("mkdir")

    def open(self, path, flags, mode=0o777):
        number = os.open(path, flags, mode)
        if flags & os.O_CREAT:
            self._place(path, File())
        self._open[number] = self._find(path)
        return number

    def write(self, number, content):
        count = os.write(number, content)
        self._open[number].written += bytes(content[:count])
        self._after_call("write")
        return count

    def fsync(self, number):
        thing = self._open[number]
        thing.synced = thing.written if isinstance(thing, File) else dict(thing.names)
        self._after_call("fsync")

    def link(self, source, path):
        os.link(source, path)
        self._place(path, self._find(source))
        self._after_call("link")

    def unlink(self, path):
        os.unlink(path)
        del self._find(Path(path).parent).names[Path(path).name]
        self._after_call("unlink")

    def wrecks(self, seed):
        """What is unsynced is all dropped; or its names are kept and its bytes torn; or chance decides."""
        chance = random.Random(seed)

        def torn(file):
            cut = chance.randint(len(file.synced), max(len(file.written) - 1, len(file.synced)))
            return file.written[:cut] + bytes(chance.choice([0, len(file.written) - cut]))

        def wreck(folder, keeps_name, content):
            left = {}
            for name in sorted(folder.names.keys() | folder.synced.keys()):
                thing = (folder.names if keeps_name() else folder.synced).get(name)
                if isinstance(thing, Folder):
                    left |= {
                        f"{name}/{path}": data for path, data in wreck(thing, keeps_name, content).items()
                    }
                elif thing is not None:
                    left[name] = content(thing)
            return left

        yield wreck(self._top, lambda: False, lambda file: file.synced)
        yield wreck(self._top, lambda: True, torn)
        yield wreck(self._top, lambda: chance.random() < 0.5, torn)


def lay_out(wreck, root):
    for path, content in wreck.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)
