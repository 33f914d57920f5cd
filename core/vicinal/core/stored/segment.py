"""Consecutive rows with their index. Only the mask differs between the snapshots that share them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vicinal.core.search.index import Index
from vicinal.core.search.masks import Mask
from vicinal.core.search.selection import Selection
from vicinal.core.stored.columns import Coded, Ids, places_among
from vicinal.core.stored.records import Records
from vicinal.values.table import Array


@dataclass(frozen=True, eq=False)
class Segment:
    """The index holds the rows as they were sent, or under PCA their components. Then `sent` holds them."""

    index: Index
    sent: Array | None
    sequences: Array
    ids: Ids
    labels: Coded | None
    label_counts: Array | None
    targets: Array | None
    tags: dict[str, Coded]
    mask: Mask

    @classmethod
    def of(cls, records: Records, index: Index, sent: Array | None) -> "Segment":
        labels = None if records.labels is None else Coded.of(records.labels)
        return cls(
            index,
            sent,
            records.sequences,
            Ids(records.ids),
            labels,
            None if labels is None else np.bincount(labels.codes),
            records.targets,
            {name: Coded.of(values) for name, values in records.tags.items()},
            Mask.full(len(records)),
        )

    @property
    def count(self) -> int:
        """The rows that are not masked."""
        return self.mask.eligible

    @property
    def bytes(self) -> int:
        arrays = (self.sent, self.sequences, self.label_counts, self.targets, self.mask.words)
        parts = (self.index, self.ids, self.labels, *self.tags.values())
        return sum(array.nbytes for array in arrays if array is not None) + sum(
            part.bytes for part in parts if part is not None
        )

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.index, self.mask)

    @cached_property
    def class_sizes(self) -> Array:
        """How many of the rows have each of the segment's labels."""
        assert self.labels is not None
        assert self.label_counts is not None
        gone = self.labels.codes[Mask.full(self.index.count).lacking_from(self.mask)]
        return self.label_counts - np.bincount(gone, minlength=len(self.label_counts))

    def values_at(self, positions: Array) -> Array:
        return self.index.values_at(positions) if self.sent is None else np.asarray(self.sent[positions])

    def records_at(self, positions: Array) -> Records:
        return Records(
            self.values_at(positions),
            self.sequences[positions],
            self.ids.at(positions),
            None if self.labels is None else self.labels.at(positions),
            None if self.targets is None else self.targets[positions],
            {name: column.at(positions) for name, column in self.tags.items()},
        )

    def without(self, sequences: Array) -> "Segment":
        """Less the rows that have these ascending sequence numbers."""
        start, stop = (
            sequences.searchsorted(self.sequences[0]),
            sequences.searchsorted(self.sequences[-1] + 1),
        )
        if start == stop:
            return self
        _, positions = places_among(self.sequences, sequences[start:stop])
        return replace(self, mask=self.mask.without(positions[self.mask.holds(positions)]))
