"""What the store costs: one write, many writers at once, the disk after many writes, and a restart."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import datasets, servers
from benchmarks.checks import Judge
from benchmarks.harness import ROUNDS, Case, Figure, Target, require
from benchmarks.machine import THREADS
from benchmarks.peers import K
from benchmarks.search import EUCLIDEAN
from vicinal.server.store.tidying import GRACE_SECONDS
from vicinal.values.model import Model
from vicinal.values.table import Array

WRITERS = 32
SCATTERED_WRITES = 100_000

_READ_AND_FIT = f"""
import sys, numpy, vicinal.core as core
core.set_threads({THREADS})
core.warm_up()
model = core.fit(numpy.load(sys.argv[1]))
print("ready", flush=True)
"""


@contextmanager
def on_disk() -> Iterator[Path]:
    """Beside the cached data, since the usual temporary directory may be memory."""
    datasets.CACHE.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=datasets.CACHE) as directory:
        yield Path(directory)


def durable_commit(directory: Path, name: int) -> None:
    """The least that creates a file atomically and durably: write, sync, link, sync the directory."""
    file = os.open(temporary := f"{directory}/{name}.partial", os.O_WRONLY | os.O_CREAT)
    os.write(file, bytes(1024))
    os.fsync(file)
    os.close(file)
    os.link(temporary, f"{directory}/{name}")
    os.fsync(folder := os.open(directory, os.O_RDONLY))
    os.close(folder)


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def one_write(rows: int) -> Iterator[Figure]:
    """Medians, so that the figure includes the server's background work. The calls alternate one by one."""
    data, names = datasets.normal(rows, 128), count()
    ids = np.random.default_rng(0).permutation(rows)[: 2 * len(data.queries)].reshape(2, -1)
    with on_disk() as directory, servers.vicinal(directory / "store") as client:
        model = client.fit("m", data.rows)
        timings = [
            (
                seconds_of(lambda: model.upsert(row[np.newaxis], [replaced])),  # noqa: B023
                seconds_of(lambda: model.delete([deleted])),  # noqa: B023
                seconds_of(lambda: durable_commit(directory, next(names))),
            )
            for row, replaced, deleted in zip(data.queries, *ids, strict=True)
        ]
        require(np.array_equal(model.get(ids[0]).rows, data.queries), "an upsert was lost")
        require(model.info().rows == rows - len(ids[1]), "a delete was lost")
    upsert, delete, commit = map(median, zip(*timings, strict=True))
    for verb, seconds in (("upsert", upsert), ("delete", delete)):
        work = f"one-row {verb} in {rows:,} × 128"
        yield Figure(work, seconds, "one durable commit", commit, Target("extra", 0.002))


def write_scattered(model: Model, ids: Array, rows: Array, writers: int) -> None:
    """One call a row."""

    def write(places: Array) -> None:
        for place in places:
            model.upsert(rows[place : place + 1], ids[place : place + 1])

    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(write, np.array_split(np.arange(len(ids)), writers)))


def shared_commits() -> Iterator[Figure]:
    data = datasets.normal(1_000_000, 128)
    rows, ids = data.rows[:3200], np.random.default_rng(0).permutation(len(data.rows))[:3200]
    with on_disk() as directory, servers.vicinal(directory) as client:
        model = client.fit("m", data.rows)
        together = seconds_of(lambda: write_scattered(model, ids, rows, WRITERS)) / len(ids)
        commits = max(int(entry.name) for entry in directory.glob("models/*/log/*")) - 1
        require(np.array_equal(model.get(ids).rows, rows), "an upsert was lost")
        alone = seconds_of(lambda: write_scattered(model, ids[:1000], rows, 1)) / 1000
    work = f"{WRITERS} writers, {len(ids) / commits:.1f} upserts a commit, each"
    yield Figure(work, together, "one writer", alone, Target("faster", 1))


def disk_bytes(directory: Path) -> int:
    """Blocks, not lengths, since a small file takes a whole block."""
    return 1024 * int(subprocess.run(["du", "-sk", directory], capture_output=True).stdout.split()[0])


def disk_after_writes() -> Iterator[Figure]:
    data = datasets.normal(1_000_000, 128)
    ids = np.random.default_rng(0).permutation(len(data.rows))[:SCATTERED_WRITES]
    with on_disk() as directory:
        with servers.vicinal(directory) as client:
            model = client.fit("m", data.rows)
            fresh = disk_bytes(directory)
            write_scattered(model, ids, data.rows, WRITERS)
            at_once = disk_bytes(directory)
            time.sleep(3 * GRACE_SECONDS)
            settled = disk_bytes(directory)
        with servers.vicinal(directory) as client:
            require(
                np.array_equal(client.model("m").get(ids).rows, data.rows[: len(ids)]), "an upsert was lost"
            )
    for when, size in (("just after", at_once), ("at rest after", settled)):
        work = f"disk {when} {len(ids):,} one-row upserts"
        yield Figure(work, size, "the fresh fit of 1,000,000 × 128", fresh, Target("within", 2), "bytes")


def restart() -> Iterator[Figure]:
    """Both sides are new processes, timed until they say that they are ready, with their files cached."""
    data = datasets.normal(1_000_000, 128).asking(20)
    ours, baseline = [], []
    with on_disk() as directory:
        np.save(directory / "rows.npy", data.rows)
        with servers.vicinal(directory / "store") as client:
            client.fit("m", data.rows)
        for _ in range(ROUNDS):
            start = time.perf_counter()
            with servers.vicinal(directory / "store") as client:
                ours.append(time.perf_counter() - start)
                answer = client.model("m").query(data.queries, K)
            start = time.perf_counter()
            with servers.serving([sys.executable, "-c", _READ_AND_FIT, directory / "rows.npy"]):
                baseline.append(time.perf_counter() - start)
    Judge(data, EUCLIDEAN).nearest(answer, K)
    against = "starting, reading the rows and fitting them in core"
    yield Figure("restart with 1,000,000 × 128", min(ours), against, min(baseline), Target("within", 1.5))


CASES = [
    Case("store/one-write/small", lambda: one_write(10_000)),
    Case("store/one-write/large", lambda: one_write(1_000_000)),
    Case("store/shared-commits", shared_commits),
    Case("store/disk", disk_after_writes),
    Case("store/restart", restart),
]
