"""A write that has been applied gets its first reply, even when a new one would be refused."""

import grpc
import numpy as np
import pytest

from vicinal.v1.rows_pb2 import UpsertRequest
from vicinal.v1.service_pb2 import FitRequest
from vicinal.v1.service_pb2_grpc import NeighborServiceStub

ROWS = {"columns": 2, "values": np.arange(2000.0).tolist()}


def test_an_upsert_is_answered_after_its_model_is_dropped(limited):
    client, _ = limited()
    client.fit("m", [[0, 0]])
    with grpc.insecure_channel(client.address) as channel:
        upsert = NeighborServiceStub(channel).Upsert
        first = upsert(request := UpsertRequest(model="m", rows=ROWS, request_id="a"))
        client.drop("m")
        assert (upsert(request), first.first_id, client.models()) == (first, 1, [])
        with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
            upsert(UpsertRequest(model="m", rows=ROWS, request_id="b"))


def test_writes_are_answered_after_the_memory_has_filled(limited):
    client, guards = limited(memory_limit="1GiB")
    with grpc.insecure_channel(client.address) as channel:
        stub = NeighborServiceStub(channel)
        writes = [
            (stub.Fit, FitRequest(model="m", rows=ROWS, replace=True, request_id="a")),
            (stub.Upsert, UpsertRequest(model="m", rows=ROWS, request_id="b")),
        ]
        replies = [send(request) for send, request in writes]
        guards.budget.loan().hold(stub, guards.budget.loan().room())
        assert [send(request) for send, request in writes] == replies
        for send, request in writes:
            request.request_id = "c"
            with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
                send(request)
    assert client.model("m").info().rows == 2000
