"""Single queries on the embeddings, from many callers at once or beside a long call."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks import datasets, servers
from benchmarks.checks import Judge
from benchmarks.harness import ROUNDS, Case, Figure, Side, Target, Timing, alternate, require, speedup
from benchmarks.peers import K
from benchmarks.search import COSINE, joined
from vicinal.values.model import Model
from vicinal.values.results import Neighbors
from vicinal.values.table import Array

CALLERS = 32
Ask = Callable[[Array], Any]


def crowd(name: str, callers: Sequence[Ask], queries: Array) -> Side:
    """Each caller is a thread that sends its share of the queries, the next as soon as one is answered."""

    def call() -> list[Any]:
        with ThreadPoolExecutor(len(callers)) as pool:
            shares = pool.map(
                lambda ask, share: list(map(ask, share)), callers, np.split(queries, len(callers))
            )
            return [answer for share in shares for answer in share]

    return Side(name, call)


def throughput(data: datasets.Data, ours: Timing, peer: Timing, times: float) -> Figure:
    found = Judge(data, COSINE).nearest(joined(ours.answer), K, np.array(peer.answer))
    require(found > 0.99, f"the peer found only {found:.1%} of the neighbors, so it did other work")
    return speedup(f"{data}, {CALLERS} callers", ours, peer, times).per_query(len(data.queries))


def against_faiss() -> Iterator[Figure]:
    data = datasets.embeddings().asking(16 * CALLERS)
    with servers.vicinal() as client, servers.bare(with_faiss=True) as bare:
        model = client.fit("embeddings", data.rows, metric="cosine")
        ours, peer, echo = alternate(
            crowd("Vicinal", [partial(model.query, k=K)] * CALLERS, data.queries),
            crowd("FAISS flat behind grpcio", [bare.search] * CALLERS, data.queries),
            crowd("echo", [bare.echo] * CALLERS, data.queries),
        )
    # No server on grpcio can beat its echo, so 60% of the echo's rate caps the target.
    figure = throughput(data, ours, peer, min(8, 0.6 * peer.seconds / echo.seconds))
    yield replace(figure, against=f"{figure.against} (echo: {len(data.queries) / echo.seconds:,.0f} calls/s)")


def against_pgvector() -> Iterator[Figure]:
    data = datasets.embeddings().asking(8 * CALLERS)

    def ask(connection: Any, query: Array) -> list[int]:
        """On unit rows the inner product, pgvector's cheapest operator, gives cosine's order."""
        statement = f"SELECT id FROM items ORDER BY embedding <#> %b LIMIT {K}"
        return [found for (found,) in connection.execute(statement, [query], prepare=True)]

    with servers.postgres(data.rows, CALLERS) as connections, servers.vicinal() as client:
        model = client.fit("embeddings", data.rows, metric="cosine")
        ours, peer = alternate(
            crowd("Vicinal", [partial(model.query, k=K)] * CALLERS, data.queries),
            crowd("pgvector, exact scan", [partial(ask, each) for each in connections], data.queries),
        )
    yield throughput(data, ours, peer, 10)


def latencies(model: Model, queries: Array) -> tuple[list[float], Neighbors]:
    marks, answers = [time.perf_counter()], []
    for query in queries:
        answers.append(model.query(query, K))
        marks.append(time.perf_counter())
    return np.diff(marks).tolist(), joined(answers)


def beside_long_call(kind: str) -> Iterator[Figure]:
    data = datasets.embeddings().asking(200)
    large = datasets.normal(1_000_000, 128).rows
    with servers.vicinal() as client, ThreadPoolExecutor(1) as background:
        model = client.fit("embeddings", data.rows, metric="cosine")
        long_call: Callable[[], object] = {
            "search": lambda: model.query(data.rows[:20_000], K),
            "pairwise": lambda: model.pairwise(data.queries),
            "fit": lambda: client.fit("large", large, replace=True),
        }[kind]

        def keep_busy(stop: threading.Event) -> None:
            while not stop.is_set():
                long_call()

        idle, busy = [], []
        for _ in range(ROUNDS):
            idle += latencies(model, data.queries)[0]
            stop = threading.Event()
            work = background.submit(keep_busy, stop)
            try:
                seconds, answer = latencies(model, data.queries)
            finally:
                stop.set()
            work.result()
            busy += seconds
    Judge(data, COSINE).nearest(answer, K)
    slow, usual = (float(np.percentile(sample, 99)) for sample in (busy, idle))
    yield Figure(
        f"p99 of {len(busy)} queries, during a long {kind}",
        slow,
        "the idle server",
        usual,
        Target("extra", 0.02),
    )


CASES = [
    Case("load/faiss", against_faiss),
    Case("load/pgvector", against_pgvector),
    *(Case(f"load/beside-{kind}", partial(beside_long_call, kind)) for kind in ("search", "pairwise", "fit")),
]
