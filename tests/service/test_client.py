import asyncio
import inspect
import pickle
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

import vicinal.client
from vicinal.client import (
    AlreadyExists,
    AsyncClient,
    Client,
    DeadlineExceeded,
    InvalidInput,
    NotFound,
    Unavailable,
    VicinalError,
)
from vicinal.server import embedded
from vicinal.values import errors

ROWS = [[0, 0], [3, 4], [6, 8]]
LARGE = np.zeros((9000, 200))


@pytest.fixture
def silent_address():
    """A loopback port that is ours, and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def run_python(code, *arguments):
    return subprocess.check_output([sys.executable, "-c", code, *arguments], text=True, timeout=120)


def test_the_client_exports_every_error_and_needs_no_engine():
    assert {name for name, _ in inspect.getmembers(errors, inspect.isclass)} <= set(vicinal.client.__all__)
    loaded = run_python("import sys, vicinal.client; print(*sys.modules)").split()
    assert not {"numba", "llvmlite", "vicinal.core"} & set(loaded)


def test_no_server_names_the_address(silent_address):
    with Client(silent_address) as client:
        for call in (client.models, lambda: client.fit("m", LARGE), lambda: client.pairwise(ROWS)):
            with pytest.raises(Unavailable, match=f"no server answers at {silent_address}"):
                call()


@pytest.mark.parametrize("ask", [lambda model: model.query([0, 0]), lambda model: model.query_stored()])
def test_a_timeout_ends_the_call_and_its_work(client, endless_search, ask):
    client.fit("m", ROWS)
    with Client(client.address, timeout=1) as hasty, pytest.raises(DeadlineExceeded, match="timeout of 1 s"):
        ask(hasty.model("m"))
    assert endless_search.stopped.wait(30)


@pytest.mark.parametrize("options", [{"timeout": 0}, {"timeout": "5"}, {"address": 50051}, {"address": ""}])
def test_bad_settings_are_refused(options):
    with pytest.raises(InvalidInput):
        Client(**options)


@pytest.mark.parametrize("name", ["", "x" * 256, "two\nlines", "\ud800", None])
def test_a_name_is_short_printable_text(client, name):
    with pytest.raises(InvalidInput, match="a model's name"):
        client.fit(name, ROWS)


def test_an_option_that_is_not_unicode_is_invalid_input(client):
    with pytest.raises(InvalidInput):
        client.fit("m", ROWS, metric="\ud800")


def test_a_closed_client_says_so(client):
    client.close()
    with pytest.raises(VicinalError, match="is closed"):
        client.models()


def test_progress_rises_to_the_number_of_rows(client):
    reports = []
    client.fit("m", LARGE, progress=lambda done, total: reports.append((done, total)))
    assert reports == sorted(reports)
    assert len(set(reports)) > 5
    assert reports[-1] == (9000, 9000) != reports[-2]


def test_an_error_in_progress_reaches_the_caller_and_leaves_nothing(client):
    def fail_halfway(done, total):
        if done > total / 2:
            raise OSError("the terminal is gone")

    with pytest.raises(OSError, match="terminal"):
        client.fit("m", LARGE, progress=fail_halfway)
    assert client.models() == []


def test_of_racing_fits_one_wins(client):
    def try_to_fit(value):
        try:
            client.fit("m", np.full((20_000, 1), value))
        except AlreadyExists:
            return None
        return value

    with ThreadPoolExecutor(8) as pool:
        [winner] = filter(None, pool.map(try_to_fit, range(1, 9)))
    assert client.model("m").query([0], k=1).distances == winner


def test_an_answer_comes_from_one_version_while_a_model_is_replaced(client):
    model = client.fit("m", [[1]] * 5)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda _: model.query([0]), range(200))
        for version in range(2, 20):
            client.fit("m", [[version]] * 5, replace=True)
        assert all((answer.distances == answer.version).all() for answer in answers)


def test_a_model_can_be_sent_to_another_process(client):
    sent = pickle.dumps(client.fit("m", ROWS)).hex()
    code = "import pickle, sys; print(pickle.loads(bytes.fromhex(sys.argv[1])).query([6, 8], 2).ids)"
    assert run_python(code, sent) == "[[2 1]]\n"


_FORKING = """
import multiprocessing, sys
from vicinal.client import Client, VicinalError

model = Client(sys.argv[1]).model("m")

def count_rows(_):
    try:
        return model.info().rows + len(model.pairwise([0]))
    except VicinalError as error:
        return error

def ask_workers():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(*pool.map(count_rows, range(2), 1), count_rows(None), sep="\\n")

ask_workers()
unfinished_call = model.pairwise_blocks()
ask_workers()
"""


@pytest.mark.parametrize("can_reset", [True, False])
def test_forked_workers_reconnect_if_grpc_can_reset_and_are_told_why_if_not(client, monkeypatch, can_reset):
    monkeypatch.setenv("GRPC_ENABLE_FORK_SUPPORT", str(int(can_reset)))
    client.fit("m", np.zeros((3000, 1)))
    lines = run_python(_FORKING, client.address).splitlines()
    answers = ["refused" if "spawn" in line else line for line in lines]
    between_calls, during_a_call = ["3001" if can_reset else "refused"] * 2, ["refused"] * 2
    assert answers == [*between_calls, "3001", *during_a_call, "3001"]


def test_an_embedded_server_is_private_and_leaves_nothing():
    with embedded() as client:
        directory = Path(unquote(client.address.removeprefix("unix:"))).parent
        assert stat.S_IMODE(directory.stat().st_mode) == 0o700
    assert not directory.exists()


def test_servers_on_this_machine_are_reached_without_the_proxy(start_server, silent_address, monkeypatch):
    address = start_server().address
    for name in ("grpc_proxy", "https_proxy", "http_proxy"):
        monkeypatch.setenv(name, f"http://{silent_address}")
    for name in ("no_grpc_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    with embedded() as inside, Client(address) as outside:
        assert inside.models() == outside.models() == []


def test_the_async_client_gives_the_same_answers(client):
    rows = np.random.default_rng(0).normal(size=(2100, 300))

    async def main():
        async with AsyncClient(client.address) as twin:
            model = await twin.fit("m", rows, labels=np.arange(2100) % 3)
            found = await asyncio.gather(*(model.query(row, 3) for row in rows[:8]))
            blocks = [block async for block in model.pairwise_blocks()]
            return found, blocks, await model.predict(rows), await twin.pairwise(ROWS), await twin.models()

    found, blocks, predicted, table, listed = asyncio.run(main())
    model = client.model("m")
    np.testing.assert_array_equal([one.ids[0] for one in found], model.query(rows[:8], 3).ids)
    np.testing.assert_array_equal(np.concatenate(blocks), model.pairwise())
    np.testing.assert_array_equal(predicted.values, model.predict(rows).values)
    assert table[0].tolist() == [0, 5, 10]
    assert listed == client.models()


def test_the_async_client_raises_the_same_errors_even_in_the_middle_of_an_upload(client, silent_address):
    client.fit("m", ROWS)

    async def main():
        async with AsyncClient(client.address) as twin, AsyncClient(silent_address, retry_seconds=0) as lost:
            with pytest.raises(NotFound):
                await twin.model("other")
            for _ in range(50):
                with pytest.raises(AlreadyExists):
                    await twin.fit("m", LARGE)
                with pytest.raises(Unavailable):
                    await lost.fit("m", LARGE)

    asyncio.run(main())


@pytest.mark.parametrize("ask", [lambda model: model.query([0, 0]), lambda model: model.query_stored()])
def test_cancelling_a_task_stops_its_work(client, endless_search, ask):
    async def main():
        async with AsyncClient(client.address) as twin:
            task = asyncio.create_task(ask(await twin.fit("m", ROWS)))
            assert await asyncio.to_thread(endless_search.started.wait, 30)
            task.cancel()
            assert await asyncio.to_thread(endless_search.stopped.wait, 30)

    asyncio.run(main())


def test_a_url_is_not_taken_for_an_address():
    with pytest.raises(InvalidInput, match="HOST:PORT, not a URL"):
        Client("http://127.0.0.1:1")
