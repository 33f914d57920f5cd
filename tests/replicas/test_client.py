"""A client whose server is replaced under it, or dies in the middle of a reply."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import numpy as np
import pytest

from vicinal.client import AsyncClient, Client, Unavailable
from vicinal.server import embedded
from vicinal.wire.rpcs import SERVICE


@pytest.fixture
def relay():
    """It passes calls on to `server`, but cancels the next `cancels`, and cuts the next `cuts` short."""
    state = SimpleNamespace(server=None, cancels=0, cuts=0)

    def forwarding(path):
        def forward(requests, context):
            if state.cancels:
                state.cancels -= 1
                context.abort(grpc.StatusCode.CANCELLED, "")
            with grpc.insecure_channel(state.server.address) as channel:
                try:
                    for message in channel.stream_stream(path)(iter(list(requests))):
                        yield message
                        if state.cuts:
                            state.cuts -= 1
                            context.abort(grpc.StatusCode.UNAVAILABLE, "gone")
                except grpc.RpcError as error:
                    context.set_trailing_metadata(error.trailing_metadata())
                    context.abort(error.code(), error.details())

        return grpc.stream_stream_rpc_method_handler(forward)

    with ThreadPoolExecutor(4) as pool:
        server = grpc.server(pool)
        methods = {each.name: forwarding(f"/{SERVICE.full_name}/{each.name}") for each in SERVICE.methods}
        server.add_registered_method_handlers(SERVICE.full_name, methods)
        state.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        yield state
        server.stop(0).wait()


@pytest.mark.parametrize(
    "count_rows",
    [
        lambda model: model.info().rows,
        lambda model: len(model.get().ids),
        lambda model: model.pairwise([[0]]).size,
    ],
    ids=["unary", "stream", "table"],
)
def test_a_version_from_an_earlier_store_is_forgotten(relay, count_rows):
    with Client(relay.address) as client:
        with embedded() as relay.server:
            model = client.fit("m", [[0.0]])
            model.upsert([[1.0]])
        with embedded() as relay.server:
            relay.server.fit("m", [[0.0], [1.0], [2.0]])
            assert count_rows(model) == 3


def test_a_call_that_the_server_cancels_is_made_again(relay, shared_client):
    relay.server = shared_client
    with Client(relay.address, retry_seconds=60) as client:
        for call in (client.info, lambda: client.pairwise([[0.0]])):
            relay.cancels = 2
            call()
            assert relay.cancels == 0


def test_a_reply_that_is_cut_short_is_asked_for_again(relay, shared_client):
    relay.server, rows = shared_client, np.arange(6.0).reshape(3, 2)
    shared_client.fit("cut", rows)

    async def get():
        async with AsyncClient(relay.address, retry_seconds=60) as client:
            model = await client.model("cut")
            relay.cuts = 2
            return await model.get()

    assert asyncio.run(get()).rows.tolist() == rows.tolist()
    with Client(relay.address, retry_seconds=60) as client, Client(relay.address, retry_seconds=0) as hasty:
        model, hasty_model = client.model("cut"), hasty.model("cut")
        relay.cuts = 3
        with pytest.raises(Unavailable, match="cut short"):
            hasty_model.get()
        assert model.get().rows.tolist() == rows.tolist()
    assert relay.cuts == 0
