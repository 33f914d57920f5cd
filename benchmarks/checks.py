"""Our answers against the oracle: SciPy shortlists the rows, and the plain formulas measure them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.datasets import Data
from benchmarks.harness import require
from tests import oracle
from vicinal.values.metric import Metric
from vicinal.values.table import Array

SAMPLE = 8
"""How many queries are answered again from scratch."""
_BLOCK_CELLS = 2**20


def scipy_table(queries: Array, rows: Array, metric: Metric) -> Array:
    order: dict[str, Any] = {} if metric.p is None else {"p": metric.p}
    return np.asarray(cdist(queries, rows, metric.name.replace("manhattan", "cityblock"), **order))


@dataclass(frozen=True)
class Judge:
    """Checks the searches of one data set. With `stored`, query i is row i, which must not find itself."""

    data: Data
    metric: Metric
    stored: bool = False

    def nearest(self, answer: Any, k: int, peer_ids: Array | None = None) -> float:
        """Check a search for `k` neighbors, and return the share of the peer's that are as near.

        Every distance must have the definition's bits, no query may be answered better by the peer, and
        a sample of the queries must have exactly the oracle's neighbors.
        """
        distances, ids = answer
        require(ids.shape == (len(self.data.queries), k), f"the answer has the shape {ids.shape}")
        require(np.array_equal(distances, self._measured(ids)), "a distance is not the definition's")
        for query, rough in self._sample():
            best = self._within(query, rough, np.partition(rough, k - 1)[k - 1])[1][:k]
            require(np.array_equal(ids[query], best), f"query {query} has the wrong neighbors")
        if peer_ids is None:
            return 1.0
        theirs = np.sort(np.where(peer_ids < 0, np.inf, self._measured(peer_ids)))
        require((distances <= theirs).all(), "the peer found a nearer row")
        return float((theirs <= distances[:, -1:]).mean())

    def radius(self, answer: Any, radius: float) -> None:
        distances, ids = answer
        require(len(ids) == len(self.data.queries), f"there are {len(ids)} answers")
        for query, rough in self._sample():
            near, near_ids = self._within(query, rough, radius)
            require(np.array_equal(ids[query], near_ids[near <= radius]), f"query {query} has wrong rows")
            require(np.array_equal(distances[query], near[near <= radius]), "a distance is wrong")

    def table(self, table: Array) -> None:
        """Check 100 seeded cells in each row of a pairwise table."""
        require(table.shape == (len(self.data.queries), len(self.data.rows)), f"the shape is {table.shape}")
        ids = np.random.default_rng(0).integers(table.shape[1], size=(len(table), 100))
        same = np.array_equal(np.take_along_axis(table, ids, axis=1), self._measured(ids))
        require(same, "a distance is not the definition's")

    def _measured(self, ids: Array) -> Array:
        """The definition's distance from each query to the rows that `ids` lists for it."""
        rows, queries, metric = self.data.rows, self.data.queries[:, np.newaxis], self.metric
        blocks = _slices(len(ids), ids.shape[1] * rows.shape[1])
        return np.concatenate(
            [oracle.paired(queries[at], rows[ids[at]], metric.name, metric.p) for at in blocks]
        )

    def _sample(self) -> Iterator[tuple[int, Array]]:
        """Evenly spread queries, each with SciPy's distances to every row."""
        rows, chosen = self.data.rows, np.linspace(0, len(self.data.queries) - 1, SAMPLE, dtype=int)
        blocks = _slices(len(rows), rows.shape[1])
        table = np.hstack([scipy_table(self.data.queries[chosen], rows[at], self.metric) for at in blocks])
        if self.stored:
            table[range(SAMPLE), chosen] = np.inf
        return zip(chosen.tolist(), table, strict=True)

    def _within(self, query: int, rough: Array, reach: float) -> tuple[Array, Array]:
        """The definition's order of the rows in `reach`, with room for SciPy's other rounding."""
        ids = np.flatnonzero(rough <= reach * (1 + 1e-9) + 1e-12)
        near = oracle.paired(self.data.queries[query], self.data.rows[ids], self.metric.name, self.metric.p)
        order = np.argsort(near, kind="stable")
        return near[order], ids[order]


def _slices(count: int, cells_each: int) -> Sequence[slice]:
    step = max(1, _BLOCK_CELLS // cells_each)
    return [slice(start, start + step) for start in range(0, count, step)]
