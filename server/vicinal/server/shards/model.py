"""A model whose rows are in shards."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, cast

from vicinal.core.clustering.methods import find_groups
from vicinal.core.clustering.points import Points
from vicinal.core.machine.threads import spans
from vicinal.core.model import LocalModel
from vicinal.core.stored.header import Header
from vicinal.core.stored.records import Change, Records
from vicinal.server import costs
from vicinal.server.shards.clustering import FarPoints, FarValues, far_groups, require_shardable
from vicinal.server.shards.rows import POSITION_BYTES, ShardedRows
from vicinal.server.shards.shard import Shard
from vicinal.server.store.merging import SEGMENT_BYTES, resized, size_of
from vicinal.values.clustering import Clustering, Method
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.job import Job
from vicinal.values.memory import Loan
from vicinal.values.metric import Metric, MetricChoice
from vicinal.values.options import whole_number
from vicinal.values.pca import Pca
from vicinal.values.requests import FitRequest
from vicinal.values.results import BLOCK_BYTES, ModelInfo
from vicinal.values.table import Array

if TYPE_CHECKING:
    from vicinal.server.shards.crew import Cluster

PASSING_BYTES = 2 * SEGMENT_BYTES
"""What the front holds while rows pass through it: one part, and the shards' shares of it."""


@dataclass(frozen=True, eq=False)
class ShardedModel(LocalModel):
    segments: ShardedRows

    @classmethod
    def spread(cls, cluster: "Cluster", request: FitRequest, job: Job) -> "ShardedModel":
        """A fit. Scaling and PCA are found here, from all the rows in order, as on one machine."""
        empty, records = LocalModel.unfilled(request, job)
        none = empty.segments
        whole = Change.of(records, none.blank.sequences, none.next_sequence, none.next_id)
        changes = resized([whole], SEGMENT_BYTES // 2)
        header = replace(empty.header(), shards=request.shards)
        return cls.loaded(cluster, header, changes, len(whole), size_of(whole), job)

    @classmethod
    def loaded(
        cls, cluster: "Cluster", header: Header, changes: Iterable[Change], rows: int, size: int, job: Job
    ) -> "ShardedModel":
        """From changes that add `rows` rows, of `size` bytes in all."""
        assert header.shards is not None
        empty = LocalModel.restore(header, (), job)
        crew = cluster.crew(header.shards, size + costs.refit_bytes(empty, rows))
        segments = ShardedRows(crew, lambda snapshot: crew.load(snapshot, header, changes, job))
        return cls(**vars(replace(empty, segments=segments)))

    def mend(self, changes: Iterable[Change], job: Job) -> None:
        """Load the shards that were lost, from changes that add up to this version."""
        if self.segments.crew.missing:
            self.segments.crew.load(self.segments.snapshot, self.header(), changes, job)

    def header(self) -> Header:
        return replace(super().header(), shards=self.segments.crew.size)

    def info(self) -> ModelInfo:
        return replace(super().info(), shards=self.segments.crew.size)

    def changes(self, most_bytes: int = BLOCK_BYTES) -> Iterator[Change]:
        rows, blank = self.segments, self.segments.blank
        positions = rows.positions()
        for some in spans(len(positions), most_bytes // blank.bytes_a_row) or [slice(0)]:
            at = positions[some]
            labels = None if blank.labels is None else rows.labels_at(at)
            targets = None if blank.targets is None else rows.targets_at(at)
            records = Records(rows.values_at(at), at, rows.ids_at(at), labels, targets, rows.tags_at(at))
            yield Change.of(records, blank.sequences, rows.next_sequence, rows.next_id)

    def applied(self, change: Change, job: Job | None = None) -> LocalModel:
        return replace(self, version=self.version + 1, segments=self.segments.applied(change, job or Job()))

    @property
    def needs_compaction(self) -> bool:
        return any(summary.needs_compaction for summary in self.segments.summaries)

    def compacted(self, job: Job) -> LocalModel:
        return replace(self, segments=self.segments.derived(Shard.compact, job=job))

    def carrying(self, before: LocalModel, compacted: LocalModel) -> LocalModel:
        old, new, rows = before.segments, compacted.segments, self.segments
        if isinstance(old, ShardedRows) and isinstance(new, ShardedRows) and old.crew is rows.crew:
            return replace(self, segments=rows.derived(Shard.carry, old.snapshot, new.snapshot, job=Job()))
        return self

    def reserve_clustering(self, loan: Loan, method: Method) -> None:
        require_shardable(method)
        loan.reserve(PASSING_BYTES + POSITION_BYTES * self.segments.count, method.name)

    def groups(self, positions: Array, none: Points, method: Method) -> Clustering:
        values = cast(Array, FarValues(self.segments, positions))
        return find_groups(FarPoints(**vars(replace(none, values=values))), method, far_groups)

    def metric_for(self, choice: MetricChoice) -> Metric:
        return _require_built_in(super().metric_for(choice))


def fitter(
    cluster: "Cluster | None",
    shards: int,
    metric: Metric,
    pca: Pca | None,
    layout: tuple[int, int, int],
    loan: Loan,
) -> Callable[[FitRequest, Job], LocalModel]:
    """What can be refused or reserved before the rows come, and the fit that then takes them."""
    if cluster is None:
        raise InvalidInput(
            "shards need a Ray cluster: start the server with --ray ADDRESS, or leave shards out"
        )
    _require_built_in(metric)
    rows, columns, itemsize = layout
    cluster.require_room(whole_number("shards", shards, 1), rows * columns * itemsize)
    work = costs.projection_bytes(rows, columns) if pca else 0
    passing = min(PASSING_BYTES, 3 * rows * (columns * itemsize + POSITION_BYTES))
    loan.reserve(passing + POSITION_BYTES * rows + work, f"a sharded fit of {rows:,} × {columns:,}")
    return partial(ShardedModel.spread, cluster)


def require_unsharded(model: LocalModel, what: str) -> LocalModel:
    if isinstance(model, ShardedModel):
        raise InvalidInput(f"{what} does not work on a sharded model: fit a sample without shards")
    return model


def _require_built_in(metric: Metric) -> Metric:
    if metric.function is not None:
        raise InvalidInput(
            f"the plug-in metric {quoted(metric.name)} does not work on a sharded model: "
            "choose a built-in metric, or fit without shards"
        )
    return metric
