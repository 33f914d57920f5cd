"""Callers that err, give up or vanish. None may change a shared model, or leave anything behind."""

import asyncio
import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import grpc
import numpy as np

from soak import reads
from soak.callers import Caller
from soak.faults import Fault, require
from tests.mutations import damaged_but_brief, mutate
from vicinal.client import AlreadyExists, AsyncClient, Client, DeadlineExceeded, InvalidInput, NotFound
from vicinal.v1.arrays_pb2 import Matrix
from vicinal.v1.service_pb2 import FitRequest, FitStreamRequest, PairwiseRequest, PairwiseStreamRequest
from vicinal.wire.rpcs import Rpc
from vicinal.wire.status import REASON_KEY

_ENDLESS: dict[str, Any] = {"grid": (20, 20), "epochs": 10**6}
"""A map that takes hours, so a server that went on with one would never come to rest."""

_CELLS, _CLASSES = np.arange(24.0).reshape(12, 2) ** 2, list("ab") * 6
_ROWS, _LABELS = {"columns": 2, "values": _CELLS.ravel().tolist()}, {"texts": _CLASSES}
_SOUND_REQUESTS: dict[str, dict[str, Any]] = {
    "Fit": {"rows": _ROWS, "labels": _LABELS, "replace": True},
    "Upsert": {"rows": _ROWS, "labels": _LABELS},
    "Delete": {"ids": {"integers": [1, 20]}},
    "GetRows": {"ids": {"integers": [1, 2]}},
    "Query": {"queries": _ROWS, "k": 2},
    "Predict": {"queries": _ROWS, "k": 2},
    "Pairwise": {"queries": _ROWS},
    "Tune": {"ks": [1, 2], "fold_count": 2},
    "Diagnose": {"queries": _ROWS},
    "Cluster": {"method": "kmeans", "n_clusters": 2},
}


def bad_request(caller: Caller) -> None:
    ledger = caller.ledger()
    client, name, row = caller.client, ledger.kind.name, ledger.kind.cells(caller.random, 1)
    mistakes: list[tuple[type[Exception], Callable[[Any], object]]] = [
        (InvalidInput, lambda model: model.query(row[:, 1:])),
        (InvalidInput, lambda model: model.query(row * np.nan)),
        (InvalidInput, lambda model: model.query(row, 10**6)),
        (InvalidInput, lambda model: model.query(row, metric="l2")),
        (InvalidInput, lambda model: model.query(row, where={"size": 1})),
        (InvalidInput, lambda model: model.upsert(row, [10**6])),
        (InvalidInput, lambda model: model.upsert(row, ["text"])),
        (InvalidInput, lambda model: model.cluster("ward", n_clusters=2, metric="cosine")),
        (InvalidInput, lambda _: client.fit(caller.fresh_name(), row * np.nan)),
        (NotFound, lambda model: model.get([10**6])),
        (NotFound, lambda _: client.drop(caller.fresh_name())),
        (AlreadyExists, lambda _: client.fit(name, row)),
    ]
    number = caller.choice(range(len(mistakes)))
    refusal, mistake = mistakes[number]
    with ledger.writing, suppress(refusal):
        mistake(caller.model(ledger))
        raise Fault(f"bad request {number} was not refused")


def malformed_message(caller: Caller) -> None:
    """A request with fields or bytes changed at random. Some stay valid, so any answer passes."""
    draw = random.Random(caller.random.bytes(8))
    rpc, is_stream = Rpc(draw.choice(list(_SOUND_REQUESTS))), draw.choice([False, True])
    messages: Any = rpc.request
    caller.client.fit("classes", _CELLS, labels=_CLASSES, replace=True)
    with caller.raw(f"{rpc.name}Stream" if is_stream else rpc.name) as send:
        for _ in range(5):
            request = messages.message_type(model="classes", **_SOUND_REQUESTS[rpc.name])
            for _ in range(draw.choice([1, 2, 4])):
                mutate(request, draw)
            whole = messages.stream_type(part=request) if is_stream else request
            data = damaged_but_brief(whole, draw) if draw.random() < 0.3 else whole.SerializeToString()
            call = send(iter([data]))
            try:
                list(call)
            except grpc.RpcError:
                has_reason = REASON_KEY in [key for key, _ in call.trailing_metadata()]
                require(has_reason, f"{rpc.name} failed with {call.code()} and no reason: {data!r}")


def new_connection(caller: Caller) -> None:
    with Client(caller.address) as client:
        reads.search(replace(caller, client=client))


def deadline(caller: Caller) -> None:
    rows = caller.random.random((2000, 8))
    with (
        Client(caller.address, timeout=caller.random.uniform(0.001, 0.03)) as client,
        suppress(DeadlineExceeded),
    ):
        client.cluster(rows, "som", **_ENDLESS)
        raise Fault("an endless call ended")


def cancellation(caller: Caller) -> None:
    async def give_up() -> None:
        async with AsyncClient(caller.address) as client:
            call = client.cluster(caller.random.random((2000, 8)), "som", **_ENDLESS)
            await asyncio.wait_for(call, caller.random.uniform(0.001, 0.03))

    with suppress(TimeoutError):
        asyncio.run(give_up())
        raise Fault("an endless call ended")


def abandoned_download(caller: Caller) -> None:
    """The caller reads one message of a table of 128 MB, and disconnects."""
    rows = Matrix(columns=1, values=range(4000))
    request = PairwiseStreamRequest(part=PairwiseRequest(queries=rows, rows=rows))
    with caller.raw("PairwiseStream") as send:
        next(send(iter([request.SerializeToString()])))


def abandoned_upload(caller: Caller) -> None:
    """Half of a fit's rows are sent. The caller then closes its side, or disconnects."""
    name, vanishes = caller.fresh_name(), caller.choice([False, True])
    half = FitRequest(model=name, rows=Matrix(rows=2000, columns=8, data=bytes(8 * 8000)))

    def messages() -> Iterator[bytes]:
        yield FitStreamRequest(part=half).SerializeToString()
        time.sleep(0.05 * vanishes)

    with caller.raw("FitStream") as send, suppress(grpc.RpcError):
        list(send(messages(), timeout=0.02 if vanishes else None))
        raise Fault("half of a fit was accepted")
    with suppress(NotFound):
        caller.client.model(name)
        raise Fault("half of a fit left a model")
