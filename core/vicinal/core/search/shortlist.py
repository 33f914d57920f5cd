"""Keeping a few nearest rows in order, in registers, with no branch on where a row belongs."""

import math
from typing import NamedTuple

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.lanes import (
    I64,
    Value,
    Variable,
    first_lanes,
    minimum,
    set_bits,
    span,
    when,
    where,
)
from vicinal.core.machine.routines import Doubles, Int, Longs, Real, Words
from vicinal.core.search.found import NO_POSITION

MOST_OFFERED = 64


class Length(NamedTuple):
    lanes: int

    @property
    def name(self) -> str:
        return str(self.lanes)


LENGTHS = (Length(16), Length(32), Length(64))


def shortlist(
    cpu: Cpu,
    length: Length,
    offered: Doubles,
    count: Int,
    first: Int,
    offsets: Words,
    members: Words,
    has_members: Int,
    starts: Words,
    has_starts: Int,
    worst: Real,
    last: Int,
    distances: Doubles,
    positions: Longs,
    held: Int,
) -> Value:
    """Insert the rows of the slots `first + offsets` that precede (`worst`, `last`). Returns the count."""
    lanes = length.lanes
    waiting = ((offered.load(MOST_OFFERED) <= worst) & first_lanes(MOST_OFFERED, count)).mask()
    total = Variable(held)
    with when(waiting.differs(0)):
        kept = Variable(where(first_lanes(lanes, held), distances.load(lanes), math.inf))
        placed = Variable(where(first_lanes(lanes, held), positions.load(lanes), NO_POSITION))

        def insert(distance: Value, position: Value) -> None:
            with when((distance < worst) | (position < last), likely=True):  # Ties can be most of the rows.
                shift_in(distance, position)

        def shift_in(distance: Value, position: Value) -> None:
            yields = (kept.value > distance) | (kept.value.equals(distance) & (placed.value > position))
            is_shifted = yields.pick([lanes, *range(lanes - 1)], yields.like(0))
            for column, new in ((kept, distance), (placed, position)):
                shifted = column.value.pick([0, *range(lanes - 1)])
                column.value = where(is_shifted, shifted, where(yields, new, column.value))
            total.value += 1

        for lane in set_bits(waiting):
            slot = first + offsets[lane].to(I64)
            with when(has_starts.equals(0)):
                position = Variable(slot)
                with when(has_members > 0):
                    position.value = members[slot].to(I64)
                insert(offered[lane], position.value)
            with when(has_starts > 0):
                start, stop = starts[slot].to(I64), starts[slot + 1].to(I64)
                for member in span(start, minimum(stop, start + lanes)):
                    insert(offered[lane], members[member].to(I64))
        distances.store(kept.value)
        positions.store(placed.value)
    return total.value
