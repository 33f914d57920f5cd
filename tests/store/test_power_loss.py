"""The power fails at each write, sync, link and deletion in turn."""

import os
import shutil
from collections import Counter

import pytest

from tests.store.crashing import Disk, File, Folder, lay_out
from tests.store.registries import Ledger, Server
from vicinal.server.store import directory

MANY = {id: id / 4 for id in range(20)}
SCRIPT = [
    ("fit", "a", MANY),
    ("upsert", "a", {3: 0.5}),
    ("upsert", "a", {50: 1.5, 51: 2.5}),
    ("delete", "a", [0, 50]),
    ("upsert", "a", {52: 3.5}),
    ("tidy", "a"),
    ("fit", "B", {1: 1.0}),
    ("upsert", "a", {id: -value for id, value in MANY.items()}),
    ("tidy", "a"),
    ("fit", "a", {7: 7.0}),
    ("drop", "B"),
    ("fit", "B", {2: 2.0}),
]


def wrecks_of_script(root, monkeypatch, disk_type=Disk):
    """Each distinct wreck, with the step that was under way; and the models before and after each step."""
    wrecks, calls, ledger, states = {}, Counter(), Ledger(), [{}]

    def crash(call):
        calls[call] += 1
        for wreck in disk.wrecks(seed=calls.total()):
            visible = tuple(item for item in sorted(wreck.items()) if "incoming" not in item[0])
            wrecks[visible, len(states) - 1, call == "acknowledged"] = wreck

    root.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(directory, "os", disk := disk_type(root, crash))
        server = Server(root / "store")
        for step, (verb, *arguments) in enumerate(SCRIPT):
            if verb == "tidy":
                server.tidy(*arguments)
            else:
                assert getattr(server, verb)(*arguments, f"step {step}") == getattr(ledger, verb)(*arguments)
            states.append(ledger.models())
            crash("acknowledged")
    assert all(calls[call] for call in ("write", "link", "unlink", "mkdir"))
    return wrecks, states


def check_every_wreck(tmp_path, monkeypatch, disk_type):
    wrecks, states = wrecks_of_script(tmp_path / "live", monkeypatch, disk_type)
    monkeypatch.setattr(os, "fsync", lambda _: None)  # Recovery is quicker without, and is not crashed.
    for (_, step, is_acknowledged), wreck in wrecks.items():
        lay_out(wreck, tmp_path / "wreck")
        server = Server(tmp_path / "wreck" / "store")
        assert not any(info.unavailable for info in server.registry.describe_all())
        assert server.models() in states[step : step + 1 + (not is_acknowledged)]
        if not is_acknowledged:
            verb, *arguments = SCRIPT[step]
            getattr(server, verb)(*arguments, *[f"step {step}"] * (verb != "tidy"))
            assert server.models() == Server(tmp_path / "wreck" / "store").models() == states[step + 1]
        shutil.rmtree(tmp_path / "wreck")


@pytest.mark.usefixtures("small_objects")
def test_a_write_is_whole_or_absent_survives_once_acknowledged_and_applies_once(tmp_path, monkeypatch):
    check_every_wreck(tmp_path, monkeypatch, Disk)


@pytest.mark.usefixtures("small_objects")
@pytest.mark.parametrize("never_synced", [File, Folder])
def test_the_check_notices_a_missing_sync(tmp_path, monkeypatch, never_synced):
    class Careless(Disk):
        def fsync(self, number):
            if not isinstance(self._open[number], never_synced):
                super().fsync(number)

    with pytest.raises(AssertionError, match=r"in \[|not True"):
        check_every_wreck(tmp_path, monkeypatch, Careless)
