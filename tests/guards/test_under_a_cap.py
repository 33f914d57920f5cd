"""A server with 2 GiB answers each abuse clearly, while another caller and health checks go on."""

import re
import sys
import threading
import time
from pathlib import Path

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.guards.waiting import eventually, repeating
from vicinal.client import Client, DeadlineExceeded, LimitExceeded
from vicinal.v1 import service_pb2
from vicinal.v1.arrays_pb2 import DATA_TYPE_FLOAT32, Matrix
from vicinal.v1.service_pb2_grpc import NeighborServiceStub
from vicinal.wire.rpcs import SERVICE

ROWS = np.random.default_rng(0).standard_normal((100_000, 16), np.float32)


@pytest.fixture(scope="module")
def server(serve):
    server = serve("--memory-limit", "2GiB", VICINAL_STALL_SECONDS="1")
    with Client(server.address) as client:
        client.fit("m", ROWS)
    return server


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.address) as channel:
        yield channel


@pytest.fixture(autouse=True)
def client(server, channel):
    with Client(server.address, timeout=30, retry_seconds=0) as client:
        model, health = client.model("m"), health_pb2_grpc.HealthStub(channel)

        def ask():
            assert model.query(ROWS[3], 1).ids == 3

        def probe():
            assert health.Check(health_pb2.HealthCheckRequest(), 30).status == 1

        with repeating(ask, probe):
            yield client
        assert [info.name for info in client.models()] == ["m"]
    if sys.platform == "linux":
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        assert 1024 * int(re.search(r"VmHWM:\s+(\d+)", status)[1]) < 2**31


def header(rows, columns):
    matrix = Matrix(rows=rows, columns=columns, type=DATA_TYPE_FLOAT32)
    return service_pb2.FitStreamRequest(part=service_pb2.FitRequest(model="new", rows=matrix))


def test_an_oversized_fit_is_refused_before_its_upload(client):
    sent = []
    with pytest.raises(LimitExceeded, match=r"2,000,000 × 128 needs 2\.\d+ GiB.*--memory-limit is 2 GiB"):
        client.fit("new", np.zeros((2_000_000, 128), np.float32), progress=lambda done, _: sent.append(done))
    assert max(sent) < 500_000


def test_an_all_against_all_radius_query_is_refused_from_a_sample(client):
    with pytest.raises(LimitExceeded, match=r"by a sample.*--max-neighbors is 250,000,000"):
        client.model("m").query_stored(radius=1e9)


@pytest.mark.parametrize("columns", [0, 128])
def test_a_header_that_claims_a_trillion_rows(channel, columns):
    with pytest.raises(grpc.RpcError, match=r"1,000,000,000,000 ×.*--memory-limit") as refusal:
        NeighborServiceStub(channel).FitStream(iter([header(10**12, columns)])).next()
    assert refusal.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED


def stalling(done, *messages):
    yield from messages
    done.wait(30)


def test_an_upload_that_stalls_is_told_so_and_gives_its_memory_back(channel):
    done, upload = threading.Event(), channel.stream_stream(f"/{SERVICE.full_name}/FitStream")

    def start():
        return upload(stalling(done, header(1_000_000, 128).SerializeToString()))

    codes = sorted(call.code().name for call in [start(), start()])
    assert codes == ["DEADLINE_EXCEEDED", "UNAVAILABLE"]  # There is memory for one.
    eventually(lambda: "--stall-seconds" in start().details())
    done.set()


@pytest.mark.parametrize("path", [f"/{SERVICE.full_name}/Query", "/grpc.health.v1.Health/Check"])
def test_a_unary_call_that_never_sends_its_message_is_ended(channel, path):
    done = threading.Event()
    assert channel.stream_stream(path)(stalling(done), 30).code() is grpc.StatusCode.CANCELLED
    done.set()


def test_a_reader_that_stalls_is_told_so_when_it_comes_back(client):
    blocks = client.model("m").pairwise_blocks()
    assert next(blocks)[0, 0] == 0
    time.sleep(3)
    with pytest.raises(DeadlineExceeded, match="--stall-seconds"):
        for _ in zip(blocks, range(10), strict=False):
            pass
