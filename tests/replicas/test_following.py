"""A server whose store stops answering, and the lag that it reports."""

import threading

from tests.programs import eventually
from vicinal.server import embedded, following, registry
from vicinal.server.building import Builder
from vicinal.server.store.directory import Directory
from vicinal.values.errors import ModelUnavailable


def test_a_read_does_not_wait_out_a_store_that_hangs(tmp_path, monkeypatch):
    asked, back = threading.Event(), threading.Event()
    monkeypatch.setattr(registry.Registry, "start_chores", lambda _self: None)
    monkeypatch.setattr(following, "_STALE_SECONDS", 0)
    with embedded(store=tmp_path, timeout=30) as client:
        model = client.fit("m", [[0.0], [5.0]])
        monkeypatch.setattr(Directory, "read", lambda *_: asked.set() or (back.wait() and None))
        try:
            assert model.query([[4.0]], k=1).ids.tolist() == [[1]]
            assert asked.wait(30)
        finally:
            back.set()


def test_a_dropped_name_is_not_followed_and_adds_no_lag(tmp_path, monkeypatch):
    started, start = [], registry.Registry.start_chores
    monkeypatch.setattr(registry.Registry, "start_chores", lambda self: started.append(self) or start(self))
    with embedded(store=tmp_path) as client:
        client.fit("m", [[0.0]])
        assert started[0].lag_seconds() > 0
        client.drop("m")
        eventually(lambda: started[0].lag_seconds() == 0, seconds=60)


def test_a_replaced_model_is_not_served_while_ray_lacks_room_for_the_new_one(tmp_path, monkeypatch):
    def lacks_room(*_arguments):
        raise ModelUnavailable("Ray did not start shard 0")

    with embedded(store=tmp_path) as writer, embedded(store=tmp_path) as reader:
        writer.fit("m", [[0.0]])
        model = reader.model("m")
        with monkeypatch.context() as patch:
            patch.setattr(Builder, "load", lacks_room)
            writer.fit("m", [[1.0], [2.0]], replace=True)
            assert reader.models()[0].unavailable == "Ray did not start shard 0"
        eventually(lambda: not reader.models()[0].unavailable, seconds=60)
        assert model.info().rows == 2
