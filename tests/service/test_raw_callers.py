"""The API as a caller in any language sees it: generated stubs and stock limits."""

import json
import subprocess
import threading

import grpc
import numpy as np
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc

from vicinal.core.model import LocalModel
from vicinal.v1 import arrays_pb2 as arrays
from vicinal.v1 import service_pb2 as api
from vicinal.v1.arrays_pb2 import DATA_TYPE_FLOAT32, Column, Matrix

ROWS = Matrix(columns=2, values=[0, 0, 3, 4, 6, 8])
ORIGIN = Matrix(columns=2, values=[0, 0])


def refusal(call, request):
    with pytest.raises(grpc.RpcError) as caught:
        call(request)
    error = caught.value
    return error.code(), dict(error.trailing_metadata())["vicinal-reason"], error.details()


def fit_stream(*parts):
    return (api.FitStreamRequest(part=api.FitRequest(**part)) for part in parts)


def test_plain_numbers_in_and_out(stub):
    fitted = stub.Fit(api.FitRequest(model="m", rows=ROWS, labels=Column(texts=["a", "b", "b"])))
    found = stub.Query(api.QueryRequest(model="m", queries=ORIGIN, k=2, include=["labels"]))
    assert (found.counts, found.distances, found.ids.integers) == ([2], [0, 5], [0, 1])
    assert found.labels.texts == ["a", "b"]
    voted = stub.Predict(api.PredictRequest(model="m", queries=ORIGIN, k=3))
    assert (voted.labels.texts, voted.classes.texts) == (["b"], ["a", "b"])
    assert voted.probabilities == [1 / 3, 2 / 3]
    table = stub.Pairwise(api.PairwiseRequest(model="m", queries=ORIGIN, metric=" Manhattan "))
    assert (table.rows, table.columns, table.distances) == (1, 3, [0, 7, 14])
    assert fitted.version == found.version == voted.version == table.version == 1


def test_bytes_may_be_cut_anywhere_and_headers_repeated(stub):
    data = np.array(ROWS.values, "<f4").tobytes()
    header = {"rows": 3, "columns": 2, "type": DATA_TYPE_FLOAT32}
    parts = [
        {"model": "m", "rows": Matrix(data=data[at : at + 5], **header)} for at in range(0, len(data), 5)
    ]
    stub.FitStream(fit_stream(*parts))
    assert stub.Query(api.QueryRequest(model="m", queries=ORIGIN, k=3)).distances == [0, 5, 10]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (None, "no `rows`"),
        (Matrix(), "no rows"),
        (Matrix(values=[1, 2]), "set `columns`"),
        (Matrix(columns=2, values=[1, 2, 3]), "disagree"),
        (Matrix(columns=2, rows=1, values=[1, 2, 3, 4]), "disagree"),
        (Matrix(columns=2, rows=2, type=DATA_TYPE_FLOAT32, data=bytes(15)), "16 bytes, but 15 came"),
        (Matrix(columns=1, type=DATA_TYPE_FLOAT32, data=bytes(6)), "disagree"),
        (Matrix(columns=1, data=bytes(8)), "needs `type`"),
        (Matrix(columns=1, type=99, data=bytes(8)), "not a type of number"),
        (Matrix(columns=1, type=arrays.DATA_TYPE_FLOAT64, data=bytes(8), values=[1]), "no `data`"),
        (Matrix(columns=-1, values=[1]), "-1 columns"),
        (Matrix(columns=1, values=[1], names=["a", "b"]), "2 feature names for 1 columns"),
        (Matrix(columns=1, values=[1, np.nan]), "row 1, column 0"),
    ],
)
def test_a_bad_matrix_is_refused_and_the_model_stays(stub, rows, said):
    stub.Fit(api.FitRequest(model="m", rows=ROWS))
    code, reason, message = refusal(stub.Fit, api.FitRequest(model="m", rows=rows, replace=True))
    assert (code, reason) == (StatusCode.INVALID_ARGUMENT, "ERROR_REASON_INVALID_INPUT")
    assert said in message
    kept = stub.GetModel(api.GetModelRequest(model="m")).model
    assert (kept.rows, kept.version) == (3, 1)


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ([], "before its first message"),
        ([{"model": "m", "rows": ROWS}, {"rows": ROWS}], "must state its `rows`"),
        ([{"model": "m", "rows": ROWS}, {"standardize": True}], "`standardize` must be set in"),
        ([{"model": "m", "rows": ROWS}, {"labels": Column(integers=[1, 2, 3])}], "`labels` must be set in"),
        ([{"model": "m", "rows": ROWS}, {"rows": Matrix(columns=3)}], "`rows.columns` must be set in"),
        ([{"model": "m", "rows": ROWS, "labels": Column(texts=["a"], floats=[1, 2])}], "all its items in"),
        (
            [
                {
                    "model": "m",
                    "rows": ROWS,
                    "labels": Column(type=arrays.DATA_TYPE_INT8, integers=[1, 2, 300]),
                }
            ],
            "int8, cannot hold",
        ),
    ],
)
def test_a_bad_stream_is_refused(stub, parts, said):
    code, _, message = refusal(stub.FitStream, fit_stream(*parts))
    assert code is StatusCode.INVALID_ARGUMENT
    assert said in message


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "exactly one of"),
        ({"queries": ORIGIN, "k": 0}, "at least 1"),
        ({"all_stored": True, "metric": ""}, "metric"),
    ],
)
def test_an_option_that_is_zero_is_not_taken_as_unset(stub, options, said):
    stub.Fit(api.FitRequest(model="m", rows=ROWS))
    assert said in refusal(stub.Query, api.QueryRequest(model="m", **options))[2]


def test_bytes_that_are_no_message_are_invalid_input(channel):
    code, _, message = refusal(channel.unary_unary("/vicinal.v1.NeighborService/Query"), b"\xff\xff")
    assert (code, message) == (
        StatusCode.INVALID_ARGUMENT,
        "the message is not a valid vicinal.v1.QueryRequest",
    )


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        ({"model": "new", "rows": Matrix(rows=10**12, columns=128)}, "ERROR_REASON_LIMIT_EXCEEDED"),
        ({"model": "taken", "rows": Matrix(rows=9, columns=2)}, "ERROR_REASON_ALREADY_EXISTS"),
        ({"model": "new", "rows": Matrix(rows=9, columns=2), "metric": "l2"}, "ERROR_REASON_INVALID_INPUT"),
    ],
)
def test_a_doomed_upload_is_refused_on_its_header(stub, part, reason):
    stub.Fit(api.FitRequest(model="taken", rows=ROWS))
    refused = threading.Event()

    def stalling():
        yield from fit_stream(part)
        refused.wait()

    try:
        assert refusal(lambda parts: stub.FitStream(parts, timeout=30), stalling())[1] == reason
    finally:
        refused.set()


def test_a_cancelled_upload_leaves_nothing(client, stub):
    sent, cancelled = threading.Event(), threading.Event()

    def half():
        yield from fit_stream({"model": "m", "rows": Matrix(rows=6, columns=2, values=ROWS.values)})
        sent.set()
        cancelled.wait()

    call = stub.FitStream.future(half())
    sent.wait()
    call.cancel()
    cancelled.set()
    assert client.models() == []
    assert client.fit("m", [[1]]).info().version == 1


def test_a_unary_reply_that_is_too_large_names_the_stream_which_answers(client, stub):
    client.fit("m", np.arange(1200.0)[:, np.newaxis])
    request = api.PairwiseRequest(model="m")
    code, reason, message = refusal(stub.Pairwise, request)
    assert (code, reason) == (StatusCode.RESOURCE_EXHAUSTED, "ERROR_REASON_REPLY_TOO_LARGE")
    assert "PairwiseStream" in message
    replies = stub.PairwiseStream(iter([api.PairwiseStreamRequest(part=request)]))
    table = np.concatenate([reply.part.distances for reply in replies]).reshape(1200, 1200)
    np.testing.assert_array_equal(table, abs(np.subtract.outer(np.arange(1200), np.arange(1200))))


def test_versions_never_restart(stub):
    fit = api.FitRequest(model="m", rows=ROWS, replace=True)
    replies = [stub.Fit(fit), stub.Fit(fit), stub.DropModel(api.DropModelRequest(model="m")), stub.Fit(fit)]
    assert [reply.version for reply in replies] == [1, 2, 3, 4]


def test_a_cancelled_call_stops_its_work(stub, endless_search):
    stub.Fit(api.FitRequest(model="m", rows=ROWS))
    call = stub.Query.future(api.QueryRequest(model="m", queries=ORIGIN))
    assert endless_search.started.wait(30)
    call.cancel()
    assert endless_search.stopped.wait(30)


def test_a_fault_is_logged_and_not_shown_to_the_caller(stub, monkeypatch, caplog):
    monkeypatch.setattr(LocalModel, "fit", lambda *_, **__: {}["private"])
    code, reason, message = refusal(stub.Fit, api.FitRequest(model="m", rows=ROWS))
    assert (code, reason) == (StatusCode.INTERNAL, "ERROR_REASON_INTERNAL")
    assert "private" not in message
    assert "private" in caplog.text


@pytest.mark.parametrize("service", ["", "vicinal.v1.NeighborService"])
def test_health(channel, service):
    reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
    assert reply.status == reply.SERVING


@pytest.mark.needs("grpcurl")
def test_grpcurl_fits_and_queries_by_reflection(start_server):
    address = start_server().address

    def call(method, request):
        command = ["grpcurl", "-plaintext", "-d", json.dumps(request), address]
        return json.loads(
            subprocess.check_output([*command, f"vicinal.v1.NeighborService/{method}"], timeout=60)
        )

    call("Fit", {"model": "crowd", "rows": {"columns": 2, "values": [153, 49, 150, 45, 150, 47]}})
    reply = call("Query", {"model": "crowd", "queries": {"columns": 2, "values": [150, 45]}, "k": 3})
    assert reply["distances"] == [0, 2, 5]
