"""A fitted model in this process: an immutable snapshot, and how one version leads to the next.

Each read is a function of (model, request, job), in a file of its own.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vicinal.core.clustering.methods import find_groups
from vicinal.core.clustering.points import Points
from vicinal.core.machine.memory import copied
from vicinal.core.machine.threads import spans
from vicinal.core.queries import Queries, require_scalable
from vicinal.core.rows.pca import fit_projection
from vicinal.core.rows.projection import Projection
from vicinal.core.rows.scaling import UNSCALED, fit_scaling, scaling_under
from vicinal.core.search.index import Index, Paths, is_tiny
from vicinal.core.segments import Segments
from vicinal.core.stored import planning, rewriting
from vicinal.core.stored.header import Header
from vicinal.core.stored.records import Change, Records, id_after
from vicinal.core.stored.segment import Segment
from vicinal.values.changes import DeleteRequest, UpsertRequest
from vicinal.values.clustering import Clustering, Method
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.metric import Metric, MetricChoice, MetricFunction
from vicinal.values.requests import FitRequest, Vote
from vicinal.values.results import BLOCK_BYTES, ModelInfo
from vicinal.values.table import Array, Table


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

    def require_outcomes(self, vote: Vote) -> None:
        if self.classes is None and not self.target_columns:
            raise InvalidInput("this model has nothing to predict: fit it with labels or targets")
        if self.classes is None and vote.balanced:
            raise InvalidInput("balanced applies to labels, and this model has targets")

    def require_rows(self) -> None:
        if not self.segments.count:
            raise InvalidInput("this model has no rows left: upsert some")

    def metric_for(self, choice: MetricChoice) -> Metric:
        metric = choice.resolve(self.metric).simplified()
        if self.projection is not None:
            _refuse_hamming(metric)
        return metric

    def measuring(
        self, table: Table | None, choice: MetricChoice, ids: Array | None = None
    ) -> tuple[Metric, Queries]:
        """The chosen metric, and the queries (without a table, stored rows) ready for it to measure."""
        metric, project = self.metric_for(choice), None
        scaling = scaling_under(metric, self.scaling)
        if self.projection is not None:
            project = partial(self.projection.apply, scaling=scaling, cpu=self.paths.cpu, job=Job())
        if table is not None:
            values = table.aligned(self.columns, self.feature_names, "queries")
            require_scalable(values, scaling, self.feature_names, "queries")
            return metric, Queries(len(values), self.columns, values.__getitem__, scaling, None, project)
        own, values_at = self.segments.positions_of(ids), self.segments.values_at
        return metric, Queries(
            len(own), self.columns, lambda some: values_at(own[some]), scaling, own, project
        )

    def groups(self, positions: Array, none: Points, method: Method) -> Clustering:
        """Among the rows at `positions`. `none` has no rows, and says how they are measured."""
        return find_groups(replace(none, values=self.segments.indexed_at(positions)), method)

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


def _refuse_hamming(metric: Metric) -> None:
    if metric.name == "hamming":
        raise InvalidInput(
            "hamming compares the values as they were sent, and pca replaces them by components: "
            "choose another metric, or fit without pca"
        )
