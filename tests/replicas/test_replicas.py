"""Three server processes on a real S3 server."""

import asyncio
import itertools
import signal
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import pytest

from tests.docs.reader import follow
from tests.programs import eventually
from tests.replicas.fleet import NAME, STORE, fleet
from tests.replicas.seaweed import BUCKET, ENVIRONMENT
from vicinal import core
from vicinal.client import AlreadyExists, AsyncClient, Client, NotFound, Unavailable
from vicinal.server.store.bucket import Bucket
from vicinal.server.store.objects import StoreFailed

pytestmark = [pytest.mark.needs("weed"), pytest.mark.loopback_only]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with fleet(tmp_path_factory.mktemp("s3")) as running:
        yield running


@pytest.fixture
def direct(running):
    """A client of each replica."""
    with ExitStack() as cleanup:
        yield [cleanup.enter_context(Client(replica.address, timeout=120)) for replica in running.replicas]


@pytest.fixture
def client(running):
    """A client of them all, which has connected to each."""
    with Client(NAME, timeout=120) as client:
        wait_for_calls_from(client, running.listed)
        yield client


@pytest.fixture
def name():
    return uuid.uuid4().hex


def wait_for_calls_from(client, replicas):
    before = {replica: replica.answered("GetServerInfo") for replica in replicas}
    eventually(
        lambda: client.info() and all(each.answered("GetServerInfo") > before[each] for each in replicas),
        seconds=60,
    )


@contextmanager
def repeating(*steps):
    """Each step is called with 1, 2, 3… on a thread of its own. What it raises is raised after the block."""
    stopping = threading.Event()

    def repeat(step):
        for turn in itertools.count(1):
            if stopping.wait(0.002):
                return
            step(turn)

    with ThreadPoolExecutor(len(steps)) as pool:
        threads = [pool.submit(repeat, step) for step in steps]
        try:
            yield lambda: any(thread.done() for thread in threads)
        finally:
            stopping.set()
        for thread in threads:
            thread.result()


def test_the_manual(running, tmp_path):
    follow("replicas.md", tmp_path, **ENVIRONMENT)


def test_the_store_lets_one_of_racing_creators_win(running, monkeypatch):
    for variable, value in ENVIRONMENT.items():
        monkeypatch.setenv(variable, value)
    bucket, together = Bucket(f"s3://{BUCKET}/races", False), threading.Barrier(3)

    def create(key, racer):
        together.wait()
        return bucket.create(key, [bytes([racer]) * 1000])

    with ThreadPoolExecutor(3) as pool:
        for key in ("a/1", "a/2"):
            won = list(pool.map(create, [key] * 3, range(3)))
            assert sum(won) == 1
            assert bucket.read(key) == bytes([won.index(True)]) * 1000
    bucket.delete("a/1")
    assert (bucket.read("a/1"), bucket.names("a"), bucket.names("b")) == (None, ["2"], [])
    with pytest.raises(StoreFailed, match="cannot list s3://misspelled: it answered 404"):
        Bucket("s3://misspelled", False)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(StoreFailed, match="it answered 403"):
        Bucket(STORE, False)


def test_every_replica_gives_the_answers_of_one_machine(direct, name):
    rows = np.random.default_rng(0).normal(size=(40_000, 64))  # More than one segment holds.
    expected = core.fit(rows).query(rows[:5], k=7)
    direct[0].fit(name, rows)
    for each in direct:
        found = each.model(name).query(rows[:5], k=7)
        assert found.ids.tolist() == expected.ids.tolist()
        assert found.distances.tobytes() == expected.distances.tobytes()
    direct[1].drop(name)


def test_a_client_reads_its_own_writes_wherever_its_calls_go(running, client, name):
    model = client.fit(name, [[0.0]], ids=[0])
    for size in range(2, 32):
        model.upsert([[size]], [size])
        read = [
            lambda: model.info().rows,
            lambda: len(model.get().ids),
            lambda: int(model.query([[99]], k=1).ids[0, 0]),
            lambda: model.pairwise([[0]]).shape[1],
            lambda: {info.name: info.rows for info in client.models()}[name],
        ][size % 5]
        assert read() == size
    assert all(replica.answered("Upsert") for replica in running.replicas)

    for value in range(6):
        client.drop(name)
        if value % 2:
            assert name not in [info.name for info in client.models()]
        with pytest.raises(NotFound):
            model.info()
        client.fit(name, [[-1.0]])
        client.fit(name, [[value]], replace=True)
        assert model.get().rows.tolist() == [[value]]


def test_an_async_client_reads_its_own_writes(running, name):
    async def write_and_read():
        async with AsyncClient(NAME) as client:
            model = await client.fit(name, [[0.0]])
            for value in range(1, 20):
                ids = await model.upsert([[value]])
                assert (await model.query([[value]], k=1)).ids.tolist() == [ids.tolist()]

    asyncio.run(write_and_read())


def test_a_replica_follows_the_writes_of_others_unasked(running, direct, name):
    first, _, last = running.replicas

    def has_caught_up():
        return last.metric("vicinal_model_rows") == first.metric("vicinal_model_rows")

    direct[0].models()
    model = direct[0].fit(name, np.zeros((100, 1)))
    eventually(has_caught_up, seconds=60)
    model.upsert([[1.0]])
    eventually(has_caught_up, seconds=60)
    assert direct[2].model(name).info().rows == 101


def test_racing_writers_lose_nothing_and_one_gets_the_name(direct, name):
    def fit(client):
        with suppress(AlreadyExists):
            return client.fit(name, [[-1.0]])

    def write(writer):
        model = direct[writer % 3].model(name)
        return {model.upsert([[value]])[0]: value for value in range(100 * writer, 100 * writer + 15)}

    with ThreadPoolExecutor(6) as pool:
        assert sum(model is not None for model in pool.map(fit, direct)) == 1
        ledger = {0: -1} | {id: value for some in pool.map(write, range(6)) for id, value in some.items()}
    assert len(ledger) == 91
    for each in direct:
        assert {info.name: info.version for info in each.models()}[name] == 91
        stored = each.model(name).get()
        assert dict(zip(stored.ids, stored.rows[:, 0], strict=True)) == ledger


def test_a_client_finds_a_replica_that_joins_its_name(running):
    newcomer = running.listed.pop()
    with Client(NAME) as client:
        wait_for_calls_from(client, running.listed)
        running.listed.append(newcomer)
        wait_for_calls_from(client, [newcomer])


@pytest.mark.parametrize("gently", [False, True], ids=["killed", "stopped"])
def test_no_call_fails_while_each_replica_is_restarted(running, client, direct, name, gently):
    """The rows have automatic ids, so a write that applied twice would show."""
    model, written = client.fit(name, [[0.0]]), [0]

    def write(value):
        model.upsert([[value]])
        written.append(value)

    def query(_turn):
        value = written[-1]
        assert model.query([[value]], k=1).distances.tolist() == [[0]]

    def stream(_turn):
        so_far = written.copy()
        assert model.get().rows[: len(so_far), 0].tolist() == so_far

    with repeating(write, query, query, stream) as has_failed:
        for replica in running.replicas:
            replica.stop(gently=gently)
            replica.start()
            eventually(lambda replica=replica: has_failed() or replica.answered("Upsert") >= 5, seconds=120)
    for each in direct:
        each.models()
        assert each.model(name).get().rows[:, 0].tolist() == written


def test_reads_go_on_and_writes_fail_clearly_while_the_store_hangs(running, client, name):
    model = client.fit(name, [[0.0], [5.0]])
    held = [Client(each.address, retry_seconds=0).model(name) for each in running.replicas]

    def lags():
        return [replica.metric("vicinal_replica_lag_seconds") for replica in running.replicas]

    running.s3.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(Unavailable, match=f"the store cannot .* {STORE}/.*: it did not answer in time"):
            held[0].upsert([[4.0]])
        for each in (model, *held):
            assert each.query([[4.0]], k=1).ids.tolist() == [[1]]
        assert min(lags()) > 5
    finally:
        running.s3.send_signal(signal.SIGCONT)
    eventually(lambda: max(lags()) < 5, seconds=60)
    assert model.delete([1]) == 1
    assert model.get().ids.tolist() == [0]


def test_reads_go_on_and_writes_fail_clearly_once_the_store_is_gone(running, client, direct, name):
    """The last test, since the store stays down."""
    model = client.fit(name, [[0.0], [5.0]])
    for each in direct:
        each.model(name)
    running.s3.kill()
    running.s3.wait()
    with pytest.raises(Unavailable, match=f"the store cannot .* {STORE}/.*: it cannot be reached"):
        model.upsert([[4.0]])
    for _ in range(6):
        assert model.query([[4.0]], k=1).ids.tolist() == [[1]]
    assert name in [info.name for info in client.models()]
    with pytest.raises(Unavailable, match="the store cannot list"):  # It may exist, for all they know.
        client.model("unheard-of")
