"""Writes and filters on 1M × 128, in `core`."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import vicinal.core as core
from benchmarks import datasets
from benchmarks.checks import Judge
from benchmarks.harness import Case, Figure, Side, Target, alternate, require
from benchmarks.peers import K
from benchmarks.search import EUCLIDEAN
from vicinal.values.model import Model
from vicinal.values.results import Neighbors
from vicinal.values.table import Array

ROWS, COLUMNS, WRITES = 1_000_000, 128, 100_000
WRITE_BUDGET = 0.002
BATCHES = (1, 200)


def one_row_writes() -> Iterator[Figure]:
    """The mean of 1,000 calls, so that it includes the compactions that they set off."""
    data, count = datasets.normal(ROWS, COLUMNS), 1000
    for size in (2 * count, ROWS):
        model = core.fit(data.rows[:size], labels=np.arange(size) % 10, tags={"n": np.arange(size) % 100})
        replaced, deleted = np.random.default_rng(0).choice(size, (2, count), replace=False)
        writes: dict[str, list[Callable[[], object]]] = {
            "upsert": [
                partial(model.upsert, [row], id_) for row, id_ in zip(data.queries, replaced, strict=True)
            ],
            "delete": [partial(model.delete, id_) for id_ in deleted],
        }
        for name, calls in writes.items():
            start = time.perf_counter()
            for call in calls:
                call()
            seconds = (time.perf_counter() - start) / count
            yield Figure(f"{name} among {size:,}", seconds, "the budget", WRITE_BUDGET, Target("within", 1))
        require(model.info().rows == size - count, "a write was lost")
        require(np.array_equal(model.get(replaced).rows, data.queries), "a write was lost")


def after_scattered_writes() -> Iterator[Figure]:
    """Each write replaces a row, which both masks one and adds one. They go 25 to a call."""
    data, random = datasets.normal(ROWS, COLUMNS), np.random.default_rng(1)
    model = core.fit(data.rows)
    for ids in random.choice(ROWS, (WRITES // 25, 25), replace=False):
        model.upsert(random.standard_normal((len(ids), COLUMNS), np.float32), ids)
    stored = model.get()
    fresh = core.fit(stored.rows, ids=stored.ids)
    for count in BATCHES:
        ours, theirs = alternate(
            Side("changed", partial(model.query, data.queries[:count], K)),
            Side("fresh", partial(fresh.query, data.queries[:count], K)),
        )
        require(all(map(np.array_equal, ours.answer, theirs.answer)), "the answer is not a fresh fit's")
        yield Figure(_asking(count), ours.seconds, "a fresh fit", theirs.seconds, Target("within", 1.25))
    yield Figure(
        "memory", model.info().bytes, "a fresh fit", fresh.info().bytes, Target("within", 2), "bytes"
    )


def filters() -> Iterator[Figure]:
    """Nothing is kept between calls: each one tests the tags and gathers its rows afresh."""
    data = datasets.normal(ROWS, COLUMNS)
    shares = np.random.default_rng(1).integers(0, 100, ROWS)
    model = core.fit(data.rows, tags={"percent": shares})
    choices: dict[str, tuple[Any, Array]] = {
        "1%": (7, shares == 7),
        **{f"{edge}%": ({"lt": edge}, shares < edge) for edge in (10, 30, 99)},
        "50%, one of 50 values": (list(range(0, 100, 2)), shares % 2 == 0),
    }
    for count in BATCHES:
        asked = data.asking(count)
        searches = {name: _filtered(model, asked.queries, wanted) for name, (wanted, _) in choices.items()}
        whole, *timings = alternate(
            Side("no filter", partial(model.query, asked.queries, K)), *map(Side, searches, searches.values())
        )
        for timing, (_, kept) in zip(timings, choices.values(), strict=True):
            distances, ids = (each[:2] for each in timing.answer)
            require(kept[timing.answer.ids].all(), "a neighbor does not match the filter")
            judge = Judge(replace(data.asking(len(ids)), rows=data.rows[kept]), EUCLIDEAN)
            judge.nearest(Neighbors(distances, np.searchsorted(np.flatnonzero(kept), ids)), K)
            target = Target("faster", 5) if timing.side.name == "1%" else Target("within", 1.2)
            work = f"{_asking(count)}, keeping {timing.side.name}"
            yield Figure(work, timing.seconds, whole.side.name, whole.seconds, target)


def _filtered(model: Model, queries: Array, wanted: Any) -> Callable[[], Neighbors]:
    return partial(model.query, queries, K, where={"percent": wanted})


def _asking(count: int) -> str:
    return "one query" if count == 1 else f"{count} queries"


CASES = [
    Case("changes/one-row", one_row_writes),
    Case("changes/scattered", after_scattered_writes),
    Case("changes/filters", filters),
]
