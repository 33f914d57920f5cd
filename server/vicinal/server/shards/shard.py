"""What runs in an actor: one shard's rows, as snapshots that the front names."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from vicinal.core import warm_up
from vicinal.core.clustering.assigning import Assigner
from vicinal.core.clustering.points import Points
from vicinal.core.machine.threads import spans
from vicinal.core.model import LocalModel
from vicinal.core.search.found import Found
from vicinal.core.stored.header import Header
from vicinal.core.stored.records import Change, Records
from vicinal.values.errors import Overloaded, VicinalError
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array
from vicinal.values.where import Where

_CELLS_AT_ONCE = 2**23


class Summary(NamedTuple):
    """What the front keeps of one shard's snapshot. The last three are the same in every shard."""

    rows: int
    bytes: int
    needs_compaction: bool
    blank: Records
    next_sequence: int
    next_id: int


class Shard:
    """Each operation takes its job first. A snapshot never changes, so concurrent calls need no lock."""

    def __init__(self) -> None:
        self._snapshots: dict[int, LocalModel] = {}
        self._arriving: list[Change] = []
        self._jobs: dict[int, Job] = {}

    def run(self, call: int, operation: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Arrays arrive read-only in Ray's shared memory, and kernels take only writable ones."""
        self._jobs[call] = job = Job()
        try:
            return operation(self, job, *deepcopy(arguments))
        except VicinalError as error:  # Ray logs a raised one if the front has stopped waiting.
            return error
        finally:
            del self._jobs[call]

    def cancel(self, call: int) -> None:
        if job := self._jobs.get(call):
            job.cancel()

    def forget(self, snapshots: Iterable[int]) -> None:
        for snapshot in snapshots:
            self._snapshots.pop(snapshot, None)

    def receive(self, _job: Job, change: Change) -> None:
        self._arriving.append(change)

    def restore(self, job: Job, new: int, header: Header) -> Summary:
        warm_up()
        drained = (self._arriving.pop(0) for _ in range(len(self._arriving)))
        return self._keep(new, LocalModel.restore(header, drained, job))

    def apply(self, job: Job, old: int, new: int, change: Change) -> Summary:
        return self._keep(new, self._model(old).applied(change, job))

    def compact(self, job: Job, old: int, new: int) -> Summary:
        return self._keep(new, self._model(old).compacted(job))

    def carry(self, _job: Job, old: int, new: int, before: int, compacted: int) -> Summary:
        return self._keep(new, self._model(old).carrying(self._model(before), self._model(compacted)))

    def narrow(self, _job: Job, old: int, new: int, where: Where) -> Summary:
        model = self._model(old)
        return self._keep(new, replace(model, segments=model.segments.narrowed(where)))

    def search(self, job: Job, snapshot: int, queries: Array, metric: Metric, k: int, radius: float) -> Found:
        """With sequence numbers for positions."""
        segments = self._model(snapshot).segments
        found = segments.search(queries, metric, k, radius, job).trimmed()
        filled, sequences = found.filled(), np.zeros(found.positions.shape, np.int64)
        sequences[filled] = segments.sequences_at(found.positions[filled])
        return found._replace(positions=sequences)

    def measure(self, job: Job, snapshot: int, queries: Array, metric: Metric) -> tuple[Array, Array, bool]:
        """The rows' sequence numbers, a column of distances for each, and whether all are finite."""
        segments = self._model(snapshot).segments
        table = np.empty((len(queries), segments.count))
        return self.sequences(job, snapshot), table, segments.fill_table(queries, metric, table, job)

    def assign(self, job: Job, snapshot: int, centers: Array, scaling: Array) -> tuple[Array, Array]:
        """The rows' sequence numbers, and the center that is nearest to each."""
        model = self._model(snapshot)
        positions = model.segments.positions()
        labels = np.empty(len(positions), np.int32)
        for some in spans(len(positions), _CELLS_AT_ONCE // centers.shape[1]):
            points = Points(model.segments.indexed_at(positions[some]), scaling, Metric(), model.paths, job)
            labels[some] = Assigner(points).nearest(centers)
        return model.segments.sequences_at(positions), labels

    def sequences(self, _job: Job, snapshot: int) -> Array:
        segments = self._model(snapshot).segments
        return segments.sequences_at(segments.positions())

    def find(self, _job: Job, snapshot: int, ids: Array) -> Array:
        """Each id's sequence number, or -1."""
        segments = self._model(snapshot).segments
        found = segments.find(ids)
        found[found >= 0] = segments.sequences_at(found[found >= 0])
        return found

    def take(self, _job: Job, snapshot: int, take: Callable[..., Array], sequences: Array) -> Array:
        segments = self._model(snapshot).segments
        return take(segments, positions=segments.positions_numbered(sequences))

    def classes(self, _job: Job, snapshot: int) -> tuple[Array | None, Array | None]:
        model = self._model(snapshot)
        return model.classes, model.class_sizes

    def tag_fits(self, _job: Job, snapshot: int, name: str, dtype: np.dtype) -> bool:
        return self._model(snapshot).segments.tag_fits(name, dtype)

    def _model(self, snapshot: int) -> LocalModel:
        if (model := self._snapshots.get(snapshot)) is None:
            raise Overloaded("a shard was reloaded during this call, at a later version: try again")
        return model

    def _keep(self, snapshot: int, model: LocalModel) -> Summary:
        self._snapshots[snapshot], held = model, model.segments
        return Summary(
            held.count, held.bytes, model.needs_compaction, held.blank, held.next_sequence, held.next_id
        )
