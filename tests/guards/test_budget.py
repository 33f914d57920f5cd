"""The memory budget's sums, and that the server reserves at least what its work allocates."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from tests.guards.waiting import eventually
from vicinal.client import Client, InvalidInput, LimitExceeded, Overloaded
from vicinal.core.machine.capacity import usable_memory
from vicinal.server import Limits
from vicinal.values.memory import Budget, as_size
from vicinal.wire.rpcs import SERVICE

MIB = 2**20


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


class Owner:
    pass


@pytest.mark.parametrize(
    ("text", "size"),
    [("2GiB", 2**31), ("2Gi", 2**31), ("1.5 gib", 3 * 2**29), ("500MB", 5 * 10**8), ("64", 64), (7, 7)],
)
def test_sizes(text, size):
    assert as_size("size", text) == size


@pytest.mark.parametrize("size", ["", "lots", "-1GiB", "2 GiBs", "2", 0, 1.5, "9" * 19 + "TiB"])
def test_a_bad_memory_limit_is_refused(size):
    with pytest.raises(InvalidInput, match="--memory-limit"):
        Limits(memory_limit=size)


def test_the_default_limit_is_the_tightest_cgroups(tmp_path):
    assert usable_memory(tmp_path) > 2**28
    files = {"proc/self/cgroup": "0::/pod/box", "sys/fs/cgroup/pod/box/memory.max": "max"}
    for name, text in (files | {"sys/fs/cgroup/pod/memory.max": str(2**28)}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_memory(tmp_path) == 2**28


def test_work_in_the_way_is_overload_and_a_model_in_the_way_is_a_limit():
    budget, owner = Budget(2048 * MIB), Owner()
    with budget.loan() as first:
        first.reserve(1000 * MIB, "one")
        with pytest.raises(Overloaded, match="other calls"):
            budget.loan().reserve(1000 * MIB, "two")
        first.hold(owner, 900 * MIB)
        assert (budget.held, budget.lent) == (900 * MIB, 100 * MIB)
    with pytest.raises(LimitExceeded, match=r"two needs 1,000 MiB.*--memory-limit is 2 GiB.*900 MiB"):
        budget.loan().reserve(1000 * MIB, "two")
    del owner
    assert (budget.held, budget.lent) == (0, 0)


def test_small_work_goes_on_when_large_work_has_all_that_it_may():
    budget = Budget(2048 * MIB)
    large = budget.loan()
    large.reserve(large.room(), "large")
    budget.loan().reserve(MIB, "small")
    with pytest.raises(Overloaded):
        budget.loan().reserve(MIB, "a small model", lasting=True)


def test_racing_loans_never_add_up_past_the_limit():
    budget = Budget(2048 * MIB)

    def take(_):
        try:
            budget.loan().reserve(100 * MIB, "work")
        except Overloaded:
            return 0
        return 100 * MIB

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(take, range(64))) == budget.lent == 1500 * MIB


def test_models_hold_memory_until_they_are_dropped_and_more_for_another_metric(limited):
    client, guards = limited()
    model = client.fit("m", rows := normal(20_000, 64))
    eventually(lambda: not guards.budget.lent)
    held, size = guards.budget.held, model.info().bytes
    assert rows.nbytes < size <= held < size + MIB
    model.query(rows[0], metric="manhattan")
    assert guards.budget.held - held == model.info().bytes - size > rows.size
    model.upsert(rows)
    assert guards.budget.held > 2 * size
    client.drop("m")
    eventually(lambda: (guards.budget.held, guards.budget.lent) == (0, 0))


def test_codes_for_another_metric_are_refused_without_room(limited):
    client, guards = limited(memory_limit="2GiB")
    model, others = client.fit("m", rows := normal(20_000, 64)), Owner()
    guards.budget.loan().hold(others, guards.budget.loan().room() - MIB)
    assert model.query(rows[7], 1).ids == 7
    with pytest.raises(LimitExceeded, match="first search under this metric"):
        model.query(rows[7], 1, metric="manhattan")
    del others
    assert model.query(rows[7], 1, metric="manhattan").ids == 7


def test_a_linkage_table_is_held_to_the_limit(limited):
    client, _ = limited(memory_limit="1GiB")
    with pytest.raises(LimitExceeded, match=r"table of 1\.49 GiB.*--memory-limit"):
        client.cluster(normal(20_000, 2), "average", n_clusters=2)


ROWS = normal(30_000, 48)
CLUMPS = np.concatenate([ROWS + 1000 * (np.arange(len(ROWS)) % 4)[:, None].astype("f4"), ROWS[:16] * 0])
TEXTS = [f"row {row}" for row in range(len(ROWS))]
FEW = ROWS[:4000]
WORK = {
    "fit": lambda client, _: client.fit("new", ROWS, standardize=True),
    "fit of clumps and copies": lambda client, _: client.fit("new", CLUMPS),
    "fit of a tree": lambda client, _: client.fit("new", ROWS.reshape(-1, 4)),
    "fit with texts": lambda client, _: client.fit("new", ROWS[:, :1], ids=TEXTS, labels=TEXTS),
    "fit of wide rows": lambda client, _: client.fit("new", ROWS.reshape(20, -1)),
    "fit with pca": lambda client, _: client.fit("new", ROWS.reshape(-1, 720), pca=0.9),
    "upsert": lambda _, model: model.upsert(ROWS, np.arange(len(ROWS))),
    "delete": lambda _, model: model.delete(np.arange(10**6)),
    "get": lambda _, model: model.get(),
    "query": lambda _, model: model.query(FEW, 300, include=["labels", "tags"]),
    "query for all": lambda _, model: model.query(ROWS[0], len(ROWS)),
    "radius": lambda _, model: model.query_radius(ROWS[:150], 100),
    "filter": lambda _, model: model.query(FEW, where={"tenth": 1}),
    "predict": lambda _, model: model.predict(FEW, 200, weights="distance"),
    "pairwise": lambda _, model: model.pairwise(ROWS[:400]),
    "tune": lambda _, model: model.tune(folds=2),
    "diagnose": lambda _, model: model.diagnose(),
    "dbscan": lambda _, model: model.cluster("dbscan", radius=7),
    "hdbscan": lambda client, _: client.cluster(ROWS.reshape(-1, 2)[:50_000], "hdbscan", min_samples=50),
    "average": lambda client, _: client.cluster(FEW, "average", n_clusters=3),
    "ward": lambda client, _: client.cluster(FEW, "ward", n_clusters=3),
    "kmeans": lambda _, model: model.cluster("kmeans", n_clusters=50, restarts=1, max_iterations=3),
    "kmedoids": lambda client, _: client.cluster(FEW, "kmedoids", n_clusters=3),
    "som": lambda _, model: model.cluster("som", grid=(20, 20), epochs=2),
}


class Recorded(Exception):
    """Carries a call's method and messages."""


@pytest.mark.parametrize("kind", WORK)
def test_work_allocates_no_more_than_it_reserves(limited, monkeypatch, kind):
    """The request is recorded and replayed, so that the client's own arrays are not measured."""
    client, guards = limited()
    tenths = np.arange(len(ROWS)) % 10
    client.fit("m", ROWS, labels=tenths, tags={"tenth": tenths})

    def record(name, request, _retries=None):
        raise Recorded(name, [request] if isinstance(request, bytes) else list(request))

    with Client(client.address) as recorder:
        model = recorder.model("m")
        for way in ("unary", "stream"):
            monkeypatch.setattr(recorder._connection.channel, way, record)
        with pytest.raises(Recorded) as recorded:
            WORK[kind](recorder, model)
    name, messages = recorded.value.args

    budget, lend, most = guards.budget, guards.budget._lend, [0]
    eventually(lambda: not budget.lent)
    before = budget.held

    def noting(*asked):
        lend(*asked)
        most.append(budget.held + budget.lent - before)

    monkeypatch.setattr(budget, "_lend", noting)
    with grpc.insecure_channel(client.address) as channel:
        tracemalloc.start()
        try:
            for _ in channel.stream_stream(f"/{SERVICE.full_name}/{name}")(iter(messages)):
                pass
            allocated = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert MIB < allocated < max(most) + 8 * MIB  # Messages on their way are in the process's own share.


@pytest.mark.parametrize(
    ("method", "options"),
    [("kmeans", {"n_clusters": 3, "max_iterations": 1}), ("som", {"grid": (2, 2), "epochs": 1})],
)
def test_a_method_that_builds_no_index_needs_no_room_for_one(limited, method, options):
    client, guards = limited(memory_limit="1GiB")
    model, others = client.fit("m", ROWS), Owner()
    guards.budget.loan().hold(others, guards.budget.loan().room() - 96 * MIB)
    assert len(model.cluster(method, **options).labels) == len(ROWS)
