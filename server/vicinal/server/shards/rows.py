"""One snapshot of a sharded model's rows, which answers as `Segments` does."""

import weakref
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from vicinal.core.search.found import Found
from vicinal.core.search.merging import merged
from vicinal.core.segments import Classes, Segments
from vicinal.core.stored.columns import Coded
from vicinal.core.stored.kinds import require_kind
from vicinal.core.stored.matching import checked_against
from vicinal.core.stored.records import Change
from vicinal.server.shards.shard import Shard, Summary
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array
from vicinal.values.where import Where

if TYPE_CHECKING:
    from vicinal.server.shards.crew import Crew

POSITION_BYTES = 24


class ShardedRows(Segments):
    """A row's position is its sequence number. The shards keep the snapshot for as long as this lives."""

    def __init__(self, crew: "Crew", make: Callable[[int], Sequence[Summary]]) -> None:
        """`make` has every shard make a snapshot under the number that it is given."""
        self.crew, self.snapshot = crew, next(crew.numbers)
        weakref.finalize(self, crew.unused.append, self.snapshot)
        self.summaries = make(self.snapshot)
        first = self.summaries[0]
        super().__init__([], first.blank, first.next_sequence, first.next_id)
        self.count = sum(summary.rows for summary in self.summaries)

    @property
    def bytes(self) -> int:
        return sum(summary.bytes for summary in self.summaries)

    @cached_property
    def classes(self) -> Classes | None:
        if self.blank.labels is None:
            return None
        labels, own_sizes = map(np.concatenate, zip(*self._ask_all(Shard.classes), strict=True))
        every = Coded.of(labels)
        sizes = np.zeros(len(every.distinct), np.int64)
        np.add.at(sizes, every.codes, own_sizes)
        return Classes(every.distinct, sizes, {})

    def derived(self, operation: Callable[..., Summary], *arguments: Any, job: Job) -> "ShardedRows":
        return self._derived(operation, lambda _: arguments, job)

    def applied(self, change: Change, job: Job) -> "ShardedRows":
        return self._derived(Shard.apply, lambda shard: (self.crew.share(change, shard),), job)

    def selecting_bytes(self, own: Array | None) -> int:
        return 0 if own is None else POSITION_BYTES * len(own)

    def narrowed(self, where: Where) -> Segments:
        return self.derived(Shard.narrow, checked_against(where, self.blank), job=Job()) if where else self

    def search(self, queries: Array, metric: Metric, k: int, radius: float, job: Job) -> Found:
        asked = dict.fromkeys(self._filled(), (self.snapshot, queries, metric, k, radius))
        return merged(self.crew.ask(Shard.search, asked, job), k)

    def fill_table(self, queries: Array, metric: Metric, table: Array, job: Job) -> bool:
        asked = dict.fromkeys(self._filled(), (self.snapshot, queries, metric))
        parts = self.crew.ask(Shard.measure, asked, job)
        self._interleave(parts, table)
        return all(is_finite for _, _, is_finite in parts)

    def nearest_centers(self, centers: Array, scaling: Array, job: Job) -> Array:
        """For each of `positions()`."""
        asked = dict.fromkeys(self._filled(), (self.snapshot, centers, scaling))
        self._interleave(self.crew.ask(Shard.assign, asked, job), labels := np.empty(self.count, np.int32))
        return labels

    def positions(self) -> Array:
        return self._in_order(self._ask_all(Shard.sequences))

    def find(self, ids: Array) -> Array:
        require_kind(ids, self.blank.ids, "ids")
        return np.asarray(np.max(self._ask_all(Shard.find, ids), axis=0))

    def tag_fits(self, name: str, dtype: np.dtype) -> bool:
        return all(self._ask_all(Shard.tag_fits, name, dtype))

    def values_at(self, positions: Array) -> Array:
        return self._gather(Segments.values_at, positions)

    def indexed_at(self, positions: Array) -> Array:
        return self._gather(Segments.indexed_at, positions)

    def sequences_at(self, positions: Array) -> Array:
        return positions

    def ids_at(self, positions: Array) -> Array:
        return self._gather(Segments.ids_at, positions)

    def labels_at(self, positions: Array) -> Array:
        return self._gather(Segments.labels_at, positions)

    def targets_at(self, positions: Array) -> Array:
        return self._gather(Segments.targets_at, positions)

    def tag_at(self, name: str, positions: Array) -> Array:
        return self._gather(partial(Segments.tag_at, name=name), positions)

    def outcomes_at(self, positions: Array) -> Array:
        if self.classes is None:
            return self.targets_at(positions)
        return np.searchsorted(self.classes.labels, self.labels_at(positions)).astype(np.int32)

    def _filled(self) -> list[int]:
        return [shard for shard, summary in enumerate(self.summaries) if summary.rows]

    def _in_order(self, runs: list[Array]) -> Array:
        return np.sort(np.concatenate([self.blank.sequences, *runs]), kind="stable")

    def _interleave(self, parts: list[tuple[Array, ...]], whole: Array) -> None:
        """Each part starts with its rows' sequence numbers, and an array with a column for each."""
        positions = self._in_order([part[0] for part in parts])
        for sequences, values, *_ in parts:
            whole[..., np.searchsorted(positions, sequences)] = values

    def _ask_all(self, operation: Callable[..., Any], *arguments: Any) -> list[Any]:
        asked = dict.fromkeys(range(self.crew.size), (self.snapshot, *arguments))
        return self.crew.ask(operation, asked, Job())

    def _derived(
        self, operation: Callable[..., Summary], arguments_of: Callable[[int], tuple[Any, ...]], job: Job
    ) -> "ShardedRows":
        def make(new: int) -> list[Summary]:
            asked = {shard: (self.snapshot, new, *arguments_of(shard)) for shard in range(self.crew.size)}
            return self.crew.ask(operation, asked, job)

        self.crew.free_unused()
        return ShardedRows(self.crew, make)

    def _gather(self, take: Callable[..., Array], positions: Array) -> Array:
        """Each row's item, from the shard that has it. For no rows, any shard knows the type."""
        owners = positions % self.crew.size
        shards = np.flatnonzero(np.bincount(owners.ravel())).tolist() or self._filled()[:1] or [0]
        asked = {shard: (self.snapshot, take, positions[owners == shard]) for shard in shards}
        parts = self.crew.ask(Shard.take, asked, Job())
        taken = np.empty((*positions.shape, *parts[0].shape[1:]), parts[0].dtype)
        for shard, part in zip(shards, parts, strict=True):
            taken[owners == shard] = part
        return taken
