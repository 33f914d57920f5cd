"""What a metric makes of a model's rows. The work is bounded: past a budget, it looks at seeded samples."""

import math
from dataclasses import dataclass

import numpy as np

from vicinal.core.machine.threads import spans
from vicinal.core.model import LocalModel
from vicinal.core.modeling import advice
from vicinal.core.modeling.axioms import check_axioms
from vicinal.core.modeling.curves import elbow
from vicinal.core.queries import Queries
from vicinal.core.search.found import Found
from vicinal.core.tables import pairwise_table
from vicinal.values.diagnosis import Breach, DiagnoseRequest, Diagnosis
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.requests import PairwiseRequest
from vicinal.values.results import BLOCK_BYTES, DistanceTable
from vicinal.values.table import Array, Table

_MOST_PAIRS, _MOST_GAPS, _MOST_CELLS = 2**24, 2**29, 2**22
_PROBES = 256  # The rows or queries whose neighbors are looked up among all the rows.
_FEWEST_ROWS = 64
_AXIOM_ROWS = 1024
_DBSCAN_NEIGHBORS = 4  # With the row itself, DBSCAN's default `min_samples`.
_WEIGH_BY_SCALE = ("euclidean", "manhattan", "chebyshev", "cosine", "minkowski")


@dataclass(frozen=True, eq=False)
class _Sample:
    """Some rows or queries, by position and as measured."""

    positions: Array
    values: Array

    @classmethod
    def of(cls, source: Queries, size: int, random: np.random.Generator) -> "_Sample":
        is_whole = size >= source.count
        positions = np.arange(source.count) if is_whole else random.choice(source.count, size, replace=False)
        return cls(positions, source.as_measured(positions))


def diagnose(model: LocalModel, request: DiagnoseRequest, job: Job) -> Diagnosis:
    chosen = request.metric.resolve(model.metric)
    metric, random = model._metric(request.metric), np.random.default_rng(request.seed)
    stored = model._queries(None, None, metric)
    asked = stored if request.queries is None else model._queries(request.queries, None, metric)
    if not asked.count:
        raise InvalidInput("there are no queries to diagnose: give at least one, or leave them out")
    most_rows, most_probes = _sample_sizes(stored.count, asked.count, model.columns)
    rows, probes = _Sample.of(stored, most_rows, random), _Sample.of(asked, most_probes, random)
    few = _Sample.of(stored, min(_AXIOM_ROWS, most_rows, math.isqrt(_most_pairs(model.columns))), random)
    exam = _Exam(model, metric, job)

    found = exam.search(probes, are_stored=asked is stored)
    contrast = exam.contrast(probes, rows, found, are_stored=asked is stored)
    spacing = found if asked is stored else exam.search(_Sample.of(stored, _PROBES, random), are_stored=True)
    shares = _column_shares(probes.values, rows.values)
    names = model.feature_names or tuple(f"column {place}" for place in range(len(shares)))
    if model.projection is not None:
        names = tuple(f"component {place + 1}" for place in range(len(shares)))

    warnings: list[str] = []
    if metric.name in _WEIGH_BY_SCALE and model.projection is None:
        warnings += advice.of_swamping(shares, names, model.info().standardize)
    if metric.name == "hamming":
        warnings += advice.of_measured_values(few.values, names)
    if metric.name == "cosine":
        zeros = exam.zero_rows(len(shares))
        zero_queries = zeros[:0] if asked is stored else _zero_queries(asked, job)
        warnings += advice.of_zero_rows(model.segments.ids_at(zeros), zero_queries)
        positions = np.concatenate([np.setdiff1d(zeros[:1], few.positions), few.positions])
        few = _Sample(positions, stored.as_measured(positions))
    warnings += advice.of_contrast(contrast, stored.count)
    if model.classes is not None and model.class_sizes is not None:
        warnings += advice.of_class_sizes(model.classes, model.class_sizes)
    return Diagnosis(
        metric=chosen.name,
        column_names=names,
        column_shares=shares,
        contrast=contrast,
        axioms=exam.axioms(few),
        radius=exam.radius(spacing, few),
        warnings=warnings,
        sampled=most_rows < stored.count or most_probes < asked.count,
        version=model.version,
    )


def _most_pairs(columns: int) -> int:
    return max(min(_MOST_PAIRS, _MOST_GAPS // columns), _FEWEST_ROWS**2)


def _sample_sizes(rows: int, queries: int, columns: int) -> tuple[int, int]:
    pairs, most = _most_pairs(columns), max(_MOST_CELLS // columns, _FEWEST_ROWS)
    rows = min(rows, most, max(pairs // min(queries, _PROBES), _FEWEST_ROWS))
    return rows, min(queries, most, pairs // rows)


@dataclass(frozen=True, eq=False)
class _Exam:
    model: LocalModel
    metric: Metric
    job: Job

    def search(self, probes: _Sample, are_stored: bool) -> Found:
        """The nearest few of all the rows, so that sampling cannot make the rows look sparser."""
        k = min(_DBSCAN_NEIGHBORS + are_stored, self.model.segments.count)
        found = self.model.segments.search(probes.values, self.metric, k, math.inf, self.job)
        return (found.without(probes.positions) if are_stored else found).trimmed()

    def contrast(self, probes: _Sample, rows: _Sample, found: Found, are_stored: bool) -> float:
        """A row at distance 0 is a copy, and does not count as the nearest."""
        contrasts, start = [], 0
        for block in self._table(probes, rows).blocks(BLOCK_BYTES // 4):
            some = slice(start, start := start + len(block))
            if are_stored:
                block[probes.positions[some, np.newaxis] == rows.positions] = 0
            both = (block, found.distances[some])
            nearest = np.minimum(*(each.min(axis=1, where=each > 0, initial=math.inf) for each in both))
            with np.errstate(over="ignore"):
                contrasts.append(np.maximum(block.max(axis=1) / nearest - 1, 0))
        return float(np.median(np.concatenate(contrasts)))

    def radius(self, found: Found, few: _Sample) -> float:
        """The elbow of the sorted distances at which rows have enough neighbors to be core."""
        reaches = np.sort(found.distances.max(axis=1, initial=0))[::-1]
        reaches = reaches[np.isfinite(reaches)]
        if len(reaches) and (radius := reaches[elbow(np.arange(len(reaches)), reaches)]) > 0:
            return float(radius)
        # Most rows have that many copies, so any radius that keeps different rows apart will do.
        table = self._table(few, few).whole()
        return float(table[table > 0].min() / 2) if table.any() else 1.0

    def axioms(self, few: _Sample) -> dict[str, Breach | None]:
        table, ids = self._table(few, few).whole(), self.model.segments.ids_at(few.positions)
        floor = few.values.shape[1] * 2.0**-52 if self.metric.name == "cosine" else 0.0
        return check_axioms(table, few.values, ids, floor, self.job)

    def zero_rows(self, columns: int) -> Array:
        """The positions of all the rows that lie at the origin."""
        sizes = np.empty((1, self.model.segments.count))
        self.model.segments.fill_table(np.zeros((1, columns)), Metric("chebyshev"), sizes, self.job)
        return np.flatnonzero(sizes == 0)

    def _table(self, queries: _Sample, rows: _Sample) -> DistanceTable:
        request = PairwiseRequest(Table(queries.values), Table(rows.values), self.metric.as_choice())
        return pairwise_table(request, self.job)


def _column_shares(queries: Array, rows: Array) -> Array:
    """Over all pairs, a column's mean squared gap is the two variances plus the squared gap of the means."""
    origin = rows[0] / 2  # Halving first, and scaling after, keeps every step inside float64's range.
    gaps = [values / 2 - origin for values in (queries, rows)]
    if not (largest := max(np.abs(each).max() for each in gaps)):
        return np.zeros(len(origin))
    asked, stored = (each / largest for each in gaps)
    squares = asked.var(axis=0) + stored.var(axis=0) + (asked.mean(axis=0) - stored.mean(axis=0)) ** 2
    return np.asarray(squares / squares.sum())


def _zero_queries(queries: Queries, job: Job) -> Array:
    is_zero = np.empty(queries.count, bool)
    for some in spans(queries.count, _MOST_CELLS // queries.columns):
        job.check()
        is_zero[some] = ~queries.as_measured(some).any(axis=1)
    return np.flatnonzero(is_zero)
