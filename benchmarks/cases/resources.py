"""The time that a fit takes, the memory that fits and searches take, and how they grow."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import vicinal.core as core
from benchmarks import datasets, peers
from benchmarks.checks import Judge
from benchmarks.harness import Case, Figure, Side, Target, alternate, traced
from benchmarks.peers import K
from benchmarks.search import EUCLIDEAN, fit


def fit_time() -> Iterator[Figure]:
    data = datasets.normal(1_000_000, 128).asking(20)
    ours, peer = alternate(
        Side("Vicinal", lambda: fit(data, EUCLIDEAN)),
        Side("FAISS flat's add", lambda: peers.flat_index(data.rows, EUCLIDEAN)),
    )
    Judge(data, EUCLIDEAN).nearest(ours.answer.query(data.queries, K), K)
    yield Figure("fit of 1,000,000 × 128", ours.seconds, peer.side.name, peer.seconds, Target("within", 12))


def growth() -> Iterator[Figure]:
    large = datasets.normal(1_000_000, 128)
    small = replace(large, rows=large.rows[:100_000])
    fits = alternate(*(Side("fit", partial(fit, data, EUCLIDEAN)) for data in (large, small)))
    searches = alternate(*(Side("search", partial(each.answer.query, large.queries, K)) for each in fits))
    for data, search in zip((large, small), searches, strict=True):
        Judge(data, EUCLIDEAN).nearest(search.answer, K)
    for many, few in (fits, searches):
        work = f"{many.side.name} of 1,000,000 × 128"
        yield Figure(work, many.seconds, "the same of 100,000 rows", few.seconds, Target("within", 10))


def model_memory(columns: int, dtype: str, standardize: bool) -> Iterator[Figure]:
    data = datasets.normal(1_000_000, columns).asking(20)
    rows = (20 * data.rows + 128).astype(dtype)

    def fit_and_search() -> Any:
        """The search is there to count whatever a model builds when first asked."""
        model = core.fit(rows, standardize=standardize)
        model.query(rows[:20], K)
        return model

    model, held, peak = traced(fit_and_search)
    allowed, against = 1.3 * rows.nbytes + 32 * len(rows), "1.3 × the rows + 32 bytes a row"
    work = f"{len(rows):,} × {columns} {dtype}{' standardized' * standardize}"
    yield Figure(
        f"{work}, held", max(held, model.info().bytes), against, allowed, Target("within", 1), "bytes"
    )
    yield Figure(f"{work}, peak", peak, against, allowed, Target("within", 2), "bytes")


def search_memory() -> Iterator[Figure]:
    """With 4 times the queries and 10 times the rows, their product is 40 times as large."""

    def working_bytes(data: datasets.Data) -> int:
        search = partial(fit(data, EUCLIDEAN).query, data.queries, K)
        search()
        answer, held, peak = traced(search)
        Judge(data, EUCLIDEAN).nearest(answer, K)
        return peak - held

    large = datasets.normal(1_000_000, 64, 4000)
    small = replace(large, rows=large.rows[:100_000]).asking(1000)
    work = f"{large}, working memory"
    yield Figure(work, working_bytes(large), str(small), working_bytes(small), Target("within", 10), "bytes")


CASES = [
    Case("fit", fit_time),
    Case("growth", growth),
    Case("memory/float32", partial(model_memory, 128, "float32", False)),
    Case("memory/standardized", partial(model_memory, 128, "float32", True)),
    Case("memory/uint8", partial(model_memory, 128, "uint8", False)),
    Case("memory/few-columns", partial(model_memory, 3, "float32", False)),
    Case("memory/search", search_memory),
]
