"""A server as a process: its ports, its metrics and its stop."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pytest
from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

from vicinal.client import Client, InvalidInput, NotFound, Unavailable, VicinalError
from vicinal.server import Settings, serve
from vicinal.server.admin import AdminServer


def get(url, path):
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def metric(server, name, **labels):
    families = text_string_to_metric_families(get(server.admin_url, "/metrics")[1])
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_metrics_count_calls_by_outcome(start_server):
    server = start_server()

    def handled(method, code):
        return metric(server, "grpc_server_handled_total", grpc_method=method, grpc_code=code)

    with Client(server.address) as client:
        model = client.fit("m", np.arange(5000.0)[:, np.newaxis])
        model.query([1])
        model.pairwise([1])
        with pytest.raises(NotFound):
            client.model("other")
        next(model.pairwise_blocks())
        eventually(lambda: handled("PairwiseStream", "Canceled") == 1)
        assert (
            handled("Query", "OK") == handled("PairwiseStream", "OK") == handled("GetModel", "NotFound") == 1
        )
        assert metric(server, "grpc_server_handling_seconds_count", grpc_method="Query") == 1
        assert metric(server, "vicinal_models") == 1
        assert metric(server, "vicinal_model_bytes") == model.info().bytes


def test_a_server_is_healthy_before_it_is_ready():
    ready, address = threading.Event(), Settings(admin_listen="127.0.0.1:0").admin_address()
    with closing(AdminServer(address, CollectorRegistry(), ready)) as admin:
        url = str(admin.address)
        assert [get(url, path)[0] for path in ("/healthz", "/readyz", "/")] == [200, 503, 404]
        ready.set()
        assert get(url, "/readyz")[0] == 200


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_calls_finish_and_refuses_new_ones(start_server, number):
    server, halfway, draining = start_server(), threading.Event(), threading.Event()

    def pause_halfway(done, total):
        if done > total / 2:
            halfway.set()
            draining.wait(30)

    def refuses_calls():
        try:
            newcomer.models()
        except VicinalError as error:
            return isinstance(error, Unavailable)

    with (
        Client(server.address) as client,
        Client(server.address, retry_seconds=0) as newcomer,
        ThreadPoolExecutor() as pool,
    ):
        upload = pool.submit(client.fit, "m", np.zeros((40_000, 100)), progress=pause_halfway)
        assert halfway.wait(30)
        assert get(server.admin_url, "/readyz")[0] == 200
        server.process.send_signal(number)
        eventually(refuses_calls)
        assert [get(server.admin_url, path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
        draining.set()
        upload.result()
    assert server.process.wait(30) == 0
    assert "Traceback" not in server.process.stderr.read()


@pytest.mark.parametrize(("setting", "flag"), [("listen", "--listen"), ("admin_listen", "--admin-listen")])
def test_a_port_in_use_is_named_with_its_flag(setting, flag):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as other:
        taken = f"127.0.0.1:{other.getsockname()[1]}"
        with pytest.raises(VicinalError, match=f"cannot listen on {taken}: Address already in use.*{flag}"):
            serve(
                Settings(
                    **{"listen": "127.0.0.1:0", "admin_listen": "off", "store": "memory", setting: taken}
                )
            )


@pytest.mark.parametrize(
    "settings", [{"listen": "50051"}, {"listen": ":1"}, {"admin_listen": "localhost:70000"}, {"threads": 0}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InvalidInput):
        Settings(**settings)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_a_server_that_is_compiling(tmp_path, number):
    command = [
        sys.executable,
        "-m",
        "vicinal.cli",
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--admin-listen",
        "off",
    ]
    variables = os.environ | {"VICINAL_CACHE_DIR": str(tmp_path), "VICINAL_STORE": "memory"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=variables) as process:
        try:
            assert any(b"compiling" in line for line in process.stderr)
            time.sleep(1)
            process.send_signal(number)
            ready, log = process.communicate(timeout=10)
        finally:
            process.kill()
    assert (process.returncode, ready) == (0, b"")
    assert b"Traceback" not in log
