"""A fitted model in this process: an immutable snapshot that answers requests."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from vicinal.core.clustering.methods import find_groups
from vicinal.core.clustering.points import Points
from vicinal.core.machine.memory import copied
from vicinal.core.machine.threads import spans
from vicinal.core.metrics.measuring import too_large
from vicinal.core.modeling.votes import classify, regress
from vicinal.core.queries import Queries, given_queries, require_scalable
from vicinal.core.rows.pca import fit_projection
from vicinal.core.rows.projection import Projection
from vicinal.core.rows.scaling import UNSCALED, fit_scaling, scaling_under
from vicinal.core.search.blocks import nearest_blocks, radius_blocks, working_bytes
from vicinal.core.search.found import Found, nothing_found
from vicinal.core.search.index import Index, Paths, is_tiny
from vicinal.core.segments import Segments
from vicinal.core.stored import fetching, planning, rewriting
from vicinal.core.stored.header import Header
from vicinal.core.stored.records import Change, Records, id_after
from vicinal.core.stored.segment import Segment
from vicinal.core.tables import distance_table
from vicinal.values.changes import DeleteRequest, GetRequest, StoredRows, UpsertRequest
from vicinal.values.clustering import Clustering, ClusterRequest, Method
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.metric import Metric, MetricChoice, MetricFunction
from vicinal.values.requests import FitRequest, PairwiseRequest, PredictRequest, QueryRequest, Vote
from vicinal.values.results import BLOCK_BYTES, DistanceTable, Hits, ModelInfo, Prediction
from vicinal.values.table import Array, Table

_SELECTING_ROW_BYTES = 16


@dataclass(frozen=True, eq=False)
class LocalModel:
    """A row as it was sent goes through `scaling` and then `projection`, and is measured as it comes out."""

    name: str
    version: int
    columns: int
    feature_names: tuple[str, ...] | None
    metric: Metric
    scaling: Array
    projection: Projection | None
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
        empty, records = cls.unfilled(request, job, paths)
        segments = empty.segments.holding(empty._new_segments(records, job, borrow=borrow))
        return replace(empty, name=name, version=version, segments=segments)

    @classmethod
    def unfilled(
        cls, request: FitRequest, job: Job, paths: Paths | None = None
    ) -> tuple["LocalModel", Records]:
        """A fit that holds no rows yet, and the rows."""
        metric, rows, paths = request.metric.resolve(), request.rows, paths or Paths()
        if request.pca is not None:
            _refuse_hamming(metric)
        rows.require_exact("rows")
        scaling = fit_scaling(rows.values, job) if request.standardize else UNSCALED
        projection = (
            fit_projection(rows.values, scaling, request.pca, paths.cpu, job) if request.pca else None
        )
        sequences = np.arange(len(rows))
        ids = sequences if request.ids is None else request.ids
        records = Records(rows.values, sequences, ids, request.labels, request.targets, request.tags or {})
        none = Segments([], records.blank(), len(rows), id_after(ids, 0))
        return cls("", 1, rows.columns, rows.names, metric, scaling, projection, none, paths), records

    @classmethod
    def restore(
        cls,
        header: Header,
        changes: Iterable[Change],
        job: Job,
        *,
        name: str = "",
        version: int = 1,
        paths: Paths | None = None,
        own_metric: MetricFunction | None = None,
    ) -> "LocalModel":
        """The model that applying each change in turn would give, for the price of one fit."""
        metric = MetricChoice(header.metric if own_metric is None else own_metric, header.p).resolve()
        scaling = np.array(header.scaling, order="C")
        fitted = header.columns, header.feature_names, metric, scaling, header.projection()
        empty = cls(name, version, *fitted, Segments([], header.blank(), 0, 0), paths or Paths())
        build = partial(empty._new_segments, job=job)
        return replace(empty, segments=rewriting.replayed(header.blank(), changes, build, job))

    def header(self) -> Header:
        metric = self.metric.name, self.metric.p
        return Header.of(self.segments.blank, self.feature_names, metric, self.scaling, self.projection)

    def changes(self, most_bytes: int = BLOCK_BYTES) -> Iterator[Change]:
        """The live rows, in at least one change. Their texts come on top of `most_bytes`."""
        segments, blank = self.segments, self.segments.blank
        for records in rewriting.blocks_of(segments, most_bytes) if segments.count else [blank]:
            yield Change.of(records, blank.sequences, segments.next_sequence, segments.next_id)

    def plan_upsert(self, request: UpsertRequest) -> Change:
        rows = request.rows.aligned(self.columns, self.feature_names, "rows")
        require_scalable(rows, self.scaling, self.feature_names, "rows")
        if self.projection is not None:  # It refuses a row whose components overflow.
            self.projection.apply(rows, self.scaling, self.paths.cpu, Job())
        return planning.plan_upsert(self.segments, request, rows)

    def plan_delete(self, request: DeleteRequest) -> Change:
        return planning.plan_delete(self.segments, request)

    def applied(self, change: Change, job: Job | None = None) -> "LocalModel":
        """The next version. The change must have been planned on this one."""
        build = partial(self._new_segments, job=job or Job(), may_be_loose=True)
        return replace(
            self, version=self.version + 1, segments=rewriting.applied(self.segments, change, build)
        )

    @property
    def needs_compaction(self) -> bool:
        return bool(rewriting.due_for_compaction(self.segments, self.paths.rows_per_segment))

    def compacted(self, job: Job) -> "LocalModel":
        """The same version, with the same answers, in fewer segments and with fewer masked rows."""
        build = partial(self._new_segments, job=job)
        return replace(
            self, segments=rewriting.compacted(self.segments, self.paths.rows_per_segment, build, job)
        )

    def carrying(self, before: "LocalModel", compacted: "LocalModel") -> "LocalModel":
        """This version, with whatever still applies of an earlier one's compaction. It is quick."""
        return replace(
            self, segments=rewriting.carried_over(self.segments, before.segments, compacted.segments)
        )

    @property
    def classes(self) -> Array | None:
        """The labels that the rows have, sorted."""
        return self.segments.classes and self.segments.classes.labels

    @property
    def class_sizes(self) -> Array | None:
        return self.segments.classes and self.segments.classes.sizes

    @property
    def target_columns(self) -> int:
        targets = self.segments.blank.targets
        return 0 if targets is None else math.prod(targets.shape[1:])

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
            has_labels=self.segments.blank.labels is not None,
            has_targets=self.target_columns > 0,
            version=self.version,
            bytes=self.segments.bytes,
            pca=self.projection.components if self.projection else None,
            whiten=self.projection is not None and self.projection.asked.whiten,
            variance_share=self.projection.variance_share if self.projection else None,
            tags=tuple(self.segments.blank.tags),
        )

    def get_blocks(self, request: GetRequest, job: Job) -> tuple[int, Iterator[StoredRows]]:
        return fetching.fetch(self.segments, request, self.version, job)

    def query_blocks(self, request: QueryRequest, job: Job) -> Iterator[Hits]:
        """At least one block, each of whole queries."""
        metric, segments = self._metric(request.metric), self.segments
        takers = {"labels": segments.labels_at, "targets": segments.targets_at, "tags": segments.tags_at}
        for kind in request.include:
            if getattr(segments.blank, kind) is None or (kind == "tags" and not segments.blank.tags):
                raise InvalidInput(f"this model has no {kind} to include: fit it with {kind}")
        queries = self._queries(request.queries, request.ids, metric)
        reply_bytes = 8 * len(segments.blank.tags) * (request.k or 0) * ("tags" in request.include)
        for _, found in self._neighbors(queries, metric, request, reply_bytes, job):
            distances, positions = found.flat()
            included: dict[str, Any] = {kind: takers[kind](positions) for kind in request.include}
            yield Hits(found.counts, distances, segments.ids_at(positions), version=self.version, **included)

    def predict_blocks(self, request: PredictRequest, job: Job) -> Iterator[Prediction]:
        """At least one block, each of whole queries."""
        metric, vote = self._metric(request.metric), request.vote
        self.require_outcomes(vote)
        queries = self._queries(request.queries, None, metric)
        reply_bytes = 8 * (0 if self.classes is None else len(self.classes))
        asked = QueryRequest(k=request.k, where=request.where)
        for block, found in self._neighbors(queries, metric, asked, reply_bytes, job):
            if queries.count and not found.distances.shape[1]:
                raise InvalidInput("no row matches `where`, so there are none to vote: widen it")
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

    def require_rows(self) -> None:
        if not self.segments.count:
            raise InvalidInput("this model has no rows left: upsert some")

    def pairwise(self, request: PairwiseRequest, job: Job) -> DistanceTable:
        metric, queries = self.measuring(request.queries, request.metric)

        def fill(asked: Array, table: Array) -> bool:
            return self.segments.fill_table(asked, metric, table, job)

        return distance_table(queries, self.segments.count, fill, self.version)

    def cluster(self, request: ClusterRequest, job: Job) -> Clustering:
        self.require_rows()
        metric, positions = self._metric(request.metric), self.segments.positions()
        scaling, names, method = scaling_under(metric, self.scaling), self.feature_names, request.method
        if self.projection is not None:
            scaling, names = UNSCALED, None
            if method.init is not None:
                centers = method.init.aligned(self.columns, self.feature_names, "init centers")
                projected = self.projection.apply(centers, self.scaling, self.paths.cpu, job)
                method = replace(method, init=Table(projected))
        none = Points(self.segments.blank.rows, scaling, metric, self.paths, job, names)
        found = self._groups(positions, none, method)
        if found.medoids is not None:
            found = replace(
                found, centers=self.segments.values_at(positions[found.medoids]).astype(np.float64)
            )
        elif found.centers is not None and self.projection is not None:
            found = replace(found, centers=self.projection.restore(found.centers, self.scaling))
        medoids = None if found.medoids is None else self.segments.ids_at(positions[found.medoids])
        return replace(found, medoids=medoids, version=self.version)

    def measuring(self, table: Table | None, choice: MetricChoice) -> tuple[Metric, Queries]:
        """The chosen metric, and the queries (or else the stored rows) ready for it to measure."""
        metric = self._metric(choice)
        return metric, self._queries(table, None, metric)

    def _groups(self, positions: Array, none: Points, method: Method) -> Clustering:
        """`none` has no rows, and says how they are measured."""
        return find_groups(replace(none, values=self.segments.indexed_at(positions)), method)

    def _selecting_bytes(self, _queries: Queries) -> int:
        return _SELECTING_ROW_BYTES * self.segments.count

    def _new_segments(
        self, records: Records, job: Job, *, borrow: bool = True, may_be_loose: bool = False
    ) -> list[Segment]:
        """Rows as they were sent, made ready for this model to search."""
        loose = may_be_loose and is_tiny(len(records), self.columns)
        index_of = partial(Index, metric=self.metric.simplified(), paths=self.paths, job=job, loose=loose)

        def new_segment(some: Records) -> Segment:
            if self.projection is None:
                return Segment.of(some, index_of(some.rows, self.scaling, borrow=borrow), None)
            components = self.projection.apply(some.rows, self.scaling, self.paths.cpu, job)
            sent = some.rows if borrow else copied(some.rows, None, job)
            return Segment.of(some, index_of(components, UNSCALED, borrow=True), sent)

        return [new_segment(records.taken(some)) for some in spans(len(records), self.paths.rows_per_segment)]

    def _metric(self, choice: MetricChoice) -> Metric:
        metric = choice.resolve(self.metric).simplified()
        if self.projection is not None:
            _refuse_hamming(metric)
        return metric

    def _queries(self, table: Table | None, ids: Array | None, metric: Metric) -> Queries:
        """The given queries, or else stored rows."""
        scaling = scaling_under(metric, self.scaling)
        project = None
        if self.projection is not None:
            project = partial(self.projection.apply, scaling=scaling, cpu=self.paths.cpu, job=Job())
        if table is not None:
            values = table.aligned(self.columns, self.feature_names, "queries")
            return given_queries(values, scaling, self.feature_names, project)
        own = self.segments.positions_of(ids)
        return Queries(
            len(own), self.columns, lambda some: self.segments.values_at(own[some]), scaling, own, project
        )

    def _neighbors(
        self, queries: Queries, metric: Metric, asked: QueryRequest, reply_bytes: int, job: Job
    ) -> Iterator[tuple[slice, Found]]:
        if asked.where or queries.own is not None:
            job.loan.reach(self._selecting_bytes(queries), "choosing the rows")
        itself, eligible = int(queries.own is not None), self.segments.narrowed(asked.where)
        others, radius = (
            max(self.segments.count - itself, 0),
            math.inf if asked.radius is None else asked.radius,
        )
        if asked.k is not None and asked.k > others and not asked.where:
            aside = f", so each has {others} others" if itself else ""
            raise InvalidInput(
                f"k is {asked.k}, but the model has {self.segments.count} rows{aside}: lower k"
            )
        most = min(asked.k or asked.limit or others, others, eligible.count)
        if not queries.count or not most:
            yield slice(0, queries.count), nothing_found(queries.count, most)
            return

        target_bytes = 8 * self.target_columns
        included_bytes = 8 + target_bytes + 8 * len(self.segments.blank.tags)

        def search(some: slice | Array, k: int) -> Found:
            count = some.stop - some.start if isinstance(some, slice) else len(some)
            each = 8 * self.columns + (
                k * included_bytes if asked.include else reply_bytes + k * target_bytes
            )
            job.loan.reach(working_bytes(count, k, each, self.columns, not asked.k), "the search")
            found = eligible.search(queries.as_measured(some), metric, k + itself, radius, job)
            return found if queries.own is None else found.without(queries.own[some]).trimmed(k)

        blocks, start = nearest_blocks if asked.k else radius_blocks, 0
        query_bytes = 8 * self.columns + target_bytes * (asked.k or 0) + reply_bytes
        for found in blocks(search, queries.count, most, query_bytes, job.loan.block_bytes):
            if radius == math.inf and found.has_infinity():
                query, place = np.argwhere(np.isinf(found.distances) & found.filled())[0]
                raise too_large(
                    start + query, self.segments.ids_at(found.positions[query, place : place + 1])[0]
                )
            yield slice(start, start := start + len(found.counts)), found


def _refuse_hamming(metric: Metric) -> None:
    if metric.name == "hamming":
        raise InvalidInput(
            "hamming compares the values as they were sent, and pca replaces them by components: "
            "choose another metric, or fit without pca"
        )
