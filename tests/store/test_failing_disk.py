"""A disk that is full, or that fails."""

import errno
import os

import pytest

from tests.store.registries import Server
from vicinal.server.store import directory
from vicinal.values.errors import LimitExceeded, Unavailable

MANY = dict.fromkeys(range(60), 1.0)

pytestmark = pytest.mark.usefixtures("small_objects")


class SmallDisk:
    """A stand-in for `os` whose writes are cut short, and then fail, as the files reach `capacity`."""

    def __init__(self, root):
        self._root, self.capacity = root, 2**30

    def __getattr__(self, name):
        return getattr(os, name)

    def used(self):
        return sum(path.stat().st_size for path in self._root.rglob("*") if path.is_file())

    def write(self, file, content):
        if (room := self.capacity - self.used()) <= 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return os.write(file, content[:room])


@pytest.fixture
def disk(tmp_path, monkeypatch):
    monkeypatch.setattr(directory, "os", disk := SmallDisk(tmp_path))
    return disk


@pytest.mark.parametrize(("verb", "rows"), [("upsert", {1: 2.0}), ("upsert", MANY), ("fit", MANY)])
def test_a_write_that_does_not_fit_changes_nothing_wherever_the_room_ends(tmp_path, disk, verb, rows):
    server = Server(tmp_path)
    server.fit("m", {0: 0.0})
    before, used, refusals = server.models(), disk.used(), []
    for disk.capacity in range(used, used + 20_000, 211):
        try:
            assert getattr(server, verb)("m", rows) == 2
            break
        except LimitExceeded as error:
            refusals.append(str(error))
        assert disk.used() == used
        assert server.models() == Server(tmp_path).models() == before
    assert len(refusals) > 1
    assert all("No space left on device" in refusal for refusal in refusals)
    assert dict(Server(tmp_path).rows("m")).items() >= rows.items()


def test_a_drop_makes_room_on_a_full_disk(tmp_path, disk):
    server = Server(tmp_path)
    server.fit("large", dict.fromkeys(range(300), 1.0))
    server.fit("small", {0: 0.0})
    disk.capacity = disk.used()
    with pytest.raises(LimitExceeded):
        server.upsert("small", {1: 1.0})
    server.drop("large")
    assert server.upsert("small", {1: 1.0}) == 2
    assert (tmp_path / "spare-room").exists()


@pytest.mark.parametrize("failing_sync", [1, 2])
def test_a_failed_sync_is_not_acknowledged_and_its_retry_applies_once(tmp_path, disk, failing_sync):
    server, syncs = Server(tmp_path), []
    server.fit("m", {0: 0.0})

    def fsync(file):
        syncs.append(file)
        if len(syncs) == failing_sync:
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    disk.fsync = fsync
    with pytest.raises(Unavailable, match="Input/output error"):
        server.upsert("m", {1: 1.0}, "once")
    assert server.upsert("m", {1: 1.0}, "once") == 2
    assert len(syncs) > 2
    assert Server(tmp_path).models() == {"m": (2, [(0, 0.0), (1, 1.0)])}


def test_reads_go_on_while_the_store_is_down(tmp_path, disk):
    server = Server(tmp_path)
    server.fit("m", {0: 0.0})

    def listdir(_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    disk.listdir = listdir
    with pytest.raises(Unavailable, match=str(tmp_path)):
        server.upsert("m", {1: 1.0})
    server.history("m")._checked = 0
    assert server.models() == {"m": (1, [(0, 0.0)])}
    del disk.listdir
    assert server.upsert("m", {1: 1.0}) == 2
