"""The RPCs for rows, called as a client in another language would call them."""

import grpc
import pytest

from vicinal.v1 import arrays_pb2, rows_pb2, service_pb2, service_pb2_grpc


@pytest.fixture
def stub(shared_client, remote):
    shared_client.fit("shop", [[0], [1], [2]], tags={"n": [0, 1, 2]})
    with grpc.insecure_channel(shared_client.address) as channel:
        yield service_pb2_grpc.NeighborServiceStub(channel)


def stored_ids(stub):
    return list(stub.GetRows(rows_pb2.GetRowsRequest(model="shop")).ids.integers)


def test_a_write_that_is_sent_again_applies_once_and_answers_alike(stub):
    tags = arrays_pb2.Tags(items=[{"name": "n", "values": {"integers": [7]}}])
    upsert = rows_pb2.UpsertRequest(
        model="shop", rows={"columns": 1, "values": [9]}, tags=tags, request_id="u"
    )
    delete = rows_pb2.DeleteRequest(model="shop", ids={"integers": [0]}, request_id="d")
    first = stub.Upsert(upsert), stub.Delete(delete)
    assert (first[0].first_id, first[1].deleted) == (3, 1)
    assert (stub.Upsert(upsert), stub.Delete(delete)) == first
    assert stored_ids(stub) == [1, 2, 3]


def test_a_condition_without_an_operator_means_one_of(stub):
    where = [{"tag": "n", "values": {"integers": [2, 1]}}]
    asked = service_pb2.QueryRequest(model="shop", queries={"columns": 1, "values": [0]}, where=where)
    assert stub.Query(asked).ids.integers == [1, 2]


@pytest.mark.parametrize("count", [None, 2])
def test_a_delete_stream_that_may_be_cut_short_deletes_nothing(stub, count):
    part = rows_pb2.DeleteRequest(model="shop", ids={"integers": [0]}, count=count)
    with pytest.raises(grpc.RpcError, match="`count` is"):
        list(stub.DeleteStream(iter([rows_pb2.DeleteStreamRequest(part=part)])))
    assert stored_ids(stub) == [0, 1, 2]


def test_an_upsert_stream_cut_short_before_its_tags_changes_nothing(stub):
    rows, tags = {"columns": 1, "values": [9]}, {"items": [{"name": "n"}]}
    part = rows_pb2.UpsertRequest(model="shop", rows=rows, ids={"integers": [0]}, tags=tags)
    with pytest.raises(grpc.RpcError, match=r"0 .*tags for 1 rows"):
        list(stub.UpsertStream(iter([rows_pb2.UpsertStreamRequest(part=part)])))
    assert stored_ids(stub) == [0, 1, 2]
