"""Building models outside any call, within the server's memory: from the store, and by compaction."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from vicinal.core.machine.threads import in_parallel
from vicinal.core.model import LocalModel
from vicinal.core.stored.header import Header
from vicinal.core.stored.records import Change
from vicinal.core.stored.rewriting import due_for_compaction
from vicinal.server import costs
from vicinal.server.shards.model import PASSING_BYTES, ShardedModel
from vicinal.server.store.folder import Damaged, Folder
from vicinal.server.store.manifest import Part
from vicinal.server.store.merging import resized
from vicinal.server.store.soundness import is_sound_change, is_sound_header
from vicinal.values.errors import LimitExceeded, ModelUnavailable, NotFound, quoted
from vicinal.values.job import Job
from vicinal.values.memory import Budget, Loan
from vicinal.values.metric import MetricFunction, metric_names, offer_plugins

if TYPE_CHECKING:
    from vicinal.server.shards.crew import Cluster

_PIECE_BYTES = 2**21


class _Errand(Job):
    """It ends when the server stops."""

    def __init__(self, loan: Loan, stopping: threading.Event) -> None:
        super().__init__(loan=loan)
        self._stopping = stopping

    @property
    def cancelled(self) -> bool:
        return super().cancelled or self._stopping.is_set()


class Builder:
    def __init__(
        self, budget: Budget, plugins: Mapping[str, MetricFunction], cluster: "Cluster | None" = None
    ) -> None:
        self._budget, self._plugins, self.cluster = budget, plugins, cluster
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    @contextmanager
    def job(self) -> Iterator[Job]:
        with self._budget.loan() as loan:
            yield _Errand(loan, self._stopping)

    def room(self) -> int:
        return self._budget.loan().room()

    def hold(self, model: LocalModel) -> None:
        costs.hold(self._budget.loan(), model)

    def load(self, folder: Folder, header: Header, parts: Sequence[Part]) -> LocalModel:
        """Call it on a thread of its own, to which it offers the plug-ins."""
        offer_plugins(self._plugins)
        if header.metric not in metric_names():
            raise NotFound(
                f"its metric {quoted(header.metric)} is a plug-in that this server lacks: "
                "start the server with --metric-plugin"
            )
        if not parts or not is_sound_header(header):
            raise Damaged("its log describes no valid model")
        if header.shards is not None:
            return self._sharded(folder, header, parts)
        size = sum(part.size for part in parts)
        with self.job() as job:
            try:
                self._reserve(job, header, sum(part.rows for part in parts), size)
            except LimitExceeded:
                if size > job.loan.room():
                    raise
            else:
                return self._restored(folder, header, parts, job)
            empty = LocalModel.restore(header, [], job)
        return self.extended(empty, folder, parts)

    def extended(self, model: LocalModel, folder: Folder, parts: Sequence[Part]) -> LocalModel:
        """In small pieces: rows that came by upserts may fit only so, however their parts have merged."""
        header = model.header()
        for part in parts:
            with self.job() as reading:
                reading.loan.reserve(part.size, "reading a model's rows", lasting=True)
                for change in resized(_read(folder, header, part), _PIECE_BYTES):
                    with self.job() as job:
                        self._reserve(job, header, len(change), 0)
                        model = model.applied(change, job)
                    costs.hold(reading.loan, model)
        return model

    def compacted(self, model: LocalModel) -> LocalModel:
        run = due_for_compaction(model.segments, model.paths.rows_per_segment)
        with self.job() as job:
            self._reserve(
                job, model.header(), sum(each.count for each in run), sum(each.bytes for each in run)
            )
            model = model.compacted(job)
            costs.hold(job.loan, model)
        return model

    def has_lost_shards(self, model: LocalModel | None) -> bool:
        """Asking also tells the cluster which shards are still in use."""
        if self.cluster is None or not isinstance(model, ShardedModel):
            return False
        self.cluster.tend(model.segments.crew)
        return bool(model.segments.crew.missing)

    def mend(self, model: ShardedModel, folder: Folder, parts: Sequence[Part]) -> None:
        with self.job() as job:
            model.mend(_in_turn(folder, model.header(), parts, job), job)

    def _sharded(self, folder: Folder, header: Header, parts: Sequence[Part]) -> LocalModel:
        if self.cluster is None:
            raise NotFound("it is sharded, and this server has no Ray cluster: start the server with --ray")
        rows, size = sum(part.rows for part in parts), sum(part.size for part in parts)
        with self.job() as job:
            changes = _in_turn(folder, header, parts, job)
            try:
                return ShardedModel.loaded(self.cluster, header, changes, rows, size, job)
            except LimitExceeded as error:  # Machines may yet join the cluster, so it is tried again.
                raise ModelUnavailable(str(error)) from None

    def _restored(self, folder: Folder, header: Header, parts: Sequence[Part], job: Job) -> LocalModel:
        # The newest first, since another server may soon merge and trim those.
        read = in_parallel(lambda part: _read(folder, header, part), parts[::-1], job)
        model = LocalModel.restore(header, _drained(read), job)
        costs.hold(job.loan, model)
        return model

    def _reserve(self, job: Job, header: Header, rows: int, size: int) -> None:
        projection, itemsize = header.projection(), np.dtype(header.cell_type).itemsize
        work = costs.fit_bytes(rows, header.columns, itemsize, projection.asked if projection else None)
        job.loan.reserve(size + work, f"indexing {rows:,} × {header.columns:,}", lasting=True)


def _read(folder: Folder, header: Header, part: Part) -> tuple[Change, ...]:
    changes, blank = folder.changes_in(part), header.blank()
    if not all(is_sound_change(change, blank) for change in changes):
        raise folder.damaged(part.key, "is malformed: its rows do not suit the model")
    return changes


def _in_turn(folder: Folder, header: Header, parts: Sequence[Part], job: Job) -> Iterator[Change]:
    """One part at a time, on its way to the shards."""
    job.loan.reserve(min(PASSING_BYTES, 3 * max(part.size for part in parts)), "loading shards")
    return (change for part in parts for change in _read(folder, header, part))


def _drained(newest_first: list[tuple[Change, ...]]) -> Iterator[Change]:
    """It keeps none, so that each can be freed once its rows are copied."""
    while newest_first:
        yield from newest_first.pop()
