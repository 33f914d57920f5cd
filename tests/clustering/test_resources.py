"""Memory, threads, progress and refusals, for the methods that hold centers or a table."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests import oracle
from tests.clustering.shapes import clumps, normal
from vicinal import core
from vicinal.client import InvalidInput, LimitExceeded
from vicinal.core.clustering import kmedoids
from vicinal.core.machine import room
from vicinal.server import embedded
from vicinal.values.memory import UNLIMITED

OPTIONS = {
    "complete": {"n_clusters": 7},
    "average": {"n_clusters": 7},
    "ward": {"n_clusters": 7},
    "kmedoids": {"n_clusters": 7},
    "kmeans": {"n_clusters": 7, "max_iterations": 10},
    "som": {"grid": (4, 5)},
}
every_method = pytest.mark.parametrize("method", OPTIONS)


@pytest.fixture
def leave_free(monkeypatch):
    return lambda size: monkeypatch.setattr(room, "free_bytes", lambda: size)


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@every_method
def test_threads_change_nothing(method):
    rows, results = normal(60_000 if method in ("kmeans", "som") else 1300, 40), []
    try:
        for threads in (1, 5):
            core.set_threads(threads)
            results.append(vars(core.cluster(rows, method, **OPTIONS[method])))
    finally:
        core.set_threads(None)
    for field, value in results[0].items():
        assert_array_equal(results[1][field], value)


@every_method
def test_progress_rises_to_the_end_and_can_stop_the_work(method):
    rows, reports = normal(3000, 8), []
    core.cluster(rows, method, progress=lambda done, total: reports.append(done / total), **OPTIONS[method])
    assert reports == sorted(reports)
    assert len(reports) > 3
    assert reports[-1] == 1
    with pytest.raises(ZeroDivisionError):
        core.cluster(rows, method, progress=lambda done, _: done / 0, **OPTIONS[method])


@pytest.mark.parametrize(
    ("method", "other"), [("ward", "average"), ("kmeans", "kmedoids"), ("som", "kmedoids")]
)
def test_another_metric_is_refused_with_the_method_that_takes_it(api, method, other):
    with pytest.raises(InvalidInput, match=f"squared Euclidean.*use {other}"):
        api.cluster(normal(30, 2), method, metric="manhattan", **OPTIONS[method])


@every_method
def test_a_cell_that_is_not_finite_is_named(api, method):
    rows = normal(30, 2)
    rows[1, 0] = np.nan
    with pytest.raises(InvalidInput, match="row 1, column 0"):
        api.cluster(rows, method, **OPTIONS[method])


@pytest.mark.parametrize("method", ["ward", "kmeans", "som"])
def test_no_table_of_all_pairs_is_held(method):
    rows = normal(10_000, 8)
    core.cluster(rows[:50], method, **OPTIONS[method])
    assert peak_of(lambda: core.cluster(rows, method, **OPTIONS[method])) < 20 * rows.nbytes


@pytest.mark.parametrize("method", ["complete", "average"])
def test_a_table_past_the_machines_memory_is_refused_before_it_is_made(api, method):
    def refused():
        with pytest.raises(LimitExceeded, match=r"2,000,000 rows holds a table of 14\.55 TiB.*single.*ward"):
            api.cluster(np.zeros((2_000_000, 1), np.uint8), method, n_clusters=2)

    assert peak_of(refused) < 100e6


def test_kmedoids_samples_when_its_table_would_not_fit(api, leave_free, monkeypatch):
    rows = clumps(2000, 4, 3)
    whole = api.cluster(rows, "kmedoids", n_clusters=8, metric="manhattan")
    monkeypatch.setattr(kmedoids, "_LEAST_SAMPLE", 600)
    leave_free(10**7)
    found = api.cluster(rows, "kmedoids", n_clusters=8, metric="manhattan")
    assert (whole.sampled, found.sampled) == (False, True)
    table = oracle.distances(rows, rows[found.medoids], "manhattan")
    assert_array_equal(found.labels, table.argmin(axis=1))
    assert_allclose(found.cost, table.min(axis=1).sum(), rtol=1e-12)
    assert found.cost < 1.03 * whole.cost
    with pytest.raises(LimitExceeded, match="sample of 2,000 rows"):
        api.cluster(rows, "kmedoids", n_clusters=500)


def test_a_servers_memory_limit_holds_too():
    rows = normal(6500, 2)
    with embedded(memory_limit="600MiB") as client:
        with pytest.raises(LimitExceeded, match=r"table of 161\.\d+ MiB, and there is memory for 14"):
            client.cluster(rows, "average", n_clusters=2)
        assert client.cluster(rows, "kmedoids", n_clusters=1).sampled
        with pytest.raises(LimitExceeded, match="ward linkage of 1,000,000 × 2 needs"):
            client.cluster(np.zeros((10**6, 2), np.uint8), "ward", n_clusters=2)


def test_a_map_that_would_not_fit_is_refused(leave_free):
    leave_free(10**7)
    with pytest.raises(LimitExceeded, match=r"take 61\.04 MiB in 100 columns, .* memory for 7\.63 MiB"):
        core.cluster(normal(5, 100), "som", grid=(100, 100))


def test_two_calls_cannot_count_on_the_same_memory(leave_free):
    leave_free(1000)
    room_for = partial(room.room_for, what="a table", loan=UNLIMITED)
    with room_for(600) as first, room_for(600) as second, room_for(1) as third:
        assert (first, second, third) == (800, 200, 200)
    with room_for(600) as later:
        assert later == 800


@pytest.mark.parametrize(
    ("cgroup", "files", "free"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/b/memory.current": "5"}, 2048_000),
        (
            "0::/a/b",
            {"a/memory.max": "900", "a/memory.current": "500", "a/memory.stat": "anon 3\ninactive_file 70"},
            470,
        ),
        ("4:memory:/a", {"memory/memory.limit_in_bytes": "900", "memory/memory.usage_in_bytes": "100"}, 800),
    ],
)
def test_free_memory_is_the_tightest_of_the_machine_and_its_cgroups(tmp_path, cgroup, files, free):
    written = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    written |= {"proc/self/cgroup": cgroup, "proc/meminfo": "MemTotal: 9000 kB\nMemAvailable:   2000 kB"}
    for name, text in written.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert room.free_bytes(tmp_path) == free


@pytest.mark.parametrize("name", ["KMeans", "k-means", " K-Means "])
def test_a_methods_name_may_have_any_case_and_a_hyphen(api, name):
    rows = normal(30, 2)
    assert api.cluster(rows, name, n_clusters=3).cost == core.cluster(rows, "kmeans", n_clusters=3).cost
