"""Sharded models on a real Ray cluster, each compared bit for bit with the same model in this process."""

import dataclasses
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import DBSCAN

from tests.programs import eventually
from vicinal import core
from vicinal.client import Client
from vicinal.server import embedded
from vicinal.values.errors import InvalidInput, LimitExceeded, NotFound, Overloaded, VicinalError
from vicinal.values.metric import METRIC_NAMES

pytestmark = [pytest.mark.needs(modules=["ray"]), pytest.mark.loopback_only]

ROWS = 1500


def plain(value):
    """An answer as nested lists of types and bytes, without the version, which is the server's own."""
    if dataclasses.is_dataclass(value):
        value = {name: each for name, each in vars(value).items() if name != "version"}
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [plain(each) for each in value]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist() if value.dtype == object else value.tobytes()
    return value


class Twins:
    """Makes each call on a sharded model and a local one, and requires the same answer or the same error."""

    def __init__(self, client, name, rows, shards, **options):
        self.sharded = client.fit(name, rows, shards=shards, **options)
        self.local = core.fit(rows, **options)

    def __getattr__(self, method):
        def call(*arguments, **options):
            answer = getattr(self.sharded, method)(*arguments, **options)
            assert plain(answer) == plain(getattr(self.local, method)(*arguments, **options))
            return answer

        return call

    def refuse(self, kind, method, *arguments, **options):
        with pytest.raises(kind) as local:
            getattr(self.local, method)(*arguments, **options)
        with pytest.raises(kind, match=re.escape(str(local.value))):
            getattr(self.sharded, method)(*arguments, **options)


def tied(count, seed):
    """Few distinct values, so that most neighbors tie with rows in other shards."""
    return np.random.default_rng(seed).integers(-2, 3, (count, 5)).astype(np.float32)


@pytest.fixture(scope="module")
def client(ray, tmp_path_factory):
    with ray.server(
        tmp_path_factory.mktemp("store"), "--metric-plugin=globe=vicinal.core:haversine"
    ) as client:
        yield client


@pytest.fixture(scope="class")
def emptied(client, ray):
    """Dropping a model ends its actors."""
    yield client
    for model in client.models():
        client.drop(model.name)
    eventually(lambda: not ray.shards(), seconds=60)


class TestReads:
    QUERIES = tied(40, 1)

    @pytest.fixture(scope="class")
    def twins(self, emptied):
        numbers = np.arange(ROWS)
        return Twins(
            emptied,
            "tied",
            tied(ROWS, 0),
            3,
            ids=[f"row {number * 7 % ROWS}" for number in numbers],
            labels=[f"class {int(number**0.3)}" for number in numbers],
            tags={"shard": numbers % 3, "year": numbers % 50},
            standardize=True,
        )

    def test_each_shard_is_an_actor(self, twins, ray):
        info = twins.sharded.info()
        assert (info.shards, info.rows, len(ray.shards())) == (3, ROWS, 3)

    @pytest.mark.parametrize("metric", METRIC_NAMES)
    def test_searches(self, twins, metric):
        options = {"metric": metric, "p": 3 if metric == "minkowski" else None}
        nearest = twins.query(self.QUERIES, 30, include=["labels", "tags"], **options)
        radius = float(np.median(nearest.distances))
        twins.query_radius(self.QUERIES, radius, **options)
        twins.query_radius(self.QUERIES, radius, limit=4, **options)
        twins.query_stored(["row 3", "row 0"], 9, **options)
        twins.pairwise(self.QUERIES, **options)

    def test_the_ends_of_the_range(self, twins):
        twins.query(self.QUERIES, ROWS)
        twins.query(self.QUERIES[:0], 3)
        twins.query_radius(self.QUERIES + 100, 0.5, include=["labels"])
        twins.query_stored(k=2)
        twins.query_stored(radius=0)
        twins.pairwise()

    @pytest.mark.parametrize(
        "where", [{"shard": 1}, {"year": {"gte": 47}}, {"id": ["row 8", "row 9"]}, {"year": 99}], ids=str
    )
    def test_filters(self, twins, where):
        twins.query(self.QUERIES, 10, where=where)
        twins.query_radius(self.QUERIES, 2, where=where)
        twins.query_stored(["row 8"], 3, where=where)
        twins.get(where=where)

    @pytest.mark.parametrize("ties", ["reduce", "weighted", "random"])
    def test_votes(self, twins, ties):
        twins.predict(self.QUERIES, 6, ties=ties, balanced=True)
        twins.predict(self.QUERIES, 4, ties=ties, weights="distance", where={"shard": [0, 2]})

    def test_clustering(self, twins):
        twins.cluster("kmeans", n_clusters=7, restarts=2, max_iterations=8, seed=3)
        twins.cluster("kmeans", n_clusters=3, init=np.arange(15).reshape(3, 5) * 40, max_iterations=8)
        twins.cluster("dbscan", radius=0.01, min_samples=2, metric="cosine")
        twins.cluster("dbscan", radius=0.1, min_samples=ROWS + 5)
        found = twins.cluster("dbscan", radius=1 / 5, min_samples=14, metric="hamming")
        assert 0 < found.core.sum() < (found.labels >= 0).sum() < ROWS
        peer = DBSCAN(1 / 5, min_samples=14, metric="precomputed").fit(twins.pairwise(metric="hamming"))
        assert np.array_equal(found.labels, peer.labels_)

    def test_mistakes_read_as_on_one_machine(self, twins):
        twins.refuse(InvalidInput, "query", self.QUERIES, ROWS + 1)
        twins.refuse(InvalidInput, "query", self.QUERIES, where={"color": 1})
        twins.refuse(InvalidInput, "predict", self.QUERIES, where={"year": 99})
        twins.refuse(InvalidInput, "get", [4])
        twins.refuse(NotFound, "query_stored", ["row 1", "nobody"])

    def test_the_rest_is_refused_by_name(self, twins, client):
        model = twins.sharded
        refused = {
            "tune": model.tune,
            "diagnose": model.diagnose,
            "hdbscan": lambda: model.cluster("hdbscan"),
            "ward": lambda: model.cluster("ward", n_clusters=2),
            "'globe'": lambda: model.query(self.QUERIES, metric="globe"),
            "metric 'globe'": lambda: client.fit("globe", [[0, 0]], metric="globe", shards=2),
        }
        for name, call in refused.items():
            with pytest.raises(InvalidInput, match=f"{name} does not work on a sharded model"):
                call()
        with pytest.raises(LimitExceeded, match="but the Ray cluster has"):
            client.fit("many", [[0, 0]], shards=10**9)


class TestWrites:
    def test_a_history_of_writes(self, emptied):
        """It starts with an empty shard, widens its types, compacts, and is emptied and filled again."""
        random, queries = np.random.default_rng(2), tied(10, 3)
        twins = Twins(emptied, "written", tied(1, 0), 2, labels=[0], tags={"size": np.array([1], np.int8)})
        twins.query(queries, 1)
        twins.upsert(tied(1, 4) + np.float64(0.1), labels=[2**40], tags={"size": [0.5]})
        for step in range(12):
            ids = random.choice(4000, random.choice([3, 1200]), replace=False) + 2
            twins.upsert(tied(len(ids), step), ids, labels=ids % 4, tags={"size": ids % 9})
            twins.upsert(tied(2, step), ids[:2])
            twins.delete(random.choice(4000, 500) + 2)
            twins.query(queries, 3, include=["labels", "tags"], where={"size": {"lt": 6.5}})
            twins.predict(queries, 3, balanced=True)
        twins.refuse(InvalidInput, "upsert", tied(1, 0), [10**6])
        before = twins.sharded.info().bytes
        twins.delete(np.arange(1000, 4002))
        eventually(lambda: twins.sharded.info().bytes < before / 2, seconds=60)
        twins.pairwise(queries)
        twins.cluster("kmeans", n_clusters=4, max_iterations=3)
        twins.cluster("dbscan", radius=1, min_samples=9)
        twins.delete(twins.get().ids)
        twins.query_radius(queries, 5)
        twins.pairwise(queries)
        twins.upsert(tied(3, 0), labels=[1, 2, 3], tags={"size": [1, 2, 3]})
        twins.predict(queries, 2)

    def test_a_shards_refusal_reaches_the_caller(self, emptied):
        with pytest.raises(InvalidInput, match="too large"):
            emptied.fit("vast", [[1.7e308, 1.7e308], [-1.7e308, -1.7e308]], pca=1, shards=2)
        assert "vast" not in [model.name for model in emptied.models()]

    def test_the_command(self, emptied):
        crowd = Path(__file__).parents[2] / "examples" / "crowd.csv"
        flags = ["--label=group", "--shards=1", f"--server={emptied.address}"]
        subprocess.run([sys.executable, "-m", "vicinal.cli", "fit", "crowd", crowd, *flags], check=True)
        assert emptied.model("crowd").info().shards == 1


def test_restarts_of_a_shard_and_of_the_server(ray, tmp_path):
    random = np.random.default_rng(5)
    rows, targets = random.normal(size=(ROWS, 12)), random.normal(size=(ROWS, 2))
    with ray.server(tmp_path) as client, Client(client.address, retry_seconds=0) as impatient:
        twins = Twins(client, "kept", rows, 2, targets=targets, pca=4, whiten=True)
        twins.upsert(rows[:5] + 1, [0, 1, 2, 5000, 5001], targets=targets[:5])
        twins.delete([7, 8, 9])
        once = impatient.model("kept")

        victim, survivor = ray.shards()
        os.kill(victim, signal.SIGKILL)
        with pytest.raises(Overloaded, match="is being reloaded from the store"):
            once.query(rows[:20], 50)
        with ThreadPoolExecutor() as pool:
            for reading in [pool.submit(twins.query, rows[:20], 50) for _ in range(4)]:
                reading.result()
        assert survivor in ray.shards()

        os.kill(survivor, signal.SIGKILL)
        twins.upsert(rows[:4] - 1, [3, 4, 5, 6])
        twins.predict(rows[:20], 7)
        twins.cluster("kmeans", n_clusters=3, max_iterations=3)
        client.process.terminate()
        assert client.process.wait(60) == 0
    eventually(lambda: not ray.shards(), seconds=60)

    with (
        embedded(store=tmp_path) as rayless,
        pytest.raises(VicinalError, match="start the server with --ray"),
    ):
        rayless.model("kept")
    with ray.server(tmp_path) as client:
        twins.sharded = client.model("kept")
        twins.query(rows[:20], 50, include=["targets"])
        with ray.server(tmp_path) as replica:
            replica.model("kept").delete([10, 11])
        twins.local.delete([10, 11])
        eventually(lambda: twins.sharded.info().rows == twins.local.info().rows, seconds=60)
        twins.get()
        client.drop("kept")


def test_a_model_larger_than_the_servers_memory_limit(ray, tmp_path):
    limit, rows = 2**29, np.random.default_rng(6).random((135_000, 1000), np.float32)
    assert rows.nbytes > limit
    with ray.server(tmp_path, f"--memory-limit={limit}") as client:
        with pytest.raises(LimitExceeded, match="--memory-limit"):
            client.fit("large", rows)
        model = client.fit("large", rows, shards=2)
        distances, ids = model.query(rows[[0, 77_777, -1]], 2)
        assert ids[:, 0].tolist() == [0, 77_777, len(rows) - 1]
        assert np.array_equal(distances[1], core.pairwise(rows[[77_777]], rows[ids[1]])[0])
        status = Path(f"/proc/{client.process.pid}/status").read_text()
        assert 1024 * int(re.search(r"RssAnon:\s+(\d+)", status)[1]) < limit < model.info().bytes
        client.drop("large")
