"""Servers that share a directory."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.store.registries import Ledger, Server, random_write
from vicinal.core.model import LocalModel
from vicinal.server import history
from vicinal.server.building import Builder
from vicinal.server.store import manifest
from vicinal.server.store.directory import Directory
from vicinal.values.changes import DeleteRequest, UpsertRequest
from vicinal.values.errors import AlreadyExists, Cancelled, InvalidInput, NotFound, VicinalError
from vicinal.values.job import Job
from vicinal.values.requests import FitRequest
from vicinal.values.table import Table

pytestmark = pytest.mark.usefixtures("small_objects")


@pytest.fixture
def pair(tmp_path):
    first, second = Server(tmp_path), Server(tmp_path)
    first.fit("m", {0: 0.0})
    assert second.rows("m") == [(0, 0.0)]
    return first, second


@pytest.fixture
def interrupt(monkeypatch):
    """Runs a function once, just before or after the next object of a kind is created."""
    create = Directory.create

    def arrange(kind, *, before=lambda: None, after=lambda: None):
        def interrupted(self, key, content):
            if f"/{kind}/" not in key:
                return create(self, key, content)
            monkeypatch.setattr(Directory, "create", create)
            before()
            was_created = create(self, key, content)
            after()
            return was_created

        monkeypatch.setattr(Directory, "create", interrupted)

    return arrange


@pytest.mark.parametrize("seed", range(4))
def test_any_server_may_write_tidy_or_restart_at_any_point(tmp_path, seed):
    chance, ledger, servers = random.Random(seed), Ledger(), [Server(tmp_path), Server(tmp_path)]
    for _ in range(120):
        verb, arguments = random_write(chance, ledger, ["a", "B/.."])
        assert getattr(chance.choice(servers), verb)(*arguments) == getattr(ledger, verb)(*arguments)
        if chance.random() < 0.3:
            chance.choice(servers).tidy(arguments[0])
        if chance.random() < 0.2:
            chance.choice(servers).history(arguments[0]).compact()
        if chance.random() < 0.05:
            servers[chance.randrange(2)] = Server(tmp_path)
        if chance.random() < 0.3:
            assert chance.choice(servers).models() == ledger.models()
    assert Server(tmp_path).models() == ledger.models()


def test_racing_writers_lose_nothing(tmp_path, pair):
    for server in pair:
        server.registry.start_chores()
    with ThreadPoolExecutor(8) as writers:
        versions = list(writers.map(lambda id: pair[id % 2].upsert("m", {id: id / 2}), range(1, 401)))
    for server in pair:
        server.registry.close()
    assert sorted(versions) == list(range(2, 402))
    in_order = [(id, id / 2) for _, id in sorted(zip([1, *versions], range(401), strict=True))]
    assert [each.models() for each in (*pair, Server(tmp_path))] == [{"m": (401, in_order)}] * 3


def test_a_write_to_a_number_that_was_trimmed_is_made_again(tmp_path, pair, interrupt):
    sleeper, other = pair

    def overtake():
        for id in (1, 2, 3):
            other.upsert("m", {id: 1.0})
        other.fit("m", {4: 4.0})
        assert not list(tmp_path.glob("models/*/log/*02"))

    interrupt("log", before=overtake)
    assert sleeper.upsert("m", {9: 9.0}) == 6
    assert Server(tmp_path).rows("m") == other.models()["m"][1] == [(4, 4.0), (9, 9.0)]


def test_a_write_that_a_checkpoint_took_in_at_once_is_not_made_again(pair, interrupt):
    writer, other = pair
    interrupt("log", after=lambda: (other.upsert("m", {1: 2.0}), other.tidy("m")))
    assert writer.upsert("m", {1: 1.0}) == 2
    assert writer.models() == {"m": (3, [(0, 0.0), (1, 2.0)])}


def test_a_writer_that_slept_past_all_receipts_says_that_it_cannot_tell(pair, interrupt, monkeypatch):
    for module in (history, manifest):
        monkeypatch.setattr(module, "REMEMBERED_WRITES", 2)
    writer, other = pair
    interrupt("log", after=lambda: ([other.upsert("m", {1: 2.0}) for _ in range(2)], other.tidy("m")))
    with pytest.raises(VicinalError, match="cannot tell"):
        writer.upsert("m", {1: 1.0})
    assert writer.models() == {"m": (4, [(0, 0.0), (1, 2.0)])}


def test_a_writer_knows_its_own_entry_when_the_store_repeats_a_create(pair, monkeypatch):
    create = Directory.create
    monkeypatch.setattr(Directory, "create", lambda *arguments: create(*arguments) and create(*arguments))
    many = dict.fromkeys(range(40), 1.0)
    assert pair[0].upsert("m", many) == 2
    assert pair[1].models() == {"m": (2, list(many.items()))}


def test_segments_that_a_sweep_took_are_written_again(tmp_path, pair, interrupt):
    def sweep():
        [stray] = tmp_path.glob("models/*/segments/*01-*")
        Server(tmp_path).tidy("m")
        assert not stray.exists()

    interrupt("segments", after=sweep)
    assert pair[0].fit("m", {5: 5.0}) == 2
    assert Server(tmp_path).rows("m") == [(5, 5.0)]


def test_of_two_rewrites_of_the_same_parts_one_counts(tmp_path, pair, interrupt):
    for value in range(6):
        pair[0].upsert("m", {1: float(value)})
    pair[1].models()
    interrupt("segments", after=lambda: pair[1].tidy("m"))
    pair[0].tidy("m")
    assert len(list(tmp_path.glob("models/*/segments/*"))) == 1
    assert Server(tmp_path).models() == {"m": (7, [(0, 0.0), (1, 5.0)])}


def test_a_load_takes_in_the_writes_that_came_meanwhile(tmp_path, pair, monkeypatch):
    writer, load, loads = pair[0], Builder.load, []

    def overtaken(*arguments):
        loads.append(load(*arguments))
        writer.upsert("m", {len(loads): 1.0})
        return loads[-1]

    monkeypatch.setattr(Builder, "load", overtaken)
    assert Server(tmp_path).history("m").state.model.info().rows == 2
    assert len(loads) == 1


def test_a_load_starts_over_if_its_parts_are_trimmed_meanwhile(tmp_path, pair, monkeypatch):
    load = Builder.load

    def overtaken(*arguments):
        monkeypatch.setattr(Builder, "load", load)
        pair[0].upsert("m", {0: 1.0})
        pair[0].tidy("m")
        return load(*arguments)

    monkeypatch.setattr(Builder, "load", overtaken)
    assert Server(tmp_path).models() == {"m": (2, [(0, 1.0)])}


def test_a_fit_that_is_cancelled_while_it_is_stored_leaves_nothing(tmp_path, pair, interrupt):
    files, job = sorted(tmp_path.rglob("*")), Job()
    interrupt("segments", after=job.cancel)
    with pytest.raises(Cancelled):
        pair[0].fit("m", {5: 5.0}, job=job)
    assert (sorted(tmp_path.rglob("*")), pair[0].rows("m")) == (files, [(0, 0.0)])


def test_a_retry_on_another_server_applies_once(pair):
    assert pair[0].upsert("m", {1: 1.0}, "once") == 2
    pair[0].delete("m", [1])
    assert pair[1].upsert("m", {1: 1.0}, "once") == 2
    assert pair[1].rows("m") == [(0, 0.0)]


def test_a_server_catches_up_for_min_version_and_before_it_refuses(pair):
    first, second = pair
    version = first.upsert("m", {1: 1.0})
    assert second.registry.get("m", version).version == version
    with pytest.raises(InvalidInput, match="min_version is 3"):
        second.registry.get("m", version + 1)
    first.fit("new", {0: 0.0})
    with pytest.raises(AlreadyExists):
        second.registry.require_free("new", False, "")
    first.drop("m")
    with pytest.raises(NotFound):
        second.upsert("m", {2: 2.0})


def test_writers_that_wait_share_one_entry_and_a_refusal_stops_no_other(tmp_path, pair, interrupt):
    server, waiting = pair[0], []
    queue = server.history("m").write.__self__._queue
    with ThreadPoolExecutor(8) as writers:

        def queue_up():
            waiting.extend(writers.submit(server.upsert, "m", {id: 1.0}) for id in (2, 3, "text", 4))
            while len(queue) < 4:
                threading.Event().wait(0.001)

        interrupt("log", before=queue_up)
        assert server.upsert("m", {1: 1.0}) == 2
    assert isinstance(waiting.pop(2).exception(), InvalidInput)
    assert sorted(each.result() for each in waiting) == [3, 4, 5]
    assert len(list(tmp_path.glob("models/*/log/*"))) == 3
    assert sorted(Server(tmp_path).rows("m")) == [(0, 0.0), *((id, 1.0) for id in range(1, 5))]


def test_no_reader_sees_a_write_before_it_is_durable(pair, interrupt):
    seen = []
    interrupt("log", after=lambda: seen.append(pair[0].rows("m")))
    pair[0].upsert("m", {1: 1.0})
    assert seen == [[(0, 0.0)]]


def test_the_folder_stays_small_however_many_writes_there_are(tmp_path, monkeypatch):
    monkeypatch.undo()
    server = Server(tmp_path)
    server.fit("m", dict.fromkeys(range(200), 0.0))
    for step in range(240):
        server.upsert("m", {step * 7 % 200: float(step)})
        if step % 20 == 19:
            server.tidy("m")
            assert sum(part.rows for part in server.history("m").log.manifest.parts) < 290
    assert len(list(tmp_path.glob("models/*/*/*"))) < 70
    assert Server(tmp_path).models() == server.models()


def test_a_row_that_comes_and_goes_within_one_entry_widens_every_server(pair):
    first, second = pair
    narrow = FitRequest(Table(np.zeros((1, 2), np.float32)), tags={"size": [1]})
    first.registry.put("n", LocalModel.fit(narrow, Job()), False, "", Job())
    second.registry.get("n")
    wide = UpsertRequest(Table(np.full((1, 2), 0.1)), ids=[7], tags={"size": [0.5]})
    first.history("n")._commit_together(
        [
            history.Write(lambda model: model.plan_upsert(wide), "comes"),
            history.Write(lambda model: model.plan_delete(DeleteRequest([7])), "goes"),
        ]
    )
    for server in pair:
        blank = server.registry.get("n", min_version=3).segments.blank
        assert (blank.rows.dtype, blank.tags["size"].dtype) == (np.float64, np.float64)
