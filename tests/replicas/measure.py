"""Prints the figures of docs/replicas.md: tools/loopback-only python -m tests.replicas.measure"""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.replicas.fleet import HOSTS, NAME, Replica, fleet
from vicinal.client import Client

RANDOM = np.random.default_rng(0)
ROW = RANDOM.normal(size=(1, 128)).astype(np.float32)


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def show(what, times):
    print(f"{what}: median {1e3 * np.median(times):.1f} ms, worst {1e3 * max(times):.0f} ms of {len(times)}")


def time_until_shown(writer, reader):
    time.sleep(RANDOM.uniform(0, 0.1))
    writer.upsert(ROW)
    start, rows = time.perf_counter(), writer.info().rows
    while reader.info().rows < rows:
        time.sleep(0.002)
    return time.perf_counter() - start


def write_for_three_seconds(model):
    end, times = time.perf_counter() + 3, []
    while time.perf_counter() < end:
        times.append(seconds(lambda: model.upsert(ROW)))
    return times


def report():
    balanced = Client(NAME).fit("m", RANDOM.normal(size=(10_000, 128)).astype(np.float32))
    direct = [Client(Replica(host).address).model("m") for host in HOSTS]
    turns = [
        (seconds(lambda: balanced.upsert(ROW)), seconds(lambda: balanced.query(ROW))) for _ in range(100)
    ]
    show("a write", [write for write, _ in turns])
    show("the query after it, on another replica", [query for _, query in turns])
    show("until another client sees a write", [time_until_shown(*direct[:2]) for _ in range(20)])
    for where, models in (("one replica", direct[:1] * 6), ("three replicas", direct * 2)):
        with ThreadPoolExecutor(6) as pool:
            show(f"six writers on {where}", np.concatenate(list(pool.map(write_for_three_seconds, models))))


if __name__ == "__main__":
    with TemporaryDirectory() as folder, fleet(Path(folder)):
        report()
