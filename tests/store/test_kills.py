"""A real server is killed at random under load, and checked against its callers' ledger.

VICINAL_TEST_KILLS=200 gives the long form.
"""

import os
import random
import signal
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import grpc
import pytest

from tests.store.registries import Ledger
from vicinal.client import Client
from vicinal.v1.arrays_pb2 import DATA_TYPE_INT64, Column, Matrix
from vicinal.v1.rows_pb2 import DeleteRequest, UpsertRequest
from vicinal.v1.service_pb2 import FitRequest
from vicinal.v1.service_pb2_grpc import NeighborServiceStub

KILLS = int(os.environ.get("VICINAL_TEST_KILLS", "10"))
FITTED_ROWS = 100
WRITERS = 4


class Victim:
    def __init__(self, parent):
        self._parent, self._id, self.address = parent, None, "127.0.0.1:0"

    def start(self):
        print(self.address, file=self._parent.stdin, flush=True)
        self._id = int(self._parent.stdout.readline())
        self.address = self._parent.stdout.readline().removeprefix("ready on ").strip()

    def kill(self):
        with suppress(ProcessLookupError):
            os.kill(self._id, signal.SIGKILL)


@pytest.fixture
def victim(tmp_path):
    command = [sys.executable, Path(__file__).with_name("forking_server.py"), tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        victim = Victim(parent)
        victim.start()
        yield victim
        victim.kill()


class Writer:
    """It sends each write until it is acknowledged, and notes it under the version in the reply."""

    def __init__(self, stub, seed):
        self._stub, self._chance, self.done, self.retries = stub, random.Random(seed), [], 0

    def write(self, verb=None):
        chance = self._chance
        verb = verb or chance.choices(["upsert", "append", "delete", "fit"], [200, 200, 100, 1])[0]
        count = (
            FITTED_ROWS if verb == "fit" else chance.choice([1, 1, 1, 2, 3, 60 if verb == "upsert" else 1])
        )
        values, ids = [chance.random() for _ in range(count)], chance.sample(range(FITTED_ROWS), count)
        rows, column = Matrix(columns=1, values=values), Column(type=DATA_TYPE_INT64, integers=ids)
        if verb == "fit":
            reply, ids = self._send(self._stub.Fit, FitRequest(rows=rows, replace=True)), range(count)
        elif verb == "append":
            reply = self._send(self._stub.Upsert, UpsertRequest(rows=rows))
            verb, ids = "upsert", range(reply.first_id, reply.first_id + count)
        elif verb == "upsert":
            reply = self._send(self._stub.Upsert, UpsertRequest(rows=rows, ids=column))
        else:
            reply = self._send(self._stub.Delete, DeleteRequest(ids=column))
        self.done.append((reply.version, verb, dict(zip(ids, values, strict=True))))

    def _send(self, method, request):
        request.model, request.request_id = "m", str(uuid.uuid4())
        while True:
            try:
                return method(request, timeout=60, wait_for_ready=True)
            except grpc.RpcError as failure:
                if failure.code() is not grpc.StatusCode.UNAVAILABLE:
                    raise
                self.retries += 1


def test_every_acknowledged_write_survives_once_and_nothing_else_shows(victim):
    chance, stopping, sightings = random.Random(0), threading.Event(), []
    options = [(f"grpc.{name}_reconnect_backoff_ms", 100) for name in ("initial", "max")]
    with (
        grpc.insecure_channel(victim.address, [*options, ("grpc.enable_http_proxy", 0)]) as channel,
        ThreadPoolExecutor(WRITERS) as pool,
    ):
        writers = [Writer(NeighborServiceStub(channel), seed) for seed in range(WRITERS)]
        writers[0].write("fit")

        def keep_writing(writer):
            while not stopping.is_set():
                writer.write()

        def look():
            with Client(victim.address, retry_seconds=30) as client:
                stored = client.model("m").get()
            rows = tuple(zip(stored.ids.tolist(), stored.rows[:, 0].tolist(), strict=True))
            sightings.append((stored.version, rows))

        work = [pool.submit(keep_writing, writer) for writer in writers]
        try:
            for _ in range(KILLS):
                time.sleep(chance.uniform(0.1, 0.25))
                look()
                time.sleep(chance.uniform(0, 0.02))
                victim.kill()
                victim.start()
                look()
        finally:
            stopping.set()
        for each in work:
            each.result()
        look()

    writes = sorted((write for writer in writers for write in writer.done), key=lambda write: write[0])
    seen = [version for version, _ in sightings]
    assert [version for version, _, _ in writes] == list(range(1, seen[-1] + 1))
    assert seen == sorted(seen)
    ledger, expected = Ledger(), {}
    for version, verb, rows in writes:
        getattr(ledger, verb)("m", rows)
        if version in seen:
            expected[version] = tuple(ledger.models()["m"][1])
    assert all(rows == expected[version] for version, rows in sightings)
    retries = sum(writer.retries for writer in writers)
    assert retries >= KILLS, "the kills did not interrupt writes"
    print(f"{KILLS} kills, {len(writes)} writes, {retries} retries")
