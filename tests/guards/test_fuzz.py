"""Whatever a request holds, a real server answers it or refuses it with a reason, and keeps nothing."""

import random
from functools import partial

import grpc
import numpy as np
import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass

from tests.guards.waiting import eventually
from vicinal.client import Client
from vicinal.values.clustering import METHODS
from vicinal.values.metric import METRIC_NAMES
from vicinal.wire import rpcs
from vicinal.wire.status import REASON_KEY

CALLS = 400
ROWS = np.arange(24.0).reshape(12, 2) ** 2
LABELS = list("ab") * 6
INTEGERS = [0, 1, 1, 2, 2, 3, 5, 12, 13, -1, 2**31, 10**12, 2**63 - 1, -(2**63), 2**64 - 1]
FLOATS = [0.0, -0.0, 0.5, 1.0, 2.0, 30.0, -1.0, 5e-324, 1e308, -1e308, np.inf, -np.inf, np.nan]
WORDS = ["", "a", "id", "t", "é\n\0", "x" * 300, "labels", "targets", "tags", "loo", "distance", "random"]
WORDS_FOR = {
    "model": ["classes", "numbers", "emptied", "new", "../up"],
    "metric": METRIC_NAMES,
    "metrics": METRIC_NAMES,
    "method": list(METHODS),
    "operator": ["in", "not", "gt", "lte"],
}
# A huge count of rounds is a valid request for a long job.
ROUNDS = ("restarts", "max_iterations", "epochs")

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


def value_for(field, draw):
    if field.type == Field.TYPE_STRING:
        return draw.choice(draw.choice([WORDS, *[WORDS_FOR.get(field.name, WORDS)] * 4]))
    if field.type == Field.TYPE_BYTES:
        return draw.randbytes(draw.choice([0, 1, 8, 16, 32, 192]))
    choices = {Field.TYPE_BOOL: [False, True], Field.TYPE_DOUBLE: FLOATS, Field.TYPE_ENUM: range(15)}
    return draw.choice(choices.get(field.type, [0, 1, 3, -1] if field.name in ROUNDS else INTEGERS))


def mutate(message, draw):
    """Clear, set or add to one field, at any depth."""
    if not message.DESCRIPTOR.fields:
        return
    field = draw.choice(message.DESCRIPTOR.fields)
    held = getattr(message, field.name)
    try:
        if draw.random() < 0.2:
            message.ClearField(field.name)
        elif field.message_type and field.is_repeated:
            mutate(draw.choice(held) if held and draw.random() < 0.7 else held.add(), draw)
        elif field.message_type:
            held.SetInParent()
            mutate(held, draw)
        elif not field.is_repeated:
            setattr(message, field.name, value_for(field, draw))
        elif held and draw.random() < 0.6:
            held[draw.randrange(len(held))] = value_for(field, draw)
        else:
            held.extend(value_for(field, draw) for _ in range(draw.choice([1, 2, 12])))
    except ValueError:  # The number is outside the field's type.
        mutate(message, draw)


def damaged(data, draw):
    at = draw.randrange(len(data) + 1)
    return data[:at] + draw.randbytes(draw.randrange(3)) + data[at + draw.choice([0, 1, 1, len(data)]) :]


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
