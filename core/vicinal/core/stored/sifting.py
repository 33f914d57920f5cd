"""From the codes that pass a filter to a mask, in one pass over the column."""

from typing import Any

import numpy as np
from llvmlite import ir

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner, kernel, lowest_bit
from vicinal.core.machine.lanes import (
    I8,
    I64,
    Pointer,
    Value,
    Variable,
    constant,
    intrinsic,
    span,
    stack_room,
    when,
    where,
)
from vicinal.core.machine.routines import Int, Longs, routine
from vicinal.core.search.masks import Mask
from vicinal.values.table import Array

CODE_TYPES = tuple(map(np.dtype, ("u1", "u2", "u4")))
_MOST_EDGES = 8
"""With more edges between passing and failing codes, looking each code up is quicker than comparing it."""
_CODES_AHEAD = 2048


def sifted(mask: Mask, codes: Array, passes: Array, cpu: Cpu) -> Mask:
    """The eligible rows whose code is flagged in `passes`."""
    words, edges = np.empty_like(mask.words), np.empty(_MOST_EDGES + 1, np.int64)
    address, bitmap = routine(sift, cpu, codes.dtype), np.packbits(passes, 0, "little")
    return Mask(words, _sift(address, codes.view(np.uint8), len(codes), edges, bitmap, mask.words, words))


@kernel
def _sift(address: int, codes: Array, count: int, edges: Array, bitmap: Array, old: Array, new: Array) -> int:
    return call(address, (codes, count, edges, _find_edges(bitmap, edges), bitmap, len(bitmap), old, new))


@inner
def _find_edges(bitmap: Array, edges: Array) -> int:
    """List the codes whose bit differs from the one before, until `edges` is full. Returns their number."""
    found = before = 0
    for place in range(len(bitmap) + 1):
        bits = bitmap[place] & 255 if place < len(bitmap) else 0
        changes, before = (bits ^ (bits << 1 | before)) & 255, bits >> 7
        while changes:
            edges[found] = 8 * place + lowest_bit(changes)
            found, changes = found + 1, changes & (changes - 1)
            if found == len(edges):
                return found
    return found


def sift(
    cpu: Cpu,
    dtype: np.dtype[Any],
    codes: Longs,
    count: Int,
    edges: Longs,
    edge_count: Int,
    bitmap: Longs,
    bitmap_bytes: Int,
    old: Longs,
    new: Longs,
) -> Value:
    """`edges` are where each run of passing codes starts and stops. Returns how many rows are left."""
    kind, has_few_runs = ir.IntType(8 * dtype.itemsize), edge_count <= _MOST_EDGES
    left = Variable(constant(0, I64))
    for first in span(0, count, 64):
        for line in range(0, 64, 64 // dtype.itemsize):
            (codes.of(kind) + first + (_CODES_AHEAD + line)).prefetch(1)
        some, bits = (codes.of(kind) + first).load(64, count - first), Variable(constant(0, I64))
        with when(has_few_runs):
            sign = -(2 ** (kind.width - 1))  # Flipping it makes a signed comparison serve for unsigned codes.
            for run in span(0, edge_count, 2):
                start, stop = ((edges[run + side].to(kind) ^ sign).spread(64) for side in (0, 1))
                bits.value |= (((some ^ sign) >= start) & ((some ^ sign) < stop)).mask()
        with when(~has_few_runs):
            flags = _looked_up(some >> 3, bitmap.of(I8), bitmap_bytes) >> (some & 7).to(I8)
            bits.value = (flags & 1).differs(0).mask()
        (new + (first >> 6)).store(word := old[first >> 6] & bits.value)
        left.value += intrinsic("ctpop.i64", I64, word.node)
    return left.value


def _looked_up(places: Value, table: Pointer, size: Value) -> Value:
    """The table's byte at each place. For codes of one byte it is so short that all lanes meet all of it."""
    if places.kind == I8:
        found, place = Variable(places), Variable(places.like(0))
        for at in span(0, size):
            found.value = where(places.equals(place.value), table[at].spread(64), found.value)
            place.value += 1
        return found.value
    spilled, looked_up = stack_room(places.kind, 64), stack_room(I8, 64)
    spilled.store(places)
    for lane in range(64):
        (looked_up + lane).store(table[spilled[lane].to(I64)])
    return looked_up.load(64)
