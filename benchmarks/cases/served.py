"""What the client and the server add to the engine's time, for one caller."""

from collections.abc import Iterator
from functools import partial

import vicinal.core as core
from benchmarks import datasets, peers, servers
from benchmarks.checks import Judge
from benchmarks.harness import Case, Figure, Side, Target, alternate, require
from benchmarks.peers import K
from benchmarks.search import COSINE, EUCLIDEAN, checked_race, fit, one_by_one
from vicinal.values.metric import Metric


def against_faiss(metric: Metric) -> Iterator[Figure]:
    """FAISS runs in this process, and pays for no transport."""
    data = datasets.embeddings()
    with servers.vicinal() as client:
        model = client.fit("embeddings", data.rows, metric=metric.name)
        rivals = peers.faiss_flat(data, metric)
        yield checked_race(Judge(data, metric), lambda: model.query(data.queries, K), rivals, 2)
        size = model.info().bytes
    yield Figure(
        "the model's size", size, "its float32 rows", data.rows.nbytes, Target("within", 1.4), "bytes"
    )


def one_caller() -> Iterator[Figure]:
    data = datasets.embeddings().asking(100)
    local = fit(data, COSINE)
    with servers.vicinal() as client, servers.bare() as bare:
        remote = client.fit("embeddings", data.rows, metric="cosine")
        served, engine, echo = alternate(
            Side("server", lambda: one_by_one(remote, data.queries)),
            Side("core", lambda: one_by_one(local, data.queries)),
            Side("echo", lambda: [bare.echo(query) for query in data.queries]),
        )
    Judge(data, COSINE).nearest(served.answer, K)
    floor = engine.seconds + echo.seconds
    figure = Figure(str(data), served.seconds, "core and a bare echo", floor, Target("extra", 0.0004))
    yield figure.per_query(len(data.queries))


def one_batch() -> Iterator[Figure]:
    data = datasets.embeddings()
    local = fit(data, COSINE)
    with servers.vicinal() as client:
        remote = client.fit("embeddings", data.rows, metric="cosine")
        served, engine = alternate(
            Side("server", lambda: remote.query(data.queries, K)),
            Side("core", lambda: local.query(data.queries, K)),
        )
    Judge(data, COSINE).nearest(served.answer, K)
    yield Figure(str(data), served.seconds, "core", engine.seconds, Target("within", 1.15))


def large_fit() -> Iterator[Figure]:
    data = datasets.normal(1_000_000, 128).asking(20)
    with servers.vicinal() as client, servers.bare() as bare:
        served, engine, stream = alternate(
            Side("server", lambda: client.fit("large", data.rows, replace=True)),
            Side("core", lambda: fit(data, EUCLIDEAN)),
            Side("stream", lambda: bare.upload(data.rows)),
        )
        Judge(data, EUCLIDEAN).nearest(served.answer.query(data.queries, K), K)
    require(stream.answer == data.rows.nbytes, "the bare stream lost bytes")
    floor = engine.seconds + stream.seconds
    yield Figure(
        "fit of 1,000,000 × 128", served.seconds, "core and a bare stream", floor, Target("within", 1.3)
    )


def large_table() -> Iterator[Figure]:
    data = datasets.normal(50_000, 20)
    size = 8 * len(data.queries) * len(data.rows)
    with servers.vicinal() as client, servers.bare() as bare:
        served, engine, stream = alternate(
            Side("server", lambda: client.pairwise(data.queries, data.rows)),
            Side("core", lambda: core.pairwise(data.queries, data.rows)),
            Side("stream", lambda: bare.download(size)),
        )
    Judge(data, EUCLIDEAN).table(served.answer)
    require(stream.answer == size, "the bare stream lost bytes")
    work, floor = f"{data}, {size / 1e6:.0f} MB", engine.seconds + stream.seconds
    yield Figure(work, served.seconds, "core and a bare stream", floor, Target("within", 1.3))


CASES = [
    *(
        Case(f"served/{metric.name}", partial(against_faiss, metric), avx2=True)
        for metric in (EUCLIDEAN, COSINE)
    ),
    Case("served/one-caller", one_caller),
    Case("served/batch", one_batch),
    Case("served/fit", large_fit),
    Case("served/pairwise", large_table),
]
