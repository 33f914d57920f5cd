"""What needs no Ray cluster."""

import socket
import subprocess
import sys

import pytest

from vicinal import core
from vicinal.server.shards.joining import join
from vicinal.values.errors import InvalidInput, VicinalError


def test_a_plain_server_never_imports_ray():
    script = """
import sys
from vicinal.server import embedded
with embedded() as client:
    client.fit("plain", [[0], [1]]).query([0], 1)
assert "ray" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_shards_need_a_server_with_ray(shared_client):
    with pytest.raises(InvalidInput, match="start the server with --ray"):
        shared_client.fit("spread", [[0], [1]], shards=2)
    with pytest.raises(InvalidInput, match="no option 'shards'"):
        core.fit([[0], [1]], shards=2)
    assert shared_client.fit("whole", [[0], [1]]).info().shards is None


@pytest.mark.parametrize("shards", [0, -1, 1.5, True, "2"])
def test_shards_is_a_count(shared_client, shards):
    with pytest.raises(InvalidInput, match="shards must be"):
        shared_client.fit("spread", [[0], [1]], shards=shards)


@pytest.mark.parametrize("address", ["local", "auto", ""])
def test_no_address_starts_a_cluster(address, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InvalidInput, match="--ray takes HOST:PORT"):
        join(address, has_store=True)


def test_what_else_is_missing_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InvalidInput, match="--ray needs a store"):
        join("127.0.0.1:1", has_store=False)
    with pytest.raises(InvalidInput, match=r"vicinal\[ray\]"):
        join("127.0.0.1:1", has_store=True)


@pytest.mark.needs(modules=["ray"])
def test_a_cluster_that_is_not_there():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(VicinalError, match=r"cannot join the Ray cluster at .*refused"):
            join(f"127.0.0.1:{closed.getsockname()[1]}", has_store=True)
