"""What a metric makes of a model's rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vicinal.core.machine.threads import spans
from vicinal.core.model import LocalModel
from vicinal.core.modeling import advice
from vicinal.core.modeling.axioms import check_axioms
from vicinal.core.modeling.curves import elbow
from vicinal.core.modeling.samples import MOST_CELLS, Sample, Samples
from vicinal.core.tables import pairwise_table
from vicinal.values.diagnosis import Breach, DiagnoseRequest, Diagnosis
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.requests import PairwiseRequest
from vicinal.values.results import DistanceTable
from vicinal.values.table import Array, Table

_DBSCAN_NEIGHBORS = 4  # With the row itself, DBSCAN's default `min_samples`.
_TABLE_BYTES = 2**23
_SWAYED_BY_UNITS = ("euclidean", "manhattan", "chebyshev", "cosine", "minkowski")


def diagnose(model: LocalModel, request: DiagnoseRequest, job: Job) -> Diagnosis:
    model.require_rows()
    metric, stored = model.measuring(None, request.metric)
    _, asked = model.measuring(request.queries, request.metric)
    if not asked.count:
        raise InvalidInput("there are no queries to diagnose: give at least one, or leave them out")
    samples = Samples.drawn(asked, stored, metric, request.seed)
    exam = _Exam(model, model.segments.positions(), metric, samples, job)
    components = tuple(f"component {place + 1}" for place in range(len(exam.shares)))
    return Diagnosis(
        metric=request.metric.resolve(model.metric).name,
        column_names=components if model.projection else exam.feature_names,
        column_shares=exam.shares,
        contrast=exam.contrast,
        axioms=exam.axioms(),
        radius=exam.radius(),
        warnings=list(exam.warnings()),
        sampled=samples.rows.is_partial or samples.probes.is_partial,
        version=model.version,
    )


@dataclass(frozen=True, eq=False)
class _Exam:
    """Samples number the live rows from 0, and `positions` says where each is in the model."""

    model: LocalModel
    positions: Array
    metric: Metric
    samples: Samples
    job: Job

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return self.model.feature_names or tuple(f"column {place}" for place in range(self.model.columns))

    @cached_property
    def shares(self) -> Array:
        return _column_shares(self.samples.probes.values, self.samples.rows.values)

    @cached_property
    def contrast(self) -> float:
        """A row at distance 0 is a copy, and does not count as the nearest."""
        probes, rows = self.samples.probes, self.samples.rows
        closest = self._spacing if probes.is_stored else self._nearest_few(probes)
        contrasts, start = [], 0
        for block in self._table(probes, rows).blocks(_TABLE_BYTES):
            some = slice(start, start := start + len(block))
            if probes.is_stored:
                block[probes.positions[some, np.newaxis] == rows.positions] = 0
            lows = [each.min(axis=1, where=each > 0, initial=math.inf) for each in (block, closest[some])]
            nearest = np.minimum(*lows)
            with np.errstate(over="ignore"):
                contrasts.append(np.maximum(block.max(axis=1) - nearest, 0) / nearest)
        return float(np.median(np.concatenate(contrasts)))

    def radius(self) -> float:
        """The elbow of the sorted distances at which rows have enough neighbors to be core."""
        reaches = np.sort(self._spacing.max(axis=1, initial=0))[::-1]
        reaches = reaches[np.isfinite(reaches)]
        if len(reaches) and (radius := reaches[elbow(np.arange(len(reaches)), reaches)]) > 0:
            return float(radius)
        # Most rows have that many copies, so any radius that keeps different rows apart will do.
        table = self._table(self.samples.square, self.samples.square).whole()
        return float(table[table > 0].min() / 2) if table.any() else 1.0

    def axioms(self) -> dict[str, Breach | None]:
        square, floor = self.samples.square, 0.0
        if self.metric.name == "cosine":
            square = Sample.at(square.source, np.union1d(square.positions, self._zero_rows[:1]))
            floor = len(self.shares) * 2.0**-52
        table = self._table(square, square).whole()
        ids = self.model.segments.ids_at(self.positions[square.positions])
        return check_axioms(table, square.values, ids, floor, self.job)

    def warnings(self) -> Iterator[str]:
        model = self.model
        if self.metric.name in _SWAYED_BY_UNITS:
            yield from self._swamping()
        if self.metric.name == "hamming":
            yield from advice.of_measured_values(self.samples.square.values, self.feature_names)
        if self.metric.name == "cosine":
            zero_ids = model.segments.ids_at(self.positions[self._zero_rows])
            yield from advice.of_zero_rows(zero_ids, self._zero_queries())
        yield from advice.of_contrast(self.contrast, model.segments.count)
        if model.classes is not None and model.class_sizes is not None:
            yield from advice.of_class_sizes(model.classes, model.class_sizes)

    def _swamping(self) -> Iterator[str]:
        """A first component is meant to be large, so with PCA it is the features that are compared."""
        info, shares = self.model.info(), self.shares
        if info.pca is not None:
            if info.standardize or info.whiten:
                return
            both = (self.samples.probes, self.samples.rows)
            shares = _column_shares(*(each.source.as_sent(each.positions).astype(float) for each in both))
        yield from advice.of_swamping(shares, self.feature_names, info.standardize)

    @cached_property
    def _spacing(self) -> Array:
        return self._nearest_few(self.samples.stored_probes)

    def _nearest_few(self, probes: Sample) -> Array:
        """Distances to the nearest of all the rows, since a sample of them would look sparser."""
        k = min(_DBSCAN_NEIGHBORS + probes.is_stored, self.model.segments.count)
        found = self.model.segments.search(probes.values, self.metric, k, math.inf, self.job)
        others = found.without(self.positions[probes.positions]) if probes.is_stored else found
        return others.trimmed().distances

    @cached_property
    def _zero_rows(self) -> Array:
        origin, sizes = np.zeros((1, len(self.shares))), np.empty((1, self.model.segments.count))
        self.model.segments.fill_table(origin, Metric("chebyshev"), sizes, self.job)
        return np.flatnonzero(sizes == 0)

    def _zero_queries(self) -> Array:
        queries = self.samples.probes.source
        is_zero = np.empty(0 if self.samples.probes.is_stored else queries.count, bool)
        for some in spans(len(is_zero), MOST_CELLS // queries.columns):
            self.job.check()
            is_zero[some] = ~queries.as_measured(some).any(axis=1)
        return np.flatnonzero(is_zero)

    def _table(self, queries: Sample, rows: Sample) -> DistanceTable:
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
