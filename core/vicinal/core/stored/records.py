"""Rows as plain data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from vicinal.values.table import Array

LAST_ID = 2**64 - 1
"""It is never given out, so the next automatic id always fits in 64 bits."""


@dataclass(frozen=True, eq=False)
class Records:
    """Rows as they were sent, with one item of every other array for each. Text is held as `str` objects.

    A row keeps its sequence number for life, and a later row has a higher one.
    """

    rows: Array
    sequences: Array
    ids: Array
    labels: Array | None
    targets: Array | None
    tags: dict[str, Array]

    def __len__(self) -> int:
        return len(self.sequences)

    @property
    def bytes_a_row(self) -> int:
        """At most, apart from what its texts hold."""
        targets = 0 if self.targets is None else math.prod(self.targets.shape[1:])
        return int(self.rows.itemsize * self.rows.shape[1] + 8 * (3 + len(self.tags) + targets))

    def taken(self, some: slice | Array) -> "Records":
        return combined([self], lambda arrays: arrays[0][some])

    def blank(self) -> "Records":
        """No rows, but every type and shape."""
        return combined([self], lambda arrays: arrays[0][:0].copy())


@dataclass(frozen=True, eq=False)
class Change(Records):
    """One atomic write: rows that come, and the sequence numbers, ascending, of those that go.

    An array's type may be wider than the model's so far, and then widens it.
    """

    removed: Array
    next_sequence: int
    next_id: int

    @classmethod
    def of(cls, records: Records, removed: Array, next_sequence: int, next_id: int) -> "Change":
        return cls(**vars(records), removed=removed, next_sequence=next_sequence, next_id=next_id)


def combined(parts: Sequence[Records], combine: Callable[[list[Array]], Array]) -> Records:
    """The records whose every array is made from the parts' arrays of that name."""

    def of(name: str) -> Array:
        return combine([getattr(part, name) for part in parts])

    first = parts[0]
    return Records(
        of("rows"),
        of("sequences"),
        of("ids"),
        None if first.labels is None else of("labels"),
        None if first.targets is None else of("targets"),
        {name: combine([part.tags[name] for part in parts]) for name in first.tags},
    )


joined: Callable[[Sequence[Records]], Records] = partial(combined, combine=np.concatenate)


def id_after(ids: Array, next_id: int) -> int:
    """The next automatic id, once these have been used."""
    return next_id if ids.dtype == object else max(next_id, min(int(ids.max()) + 1, LAST_ID))
