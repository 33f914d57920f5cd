"""Seeded samples of rows and queries, sized so that measuring them takes bounded time and memory."""

import math
from dataclasses import dataclass

import numpy as np

from vicinal.core.queries import Queries
from vicinal.values.metric import Metric
from vicinal.values.table import Array

MOST_CELLS = 2**22

_MOST_PAIRS, _FEWEST_ROWS, _SQUARE_ROWS = 2**24, 64, 1024
_BUDGET, _SLOW_BUDGET = (2**29, 256), (2**25, 48)  # The most gaps to measure, and the fewest probes.


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows or queries, by position and as measured."""

    source: Queries
    positions: Array
    values: Array

    @classmethod
    def at(cls, source: Queries, positions: Array) -> "Sample":
        return cls(source, positions, source.as_measured(positions))

    @property
    def is_stored(self) -> bool:
        return self.source.own is not None

    @property
    def is_partial(self) -> bool:
        return len(self.positions) < self.source.count


@dataclass(frozen=True, eq=False)
class Samples:
    """The `probes` are measured against the `rows`, and the `square` against itself.

    `stored_probes` are the probes themselves, unless those are queries.
    """

    probes: Sample
    rows: Sample
    square: Sample
    stored_probes: Sample

    @classmethod
    def drawn(cls, asked: Queries, stored: Queries, metric: Metric, seed: int) -> "Samples":
        random = np.random.default_rng(seed)

        def draw(source: Queries, size: int) -> Sample:
            size = min(size, max(MOST_CELLS // source.columns, _FEWEST_ROWS))
            if size >= source.count:
                return Sample.at(source, np.arange(source.count))
            return Sample.at(source, random.choice(source.count, size, replace=False))

        most_gaps, fewest_probes = _BUDGET if metric.p is None and metric.function is None else _SLOW_BUDGET
        pairs = max(min(_MOST_PAIRS, most_gaps // stored.columns), _FEWEST_ROWS**2)
        rows = draw(stored, max(pairs // min(asked.count, fewest_probes), _FEWEST_ROWS))
        probes = draw(asked, pairs // len(rows.positions))
        square = draw(stored, min(_SQUARE_ROWS, math.isqrt(pairs)))
        return cls(probes, rows, square, probes if probes.is_stored else draw(stored, fewest_probes))
