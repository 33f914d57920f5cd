"""Names that come and go."""

import gc
import tracemalloc
import weakref

import pytest

from tests.programs import eventually
from tests.store.registries import Server
from vicinal.server import registry
from vicinal.server.store import directory
from vicinal.values.errors import NotFound
from vicinal.values.job import Job

pytestmark = pytest.mark.usefixtures("small_objects")


def let_go(server):
    names = server.registry._names
    for history in names.all_held():
        names.let_go_if_dropped(history)
    return [history.name for history in names.all_held()]


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_name_that_was_let_go_keeps_its_version_and_request_ids(tmp_path, is_stored):
    server = Server(tmp_path if is_stored else "memory")
    server.fit("kept", {0: 0.0})
    server.fit("m", {0: 0.0}, "fit")
    server.drop("m", "drop")
    assert let_go(server) == ["kept"]
    assert list(server.models()) == let_go(server) == ["kept"]
    assert (server.fit("m", {0: 0.0}, "fit"), server.drop("m", "drop")) == (1, 2)
    with pytest.raises(NotFound):
        server.rows("m")
    server.history("m").tidy()
    assert let_go(server) == ["kept"]
    assert server.fit("m", {1: 1.0}) == 3
    assert let_go(server) == ["kept", "m"]


@pytest.mark.parametrize("ask", [Server.models, lambda server: {"m": (3, server.rows("m"))}])
def test_another_servers_fit_of_such_a_name_shows_at_once(tmp_path, ask):
    server, other = Server(tmp_path), Server(tmp_path)
    server.fit("m", {0: 0.0})
    server.drop("m")
    assert not let_go(server)
    other.fit("m", {1: 1.0})
    assert ask(server) == {"m": (3, [(1, 1.0)])}


def test_a_name_is_not_let_go_while_its_rows_are_being_stored(tmp_path):
    class Watching(Job):
        def check(self):
            assert let_go(server) == ["m"]

    server = Server(tmp_path)
    server.fit("m", {0: 0.0})
    server.drop("m")
    assert server.fit("m", {1: 1.0}, job=Watching()) == 3


def test_a_running_server_lets_go_and_a_restart_holds_no_dropped_name(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_LET_GO_SECONDS", 0.01)
    server = Server(tmp_path)
    server.fit("m", {0: 0.0})
    history = weakref.ref(server.history("m"))
    server.drop("m")
    server.registry.start_chores()
    try:
        eventually(lambda: gc.collect() >= 0 and history() is None, seconds=60)
    finally:
        server.registry.close()
    assert not Server(tmp_path).registry._names.all_held()


def test_a_dropped_name_takes_little_memory(tmp_path, monkeypatch, caplog):
    def bytes_after(names):
        for name in names:
            server.fit(f"m{name}", {0: 0.0})
            server.drop(f"m{name}")
        server.models()
        let_go(server)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    caplog.set_level("WARNING", "vicinal")  # pytest keeps every record, which would count too.
    monkeypatch.setattr(directory, "_REMEMBERED_FOLDERS", 8)
    server = Server(tmp_path)
    tracemalloc.start()
    try:
        before = bytes_after(range(20))
        assert bytes_after(range(20, 120)) - before < 100 * 1000
    finally:
        tracemalloc.stop()
