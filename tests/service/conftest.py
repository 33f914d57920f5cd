import subprocess
import sys
import threading
from contextlib import ExitStack
from dataclasses import dataclass

import grpc
import pytest

from vicinal.server import embedded
from vicinal.v1.service_pb2_grpc import NeighborServiceStub
from vicinal.values.errors import Cancelled

_SERVE = "import sys; from vicinal.server import *; serve(Settings(*sys.argv[1:], store='memory'))"


@pytest.fixture
def client():
    """A client of a server that has no models yet."""
    with embedded() as client:
        yield client


@pytest.fixture
def channel(client):
    """A channel to the same server with gRPC's stock settings, as a caller in another language has."""
    with grpc.insecure_channel(client.address) as channel:
        yield channel


@pytest.fixture
def stub(channel):
    return NeighborServiceStub(channel)


@dataclass
class Process:
    process: subprocess.Popen
    address: str
    admin_url: str


@pytest.fixture
def start_server():
    """Starts servers in processes of their own."""
    with ExitStack() as cleanup:

        def start(listen="127.0.0.1:0"):
            command = [sys.executable, "-c", _SERVE, listen, "127.0.0.1:0"]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            ready = process.stdout.readline()
            assert ready.startswith("ready on "), process.stderr.read()
            admin_line = next(line for line in process.stderr if "http://" in line)
            return Process(process, ready.split()[-1], admin_line.split()[-1])

        yield start


@dataclass
class EndlessSearch:
    started: threading.Event
    stopped: threading.Event


@pytest.fixture
def endless_search(client, monkeypatch):
    """Makes each search last until its job is cancelled, however fast the engine is."""
    search = EndlessSearch(threading.Event(), threading.Event())

    def query_blocks(_model, _request, job):
        search.started.set()
        while not search.stopped.wait(0.002):
            try:
                job.check()
            except Cancelled:
                search.stopped.set()
                raise

    monkeypatch.setattr("vicinal.server.vetting.query_blocks", query_blocks)
    yield search
    search.stopped.set()
