"""Which slot in memory each row has."""

from typing import NamedTuple

import numpy as np

from vicinal.core.metrics.pairwise import IN_ORDER
from vicinal.values.table import Array


class Members(NamedTuple):
    """The rows in a slot are `positions[starts[slot]:starts[slot + 1]]`, ascending.

    `starts` is empty when each slot has one row, and `positions` too when slots are in stored order.
    """

    positions: Array
    starts: Array


def lay_out(duplicates: tuple[Array, Array] | None, order: Array | None) -> tuple[Array, Members]:
    """Each position's slot, and each slot's positions, once the distinct rows are put in `order`."""
    slots = IN_ORDER
    if order is not None:
        slots = np.empty(len(order), np.int32)
        slots[order] = np.arange(len(order), dtype=np.int32)
    if duplicates is None:
        return slots, Members(IN_ORDER if order is None else order.astype(np.int32, copy=False), IN_ORDER)
    _, groups = duplicates
    slots = groups if order is None else slots[groups]
    return slots, Members(
        np.argsort(slots, kind="stable").astype(np.int32), starts_of(slots).astype(np.int32)
    )


def starts_of(groups: Array) -> Array:
    """Where each group would start if its members were put together, and where the last would end."""
    return np.concatenate([[0], np.cumsum(np.bincount(groups))])
