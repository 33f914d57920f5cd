"""Whatever a request holds, a real server answers it or refuses it with a reason, and keeps nothing."""

import random
from functools import partial

import grpc
import numpy as np
import pytest
from google.protobuf.message_factory import GetMessageClass

from tests.guards.waiting import eventually
from tests.mutations import damaged, mutate
from vicinal.client import Client
from vicinal.wire import rpcs
from vicinal.wire.status import REASON_KEY

CALLS = 400
ROWS = np.arange(24.0).reshape(12, 2) ** 2
LABELS = list("ab") * 6

SOUND_CALLS = {
    "Fit": lambda client, _: client.fit("new", ROWS, labels=LABELS, tags={"t": LABELS}, replace=True),
    "Upsert": lambda _, model: model.upsert(ROWS[:2], [1, 20], labels=["a", "c"], tags={"t": ["a", "b"]}),
    "Delete": lambda _, model: model.delete([20, 21]),
    "GetRows": lambda _, model: model.get([1, 2], where={"t": "a"}),
    "Query": lambda _, model: model.query(ROWS[:2], 2, where={"t": {"not": "c"}}, include=["tags"]),
    "Predict": lambda _, model: model.predict(ROWS[:2], 2),
    "Pairwise": lambda _, model: model.pairwise(ROWS[:2]),
    "Tune": lambda _, model: model.tune([1, 2], folds=2),
    "Diagnose": lambda _, model: model.diagnose(ROWS[:2]),
    "Cluster": lambda _, model: model.cluster("kmeans", n_clusters=2),
    "GetModel": lambda _, model: model.info(),
    "DropModel": lambda client, _: client.drop("new"),
}


class Recorded(Exception):
    pass


def sound_request(address, rpc):
    """What the client would send, as one message."""

    def record(name, request, _retries=None):
        is_unary = name == rpc.name
        messages = [request] if is_unary else request
        whole = (rpc.request.message_type if is_unary else rpc.request.stream_type).FromString(
            b"".join(messages)
        )
        raise Recorded(whole if is_unary else whole.part)

    if rpc.name not in SOUND_CALLS:
        return rpc.request.message_type()
    with Client(address) as client:
        model = client.model("classes")
        client._connection.channel.unary = client._connection.channel.stream = record
        with pytest.raises(Recorded) as recorded:
            SOUND_CALLS[rpc.name](client, model)
    return recorded.value.args[0]


@pytest.mark.parametrize("method", list(rpcs.SERVICE.methods), ids=lambda method: method.name)
def test_no_request_crashes_a_handler(limited, method):
    client, guards = limited(memory_limit="1GiB")
    client.fit("classes", ROWS, labels=LABELS, tags={"t": LABELS})
    client.fit("numbers", ROWS, targets=ROWS, ids=list("abcdefghijkl"), standardize=True, pca=1)
    client.fit("emptied", ROWS, labels=LABELS).delete(range(12))
    sound = sound_request(client.address, rpcs.Rpc(method.name.removesuffix("Stream")))
    draw, codes = random.Random(method.name), set()

    def message(start):
        (request := type(sound)()).CopyFrom(start)
        for _ in range(draw.choice([0, 1, 1, 2, 2, 3, 6])):
            mutate(request, draw)
        whole = GetMessageClass(method.input_type)(part=request) if method.client_streaming else request
        return damaged(whole.SerializeToString(), draw) if draw.random() < 0.15 else whole.SerializeToString()

    with grpc.insecure_channel(client.address) as channel:
        send = partial(channel.stream_stream(f"/{rpcs.SERVICE.full_name}/{method.name}"), timeout=30)
        for _ in range(CALLS):
            more = draw.choice([0, 0, 1, 2]) if method.client_streaming else 0
            messages = [message(sound), *(message(type(sound)()) for _ in range(more))]
            call = send(iter(messages))
            try:
                list(call)
            except grpc.RpcError:
                assert call.code() is not grpc.StatusCode.INTERNAL, messages
                assert REASON_KEY in dict(call.trailing_metadata()), messages
            codes.add(call.code().name)
    assert "INVALID_ARGUMENT" in codes
    assert "OK" in codes
    eventually(lambda: not guards.calls and not guards.budget.lent)
