"""A fitted model in this process: an immutable snapshot that answers requests."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vicinal.core.clustering.methods import find_groups
from vicinal.core.clustering.points import Points
from vicinal.core.machine.memory import copied
from vicinal.core.machine.threads import spans
from vicinal.core.metrics.measuring import too_large
from vicinal.core.modeling.votes import classify, regress
from vicinal.core.queries import Queries, given_queries
from vicinal.core.rows.pca import fit_projection
from vicinal.core.rows.projection import Projection
from vicinal.core.rows.scaling import UNSCALED, fit_scaling, scaling_under
from vicinal.core.search.blocks import nearest_blocks, radius_blocks
from vicinal.core.search.found import Found, nothing_found
from vicinal.core.search.index import Index, Paths
from vicinal.core.segments import Segment, Segments
from vicinal.core.tables import distance_table
from vicinal.values.clustering import Clustering, ClusterRequest
from vicinal.values.errors import InvalidInput, NotFound
from vicinal.values.job import Job
from vicinal.values.metric import Metric, MetricChoice
from vicinal.values.requests import FitRequest, PairwiseRequest, PredictRequest, QueryRequest, Vote
from vicinal.values.results import DistanceTable, Hits, ModelInfo, Prediction
from vicinal.values.table import Array, Table


@dataclass(frozen=True, eq=False)
class LocalModel:
    """With labels, `classes` holds them sorted and `class_sizes` counts their rows.

    A row as it was sent goes through `scaling` and then `projection`, and is measured as it comes out.
    """

    name: str
    version: int
    columns: int
    feature_names: tuple[str, ...] | None
    metric: Metric
    scaling: Array
    projection: Projection | None
    classes: Array | None
    class_sizes: Array | None
    target_columns: int
    segments: Segments
    paths: Paths

    @classmethod
    def fit(
        cls,
        request: FitRequest,
        job: Job,
        *,
        name: str = "",
        version: int = 1,
        borrow: bool = False,
        paths: Paths | None = None,
    ) -> "LocalModel":
        """With `borrow`, the model may keep the request's rows without copying them."""
        metric, rows, paths = request.metric.resolve(), request.rows, paths or Paths()
        if request.pca is not None:
            _refuse_hamming(metric)
        rows.require_exact("rows")
        scaling = fit_scaling(rows.values, job) if request.standardize else UNSCALED
        classes, class_sizes, outcomes = None, None, request.targets
        if request.labels is not None:
            classes, outcomes = _number_classes(request.labels)
            class_sizes = np.bincount(outcomes)
        empty = cls(
            name=name,
            version=version,
            columns=rows.columns,
            feature_names=rows.names,
            metric=metric,
            scaling=scaling,
            projection=fit_projection(rows.values, scaling, request.pca, job) if request.pca else None,
            classes=classes,
            class_sizes=class_sizes,
            target_columns=0 if request.targets is None else request.targets[0].size,
            segments=Segments([]),
            paths=paths,
        )
        segments = [
            empty.new_segment(
                rows.values[some],
                np.arange(some.start, some.stop),
                None if outcomes is None else outcomes[some],
                job,
                borrow=borrow,
            )
            for some in spans(len(rows), paths.rows_per_segment)
        ]
        return replace(empty, segments=Segments(segments))

    def new_segment(
        self, values: Array, sequences: Array, outcomes: Array | None, job: Job, *, borrow: bool
    ) -> Segment:
        """Rows as they were sent, made ready for this model to search."""
        metric, paths = self.metric.simplified(), self.paths
        if self.projection is None:
            return Segment(
                Index(values, self.scaling, metric, paths, job, borrow=borrow), sequences, outcomes
            )
        components = self.projection.apply(values, self.scaling, paths.cpu, job)
        index = Index(components, UNSCALED, metric, paths, job, borrow=True)
        return Segment(index, sequences, outcomes, values if borrow else copied(values, None, job))

    def refitted(self, positions: Array, metric: Metric, standardize: bool, job: Job) -> "LocalModel":
        """A fit of some of the rows alone, numbered afresh and without their outcomes."""
        rows = Table(self.segments.values_at(positions))
        pca = self.projection.asked if self.projection else None
        request = FitRequest(rows, metric.as_choice(), standardize=standardize, pca=pca)
        return LocalModel.fit(request, job, borrow=True, paths=self.paths)

    def named(self, name: str, version: int) -> "LocalModel":
        return replace(self, name=name, version=version)

    def info(self) -> ModelInfo:
        return ModelInfo(
            name=self.name,
            rows=self.segments.count,
            columns=self.columns,
            feature_names=self.feature_names,
            metric=self.metric.name,
            p=self.metric.p,
            standardize=len(self.scaling) > 0,
            has_labels=self.classes is not None,
            has_targets=self.target_columns > 0,
            version=self.version,
            bytes=self.segments.bytes,
            pca=self.projection.components if self.projection else None,
            whiten=self.projection is not None and self.projection.asked.whiten,
            variance_share=self.projection.variance_share if self.projection else None,
        )

    def query_blocks(self, request: QueryRequest, job: Job) -> Iterator[Hits]:
        """At least one block, each of whole queries."""
        metric = self._metric(request.metric)
        for kind, is_held in (("labels", self.classes is not None), ("targets", self.target_columns)):
            if kind in request.include and not is_held:
                raise InvalidInput(f"this model has no {kind} to include: fit it with {kind}")
        queries = self._queries(request.queries, request.ids, metric)
        for _, found in self._neighbors(queries, metric, request, 0, job):
            distances, positions = found.flat()
            outcomes = self.segments.outcomes_at(positions) if request.include else None
            labels = None if self.classes is None or outcomes is None else self.classes[outcomes]
            targets = outcomes if labels is None else None
            yield Hits(
                found.counts, distances, self.segments.ids_at(positions), labels, targets, self.version
            )

    def predict_blocks(self, request: PredictRequest, job: Job) -> Iterator[Prediction]:
        """At least one block, each of whole queries."""
        metric, vote = self._metric(request.metric), request.vote
        self.require_outcomes(vote)
        queries = self._queries(request.queries, None, metric)
        reply_bytes = 8 * (0 if self.classes is None else len(self.classes))
        for block, found in self._neighbors(queries, metric, QueryRequest(k=request.k), reply_bytes, job):
            outcomes = self.segments.outcomes_at(found.positions)
            if self.classes is None or self.class_sizes is None:
                yield Prediction(regress(found.distances, outcomes, vote), version=self.version)
            else:
                winners, shares = classify(
                    found.distances, outcomes, self.class_sizes, queries.as_sent(block), vote
                )
                yield Prediction(self.classes[winners], self.classes.copy(), shares, self.version)

    def require_outcomes(self, vote: Vote) -> None:
        if self.classes is None and not self.target_columns:
            raise InvalidInput("this model has nothing to predict: fit it with labels or targets")
        if self.classes is None and vote.balanced:
            raise InvalidInput("balanced applies to labels, and this model has targets")

    def pairwise(self, request: PairwiseRequest, job: Job) -> DistanceTable:
        metric, queries = self.measuring(request.queries, request.metric)

        def fill(asked: Array, table: Array) -> bool:
            return self.segments.fill_table(asked, metric, table, job)

        return distance_table(queries, self.segments.count, fill, self.version)

    def cluster(self, request: ClusterRequest, job: Job) -> Clustering:
        metric, positions = self._metric(request.metric), np.arange(self.segments.count)
        scaling, names, method = scaling_under(metric, self.scaling), self.feature_names, request.method
        if self.projection is not None:
            scaling, names = UNSCALED, None
            if method.init is not None:
                centers = method.init.aligned(self.columns, self.feature_names, "init centers")
                projected = self.projection.apply(centers, self.scaling, self.paths.cpu, job)
                method = replace(method, init=Table(projected))
        points = Points(self.segments.indexed_at(positions), scaling, metric, self.paths, job, names)
        found = find_groups(points, method)
        if found.medoids is not None:
            found = replace(found, centers=self.segments.values_at(found.medoids).astype(np.float64))
        elif found.centers is not None and self.projection is not None:
            found = replace(found, centers=self.projection.restore(found.centers, self.scaling))
        medoids = None if found.medoids is None else self.segments.ids_at(found.medoids)
        return replace(found, medoids=medoids, version=self.version)

    def measuring(self, table: Table | None, choice: MetricChoice) -> tuple[Metric, Queries]:
        """The chosen metric, and the queries (or else the stored rows) ready for it to measure."""
        metric = self._metric(choice)
        return metric, self._queries(table, None, metric)

    def _metric(self, choice: MetricChoice) -> Metric:
        metric = choice.resolve(self.metric).simplified()
        if self.projection is not None:
            _refuse_hamming(metric)
        return metric

    def _queries(self, table: Table | None, ids: Array | None, metric: Metric) -> Queries:
        """The given queries, or else stored rows."""
        scaling, count = scaling_under(metric, self.scaling), self.segments.count
        project = None
        if self.projection is not None:
            project = partial(self.projection.apply, scaling=scaling, cpu=self.paths.cpu, job=Job())
        if table is not None:
            values = table.aligned(self.columns, self.feature_names, "queries")
            return given_queries(values, scaling, self.feature_names, project)
        own = np.arange(count) if ids is None else ids
        if len(unknown := own[(own < 0) | (own >= count)]):
            raise NotFound(f"no row has the id {unknown[0]}: the ids run from 0 to {count - 1}")
        return Queries(
            len(own), self.columns, lambda some: self.segments.values_at(own[some]), scaling, own, project
        )

    def _neighbors(
        self, queries: Queries, metric: Metric, asked: QueryRequest, reply_bytes: int, job: Job
    ) -> Iterator[tuple[slice, Found]]:
        itself = int(queries.own is not None)
        others, radius = self.segments.count - itself, math.inf if asked.radius is None else asked.radius
        if asked.k is not None and asked.k > others:
            aside = f", so each has {others} others" if itself else ""
            raise InvalidInput(
                f"k is {asked.k}, but the model has {self.segments.count} rows{aside}: lower k"
            )
        most = asked.k or min(asked.limit or others, others)
        if not queries.count or not most:
            yield slice(0, queries.count), nothing_found(queries.count, most)
            return

        def search(some: slice | Array, k: int) -> Found:
            found = self.segments.search(queries.as_measured(some), metric, k + itself, radius, job)
            return found if queries.own is None else found.without(queries.own[some]).trimmed(k)

        blocks, start = nearest_blocks if asked.k else radius_blocks, 0
        query_bytes = 8 * (self.columns + self.target_columns * (asked.k or 0)) + reply_bytes
        for found in blocks(search, queries.count, most, query_bytes):
            if radius == math.inf and found.distances[:, -1].max() == math.inf:
                query, place = np.argwhere(np.isinf(found.distances))[0]
                raise too_large(start + query, self.segments.ids_at(found.positions[query])[place])
            yield slice(start, start := start + len(found.counts)), found


def _refuse_hamming(metric: Metric) -> None:
    if metric.name == "hamming":
        raise InvalidInput(
            "hamming compares the values as they were sent, and pca replaces them by components: "
            "choose another metric, or fit without pca"
        )


def _number_classes(labels: Array) -> tuple[Array, Array]:
    """The sorted classes, and each label's number among them."""
    if labels.dtype != object:
        classes, numbers = np.unique(labels, return_inverse=True)
        return classes, numbers.astype(np.int32)
    texts = labels.tolist()  # Hashing text is far quicker than sorting it.
    number_of = {text: number for number, text in enumerate(sorted(set(texts)))}
    return np.array(list(number_of), object), np.fromiter(
        map(number_of.__getitem__, texts), np.int32, len(texts)
    )
