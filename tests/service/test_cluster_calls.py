"""What the Cluster RPC adds to the engine: progress, cancellation, and replies of any size."""

import asyncio
import threading
import time

import grpc
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from vicinal.client import AsyncClient, Cancelled, Client, Clustering, DeadlineExceeded
from vicinal.core.clustering import methods
from vicinal.v1.arrays_pb2 import Matrix
from vicinal.v1.clustering_pb2 import ClusterRequest, ClusterStreamRequest

ROWS = [[0.0], [1.0], [5.0]]
MATRIX = Matrix(columns=1, values=[0, 1, 5])


@pytest.fixture
def stopped(monkeypatch):
    """Makes DBSCAN report once, and then last until its job is cancelled."""
    event = threading.Event()

    def endless(points, _method):
        points.job.report(1, 2)
        give_up = time.monotonic() + 20
        while not points.job.cancelled and time.monotonic() < give_up:
            time.sleep(0.002)
        event.set()
        raise Cancelled

    monkeypatch.setitem(methods._FUNCTIONS, "dbscan", endless)
    return event


def interrupt(_done, _total):
    raise KeyError("enough")


def test_a_callback_that_raises_stops_the_work(client, stopped):
    with pytest.raises(KeyError, match="enough") as _holds_the_frames:
        client.cluster(ROWS, "dbscan", radius=1, progress=interrupt)
    assert stopped.wait(5)


def test_a_callback_that_raises_stops_the_work_of_an_async_call(client, stopped):
    async def call():
        async with AsyncClient(client.address) as other:
            with pytest.raises(KeyError, match="enough") as _holds_the_frames:
                await other.cluster(ROWS, "dbscan", radius=1, progress=interrupt)
            return await asyncio.to_thread(stopped.wait, 5)

    assert asyncio.run(call())


def test_a_deadline_stops_the_work(client, stopped):
    with Client(client.address, timeout=0.5) as hasty, pytest.raises(DeadlineExceeded):
        hasty.cluster(ROWS, "dbscan", radius=1)
    assert stopped.wait(5)


def test_every_option_and_every_result_crosses_the_wire(client, monkeypatch):
    rng, many = np.random.default_rng(0), 600_000  # Each list of numbers exceeds a message.
    sent = Clustering(
        labels=rng.integers(-1, 9, many),
        core=rng.random(many) < 0.5,
        probabilities=rng.random(many),
        centers=rng.random((many, 2)),
        medoids=rng.integers(9, size=many),
        cost=0.0,
        sampled=True,
    )
    asked = []
    for name in ("kmeans", "som"):
        monkeypatch.setitem(methods._FUNCTIONS, name, lambda _, method: asked.append(method) or sent)
    found = client.cluster(np.zeros((many, 1)), "kmeans", init=[[1], [2]], seed=0, max_iterations=7)
    client.cluster(ROWS, "som", grid=(1, 2), epochs=3)
    for name, value in vars(sent).items():
        assert_array_equal(getattr(found, name), value, strict=True)
    means, som = asked
    assert (means.init.values.tolist(), means.n_clusters) == ([[1], [2]], 2)
    assert (means.seed, means.max_iterations, means.restarts) == (0, 7, None)
    assert (som.grid, som.epochs) == ((1, 2), 3)


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"method": "dbscan", "radius": 1}, "exactly one of `model` and `rows`"),
        ({"rows": MATRIX}, "method must be one of dbscan"),
        ({"rows": MATRIX, "method": "dbscan", "radius": 1, "seed": 0}, "dbscan has no option 'seed'"),
        ({"rows": MATRIX, "method": "som", "grid": [3]}, "grid must be a pair"),
    ],
)
def test_a_raw_caller_is_refused_with_the_reason(stub, fields, says):
    with pytest.raises(grpc.RpcError) as refusal:
        stub.Cluster(ClusterRequest(**fields))
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert says in refusal.value.details()


def test_a_raw_caller_gets_the_merges_as_plain_numbers(stub):
    reply = stub.Cluster(ClusterRequest(rows=MATRIX, method="single", n_clusters=2))
    assert (list(reply.labels), list(reply.merges)) == ([0, 0, 1], [0, 1, 1, 2, 2, 3, 4, 3])


def test_a_stream_reports_progress_and_then_gives_the_result(stub):
    request = ClusterRequest(rows=MATRIX, method="single", n_clusters=2, report_progress=True)
    parts = [message.part for message in stub.ClusterStream(iter([ClusterStreamRequest(part=request)]))]
    reports = [part for part in parts if part.HasField("progress")]
    assert parts[: len(reports)] == reports
    assert reports[-1].progress.done == reports[-1].progress.total
    assert [label for part in parts[len(reports) :] for label in part.labels] == [0, 0, 1]


def test_a_unary_reply_has_no_progress(stub):
    request = ClusterRequest(rows=MATRIX, method="single", n_clusters=2)
    plain = stub.Cluster(request)
    request.report_progress = True
    assert stub.Cluster(request) == plain


def test_the_async_client_clusters_rows_and_models(client):
    async def call():
        async with AsyncClient(client.address) as other:
            model = await other.fit("three", ROWS)
            return await other.cluster(ROWS, "single", height=1), await model.cluster("single", height=1)

    sent, fitted = asyncio.run(call())
    assert sent.labels.tolist() == fitted.labels.tolist() == [0, 0, 1]
    assert (sent.version, fitted.version) == (0, 1)
