"""A store as its users meet it: through the client, the flags and the command line."""

import math
import os
import shutil
import stat
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import grpc
import numpy as np
import pandas as pd
import pytest

from vicinal.client import Client, InvalidInput, LimitExceeded, ModelUnavailable, NotFound, VicinalError
from vicinal.server import embedded
from vicinal.server.building import Builder
from vicinal.v1.arrays_pb2 import Matrix
from vicinal.v1.rows_pb2 import UpsertRequest
from vicinal.v1.service_pb2 import DropModelRequest, FitRequest, QueryRequest
from vicinal.v1.service_pb2_grpc import NeighborServiceStub

ROWS = np.random.default_rng(0).normal(size=(40, 3))
FITS = {
    "plain": (ROWS.astype(np.float32), {}),
    "bytes": ((ROWS * 20).astype(np.int8), {"metric": "minkowski", "p": np.inf, "targets": ROWS[:, :2]}),
    "flags": (ROWS > 0, {"metric": "hamming", "labels": ROWS[:, 0] > 0}),
    "named": (
        pd.DataFrame(ROWS, columns=["a", "é", "c"]),
        {"standardize": True, "pca": 2, "whiten": True, "labels": list("xy") * 20},
    ),
    "share": (ROWS, {"pca": 0.6, "ids": np.arange(40, dtype=np.uint64) + np.uint64(2**63)}),
    "tagged": (ROWS, {"ids": [f"r{n}\0" for n in range(40)], "tags": {"n": range(40), "t": list("pq") * 20}}),
}


def everything(model):
    stored, found = model.get(), model.query(ROWS[:5], 3)
    arrays = [stored.ids, stored.rows, stored.labels, stored.targets, *(stored.tags or {}).values(), *found]
    return replace(model.info(), bytes=0), [
        None if each is None else (each.dtype, each.tolist()) for each in arrays
    ]


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_every_kind_of_model_comes_back_with_the_same_bits(tmp_path):
    with embedded(store=tmp_path) as client:
        for name, (rows, options) in FITS.items():
            model = client.fit(name, rows, **options)
            ids = model.get().ids
            model.upsert(ROWS[:2] / 3, ids[[5, 1]])
            model.delete(ids[-3:])
        before = {name: everything(client.model(name)) for name in FITS}
    with embedded(store=tmp_path) as client:
        assert {name: everything(client.model(name)) for name in FITS} == before


def test_versions_and_automatic_ids_never_restart(tmp_path):
    with embedded(store=tmp_path) as client:
        client.fit("dropped", ROWS)
        client.drop("dropped")
        client.fit("emptied", ROWS).delete(range(40))
        wait_until(lambda: not list(tmp_path.glob("models/emptied.*/log/*01")))
    with embedded(store=tmp_path) as client:
        assert [(info.name, info.rows) for info in client.models()] == [("emptied", 0)]
        assert client.fit("dropped", ROWS).info().version == 3
        assert client.model("emptied").upsert(ROWS[:1]).tolist() == [40]


def test_a_request_id_is_remembered_across_a_restart(tmp_path):
    rows = Matrix(columns=1, values=[1, 2])
    calls = [
        ("Fit", FitRequest(model="m", rows=rows, request_id="a")),
        ("DropModel", DropModelRequest(model="m", request_id="b")),
        ("Fit", FitRequest(model="m", rows=rows, request_id="c")),
        ("Upsert", UpsertRequest(model="m", rows=rows, request_id="d")),
    ]
    for _ in range(2):
        with embedded(store=tmp_path) as client, grpc.insecure_channel(client.address) as channel:
            stub = NeighborServiceStub(channel)
            replies = [getattr(stub, name)(request) for name, request in calls * 2]
            assert [reply.version for reply in replies] == [1, 2, 3, 4] * 2
            assert (replies[-1].first_id, client.model("m").info().rows) == (2, 4)
            assert stub.Query(QueryRequest(model="m", queries=rows, k=1, min_version=4)).version == 4
            with pytest.raises(grpc.RpcError, match="min_version is 5"):
                stub.Query(QueryRequest(model="m", queries=rows, k=1, min_version=5))
            with pytest.raises(grpc.RpcError, match="request_id_bytes is 128"):
                stub.Upsert(UpsertRequest(model="m", rows=rows, request_id="x" * 129))


def test_a_name_is_never_a_path_and_the_files_are_private(tmp_path):
    names = ["../../out", "/etc", ".", "..", "a/b", "A", "a", "é" * 255, "a\\b", "CON", " "]
    with embedded(store=tmp_path / "in" / "store") as client:
        for name in names:
            client.fit(name, ROWS)
        with pytest.raises(NotFound):
            client.model("unknown")
    assert len(list(tmp_path.glob("in/store/models/*"))) == len(names)
    assert [*tmp_path.iterdir(), *(tmp_path / "in").iterdir()] == [tmp_path / "in", tmp_path / "in" / "store"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {0o700, 0o600}
    with embedded(store=tmp_path / "in" / "store") as client:
        assert [info.name for info in client.models()] == sorted(names)


def test_a_drop_and_a_replace_take_the_old_rows_off_the_disk(tmp_path):
    def is_stored(text):
        return any(text in path.read_bytes() for path in tmp_path.glob("models/*/*/*"))

    with embedded(store=tmp_path) as client:
        client.fit("m", [[0]], ids=["first secret"]).upsert([[1]], ["second secret"])
        client.fit("m", [[0]], ids=["third secret"], replace=True)
        assert [is_stored(b"%s secret" % word) for word in (b"first", b"second", b"third")] == [
            False,
            False,
            True,
        ]
        client.drop("m")
        assert not is_stored(b"secret")


def test_memory_and_disk_shrink_in_the_background(tmp_path):
    def disk_bytes():
        with suppress(FileNotFoundError):
            return sum(path.stat().st_size for path in tmp_path.glob("models/*/*/*"))
        return math.inf

    rows = np.random.default_rng(0).random((20_000, 16))
    with embedded(store=tmp_path) as client:
        model = client.fit("m", rows)
        memory, disk = model.info().bytes, disk_bytes()
        model.delete(range(15_000))
        wait_until(lambda: model.info().bytes < memory / 2 and disk_bytes() < disk / 2)
    with embedded(store=tmp_path) as client:
        assert np.array_equal(client.model("m").get().rows, rows[15_000:])


def test_the_segments_of_a_fit_that_never_ended_are_swept(tmp_path):
    with embedded(store=tmp_path) as client:
        client.fit("Never ended", ROWS)
    next(tmp_path.glob("models/*/log/*")).unlink()
    with embedded(store=tmp_path) as client:
        wait_until(lambda: not list(tmp_path.glob("models/*/segments/*")))
        assert client.models() == []
        assert client.fit("Never ended", ROWS).info().version == 1


def test_a_model_without_its_plugin_waits_for_it(tmp_path):
    metrics = {"gap": lambda queries, rows: abs(queries[:, :1] - rows[:, 0])}
    with embedded(store=tmp_path, metrics=metrics) as client:
        before = everything(client.fit("own", ROWS, metric="gap"))
        client.fit("plain", ROWS)
    with embedded(store=tmp_path) as client:
        own, plain = client.models()
        assert ("--metric-plugin" in own.unavailable, own.version, plain.unavailable) == (True, 1, None)
        with pytest.raises(ModelUnavailable, match="'gap'"):
            client.model("own")
    with embedded(store=tmp_path, metrics=metrics) as client:
        assert everything(client.model("own")) == before


def test_a_model_that_does_not_fit_comes_back_when_there_is_room(tmp_path):
    rows = np.random.default_rng(0).random((50_000, 128), np.float32)
    with embedded(store=tmp_path) as client:
        for name in "abcdef":
            client.fit(name, rows)
    with embedded(store=tmp_path, memory_limit="620MiB") as client:
        infos = client.models()
        waiting = [info for info in infos if info.unavailable]
        assert 0 < len(waiting) < 6
        assert "--memory-limit is 620 MiB" in waiting[0].unavailable
        for info in infos:
            if info is not waiting[0]:
                client.drop(info.name)
        wait_until(lambda: client.models()[0].unavailable is None)
        assert client.model(waiting[0].name).query(rows[7], 1).ids.tolist() == [[7]]


def test_a_model_whose_last_part_is_its_largest_loads_in_little_memory(tmp_path):
    rows = np.random.default_rng(0).random((105_000, 128), np.float32)
    with embedded(store=tmp_path) as client:
        client.fit("m", rows[:45_000]).upsert(rows[45_000:])
        client.model("m").delete([3])
    with embedded(store=tmp_path, memory_limit="620MiB") as client:
        assert client.model("m").info().rows == 104_999
        assert client.model("m").query(rows[[7, 100_007]], 1).ids.tolist() == [[7], [100_007]]


def test_a_model_that_grew_by_upserts_loads_within_the_same_memory(tmp_path):
    rows = np.random.default_rng(0).random((2_500, 128), np.float32)
    with embedded(store=tmp_path, memory_limit="620MiB") as client:
        model = client.fit("m", rows)
        for step in range(1, 41):
            model.upsert(rows + step)
        with pytest.raises(LimitExceeded):
            client.fit("at once", np.tile(rows, (41, 1)))
    with embedded(store=tmp_path, memory_limit="620MiB") as client:
        assert client.model("m").query(rows[7] + 40, 1).ids.tolist() == [[100_007]]


def test_a_follower_takes_in_an_upsert_that_it_could_not_index_at_once(tmp_path, monkeypatch):
    rows = np.random.default_rng(0).random((60_000, 128), np.float32)
    with embedded(store=tmp_path) as writer, embedded(store=tmp_path, memory_limit="480MiB") as follower:
        written, followed = writer.fit("m", rows[:10]), follower.model("m")
        monkeypatch.setattr(Builder, "load", None)  # Starting over would hide the refusal.
        written.upsert(rows[10:])
        assert follower.models()[0].rows == len(rows)
        assert followed.query(rows[[7, 59_007]], 1).ids.tolist() == [[7], [59_007]]


def test_two_servers_follow_each_other_and_a_copy_is_a_backup(tmp_path):
    with embedded(store=tmp_path / "store") as first, embedded(store=tmp_path / "store") as second:
        written, followed = first.fit("m", ROWS), second.model("m")
        written.upsert(ROWS[:1])
        wait_until(lambda: followed.info().rows == 41)
        before = everything(followed)
    with embedded(store=shutil.copytree(tmp_path / "store", tmp_path / "backup")) as client:
        assert everything(client.model("m")) == before


def test_a_store_that_cannot_be_used_is_refused_with_the_cause(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(VicinalError, match=r"Not a directory.*--store"), embedded(store=tmp_path / "file"):
        pass
    with pytest.raises(InvalidInput, match=r"a directory, s3.* or the word memory"), embedded(store=""):
        pass


@pytest.mark.skipif(sys.platform != "linux", reason="the data directory is moved by a variable of Linux")
def test_the_server_is_durable_by_default_and_lists_what_is_damaged(tmp_path):
    store, vicinal = tmp_path / "vicinal" / "store", [sys.executable, "-m", "vicinal.cli"]
    with embedded(store=store) as client:
        client.fit("sick", ROWS)
    [segment] = store.glob("models/*/segments/*")
    segment.write_bytes(segment.read_bytes()[1:])
    variables = {name: value for name, value in os.environ.items() if name != "VICINAL_STORE"}
    with subprocess.Popen(
        [*vicinal, "serve", "--listen=127.0.0.1:0", "--admin-listen=off"],
        env=variables | {"XDG_DATA_HOME": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            with Client(server.stdout.readline().split()[-1]) as client:
                before = everything(client.fit("well", ROWS))
                listing = subprocess.check_output([*vicinal, "models", "--server", client.address], text=True)
        finally:
            server.kill()
        assert f"the store is {store}" in server.stderr.read()
    assert f"{segment} is damaged" in listing
    with embedded(store=store) as client:
        assert everything(client.model("well")) == before


def test_a_store_of_format_1_is_still_read_and_written(tmp_path):
    """The files were written once, and must never be made again."""
    with embedded(store=shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "store")) as client:
        assert [(info.name, info.version) for info in client.models()] == [("Crowd é", 5), ("scaled", 1)]
        crowd, scaled = client.model("Crowd é"), client.model("scaled")
        stored = crowd.get()
        assert (stored.ids.tolist(), stored.labels.tolist()) == (["c", "a", "d"], ["y", "x", "z"])
        assert (stored.rows.tolist(), stored.tags["year"].tolist()) == ([[5, 6], [1, 9], [7, 8]], [3, 1, 4])
        assert (crowd.info().feature_names, crowd.info().p) == (("height", "weight"), 3)
        assert scaled.get().targets.tolist() == [10, 20, 30]
        assert scaled.query([[0, 0]], 3).distances[0] == pytest.approx([0, 3**0.5, 12**0.5], abs=1e-9)
        assert scaled.upsert([[1, 1]], targets=[40]).tolist() == [3]
        assert client.fit("gone", ROWS).info().version == 3
