"""A log names the request behind each line, and never what a row holds."""

import json

import grpc
import pytest

from tests.programs import eventually
from vicinal.client import Client, NotFound
from vicinal.server.chores import Chore
from vicinal.server.history import History
from vicinal.server.store.log import MemoryLog
from vicinal.v1 import service_pb2 as api
from vicinal.v1.arrays_pb2 import Matrix
from vicinal.v1.service_pb2_grpc import NeighborServiceStub

# A server imports the module of a plugin, so this one can put a fault in it.
FAULT = """
from vicinal.server.reads import Reads
def fail(service, call):
    raise KeyError(call.sent.head.queries.values[0])
Reads.predict = metric = fail
"""


@pytest.fixture(scope="module")
def server(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    (folder / "fault.py").write_text(FAULT)
    flags = ["--log-format=json", "--log-level=debug", "--metric-plugin=fault=fault:metric"]
    return serve(*flags, PYTHONPATH=str(folder))


@pytest.fixture
def stub(server):
    with grpc.insecure_channel(server.address) as channel:
        yield NeighborServiceStub(channel)


def lines_of(server, **fields):
    """Those with these fields, once the call that they belong to has ended."""

    def read():
        lines = map(json.loads, server.log.read_text().split("\n")[:-1])
        found = [line for line in lines if fields.items() <= line.items()]
        return any("code" in line for line in found) and found

    return eventually(read, seconds=60)


def failure(call, request, **options):
    with pytest.raises(grpc.RpcError) as raised:
        call(request, **options)
    return dict(raised.value.trailing_metadata())["x-request-id"], raised.value.details()


def test_a_callers_id_comes_back_and_is_logged(server, stub):
    request_id, _ = failure(stub.GetModel, api.GetModelRequest(model="a"), metadata=[("x-request-id", "r-1")])
    [line] = lines_of(server, request_id="r-1")
    assert request_id == "r-1"
    assert {"level": "INFO", "method": "GetModel", "model": "a", "code": "NOT_FOUND"}.items() <= line.items()


def test_an_id_that_is_not_plain_is_replaced_and_a_name_stays_in_its_line(server, stub):
    name, given = 'a\n{"level": "ERROR"}', 'two "words"'
    request_id, _ = failure(
        stub.GetModel, api.GetModelRequest(model=name), metadata=[("x-request-id", given)]
    )
    assert request_id != given
    assert [line["model"] for line in lines_of(server, request_id=request_id)] == [name]


def test_every_line_of_a_write_has_its_id(server, stub):
    stub.Fit(api.FitRequest(model="b", rows=Matrix(columns=1, values=[1]), request_id="w-1"))
    fitted, ended = lines_of(server, request_id="w-1")
    assert (fitted["message"].split()[0], ended["code"]) == ("fitted", "OK")


def test_neither_a_refusal_nor_a_fault_logs_what_a_row_holds(server, stub):
    with Client(server.address) as client:
        model = client.fit("c", [[73519.25]], ids=["private-id"], labels=["private-label"])
        with pytest.raises(NotFound, match="private-other"):
            model.get(["private-other"])
    predict = api.PredictRequest(model="c", k=1, queries=Matrix(columns=1, values=[73519.25]))
    request_id, details = failure(stub.Predict, predict)
    fault, ended = lines_of(server, request_id=request_id)
    assert (request_id in details, ended["code"]) == (True, "INTERNAL")
    assert "fault.py" in fault["traceback"]
    assert fault["traceback"].endswith("KeyError")
    assert [word for word in ("private", "73519.25") if word in server.log.read_text()] == []


def test_a_fault_in_a_chore_is_logged_by_its_type(caplog):
    histories = [History(MemoryLog("m"), None)]
    chore = Chore("tidying", 0.01, lambda _: {}["private-id"], lambda: histories)
    try:
        eventually(lambda: caplog.messages, seconds=60)
    finally:
        chore.stop()
    assert "tidying 'm' must wait: KeyError" in caplog.messages


def test_by_default_it_logs_only_failures_as_text_and_not_all_of_a_flood(serve):
    server, calls = serve(), 2000
    with grpc.insecure_channel(server.address) as channel:
        stub = NeighborServiceStub(channel)
        stub.ListModels(api.ListModelsRequest())
        first, *_ = [failure(stub.GetModel, api.GetModelRequest(model="a\nb"))[0] for _ in range(calls)]
    log = server.log.read_text()
    assert (
        f"INFO call ended request_id='{first}' method='GetModel' model='a\\nb' code='INVALID_ARGUMENT'" in log
    )
    assert "ListModels" not in log
    assert log.count("call ended") < calls
