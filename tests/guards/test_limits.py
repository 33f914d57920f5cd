"""Each limit at its edge, shedding, and the client's retries."""

import asyncio
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.guards.waiting import eventually
from vicinal.client import AsyncClient, Client, InvalidInput, LimitExceeded, Overloaded, Unavailable
from vicinal.server import Limits, embedded
from vicinal.server.pool import HandlerPool
from vicinal.wire.limits import flag_of
from vicinal.wire.rpcs import SERVICE

LINE = np.arange(100.0)[:, np.newaxis]


def tagged(client):
    return client.fit("m", LINE, tags={"t": np.arange(100)}, replace=True)


def with_texts(client):
    return client.fit("m", [[0]], ids=["a"], tags={"t": ["a"]}, replace=True)


AT_SIZE = [
    ("max_models", lambda client, n: [client.fit(f"m{m}", LINE, replace=True) for m in [*range(n), 0]]),
    ("max_columns", lambda client, n: client.fit("m", np.ones((2, n)), replace=True)),
    ("max_columns", lambda client, n: client.pairwise(np.ones((2, n)))),
    ("max_neighbors", lambda client, n: tagged(client).query([0], n)),
    ("max_neighbors", lambda client, n: tagged(client).query_radius([0], n - 1)),
    ("max_neighbors", lambda client, n: tagged(client).query([0], 50, where={"t": {"lt": n}})),
    ("max_id_length", lambda client, n: client.fit("m", [[0]], ids=["é" * n], replace=True)),
    ("max_id_length", lambda client, n: with_texts(client).upsert([[1]], ["é" * n], tags={"t": ["b"]})),
    ("max_tag_length", lambda client, n: client.fit("m", [[0]], tags={"x" * n: [1]}, replace=True)),
    ("max_tag_length", lambda client, n: with_texts(client).upsert([[1]], ["a"], tags={"t": ["b" * n]})),
    (
        "max_tags",
        lambda client, n: client.fit("m", [[0]], tags={str(t): [1] for t in range(n)}, replace=True),
    ),
    ("max_filter_values", lambda client, n: tagged(client).query([0], where={"t": list(range(n))})),
    ("max_filter_values", lambda client, n: tagged(client).get(where={"id": list(range(n))})),
    ("max_conditions", lambda client, n: tagged(client).get(where={"t": dict.fromkeys(OPERATORS[:n], 1)})),
]
OPERATORS = ["in", "not", "gt", "gte", "lt"]


@pytest.mark.parametrize(("name", "call"), AT_SIZE)
def test_a_limit_admits_its_size_and_names_itself_past_it(limited, name, call):
    client, _ = limited(**{name: 4})
    assert client.info().limits[name] == 4
    call(client, 4)
    with pytest.raises(LimitExceeded, match=f" 5 .*{flag_of(name)} is 4"):
        call(client, 5)


def test_the_docs_state_every_limit(limited):
    client, _ = limited(memory_limit="3GiB")
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8")
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*)", page, re.MULTILINE))
    limits = client.info().limits
    assert rows.keys() == limits.keys()
    assert limits.pop("memory_limit") == 3 * 2**30
    for name, value in limits.items():
        assert rows[name].startswith(f" {value:,} |")
        assert (flag_of(name) in rows[name]) == hasattr(Limits, name)


@pytest.mark.parametrize("limits", [{"max_calls": 0}, {"max_call": 1}, {"stall_seconds": "soon"}])
def test_bad_limits_are_refused(limits):
    with pytest.raises(InvalidInput), embedded(**limits):
        pass


def test_a_crowd_among_the_first_queries_does_not_get_a_modest_search_refused(limited):
    client, _ = limited(max_neighbors=200_000, memory_limit="256MiB")
    rows = np.concatenate([np.zeros(300), np.arange(1, 20_000) * 10.0])[:, np.newaxis]
    assert sum(map(len, client.fit("m", rows).query_stored(radius=1).ids)) == 300 * 299


@pytest.fixture
def full(limited):
    """A server whose one place is taken by an upload, until `leave` is set."""
    client, guards = limited(max_calls=1)
    client.fit("m", LINE)
    leave = threading.Event()
    with grpc.insecure_channel(client.address) as channel:
        upload = channel.stream_stream(f"/{SERVICE.full_name}/FitStream")(iter(leave.wait, True))
        eventually(lambda: guards.calls)
        yield client.address, leave
        leave.set()
        upload.cancel()


def test_a_full_server_sheds_calls_and_stays_healthy(full):
    address, _ = full
    with Client(address, retry_seconds=0) as client, pytest.raises(Overloaded, match="--max-calls"):
        client.models()
    with Client(address, timeout=0.3) as client, pytest.raises(Unavailable, match="busy"):
        client.pairwise(LINE)
    with grpc.insecure_channel(address) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), 30)
        assert reply.status == reply.SERVING


def test_both_clients_retry_unary_calls_and_streams_with_backoff(full, monkeypatch):
    address, leave = full
    pauses, sleep, large = [], time.sleep, np.ones((3000, 300))
    clock = SimpleNamespace(sleep=lambda seconds: sleep(pauses.append(seconds) or seconds))
    monkeypatch.setattr("vicinal.client.channel.time", clock)

    async def from_a_loop():
        async with AsyncClient(address) as twin:
            return await asyncio.gather(twin.model("m"), twin.fit("async", large))

    with Client(address) as client, ThreadPoolExecutor() as pool:
        calls = [pool.submit(client.model, "m")]
        eventually(lambda: len(pauses) >= 4)
        assert pauses[3] >= 4 * pauses[0]
        calls += [pool.submit(client.fit, "sync", large), pool.submit(asyncio.run, from_a_loop())]
        eventually(lambda: len(pauses) >= 9)
        assert not any(call.done() for call in calls)
        leave.set()
        for call in calls:
            call.result()
        assert [(each.name, each.rows) for each in client.models()] == [
            ("async", 3000),
            ("m", 100),
            ("sync", 3000),
        ]


def test_fits_that_do_not_fit_together_take_turns(limited):
    client, guards = limited(memory_limit="600MiB")  # There is room for one of these fits at a time.
    rows = np.random.default_rng(0).standard_normal((30_000, 100), np.float32)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda name: client.fit(name, rows), "ab"))
    assert [model.query(rows[5], 1).ids for model in models] == [5, 5]
    assert guards.budget.held + guards.budget.lent <= guards.budget.capacity


def test_a_stalled_reader_frees_its_memory_at_once_and_its_place_later(limited, monkeypatch):
    monkeypatch.setattr("vicinal.server.stalls._PATIENCE_AFTER_RELIEF", 1)
    client, guards = limited(stall_seconds=1)
    blocks = client.pairwise_blocks(np.arange(50_000.0)[:, np.newaxis])
    next(blocks)
    assert guards.budget.lent > 2**25
    eventually(lambda: not guards.budget.lent)
    assert guards.calls
    eventually(lambda: not guards.calls)


def test_the_pool_reuses_its_latest_thread_and_runs_every_call_before_it_stops():
    pool, ran, go = HandlerPool(2, lambda: None), [], threading.Event()
    for place in range(5):
        pool.submit(lambda place: go.wait(30) and ran.append((place, threading.get_ident())), place)
    go.set()
    eventually(lambda: len(pool._idle) == 2)
    for place in range(5, 8):
        pool.submit(lambda place: ran.append((place, threading.get_ident())), place)
        eventually(lambda: len(pool._idle) == 2)
    pool.shutdown()
    assert sorted(place for place, _ in ran) == list(range(8))
    assert [len({thread for _, thread in some}) for some in (ran[:5], ran[5:])] == [2, 1]
