"""Ordering points as the leaves of a binary k-d tree would. Any order gives the same answers."""

from itertools import pairwise

import numpy as np

from vicinal.core.machine.kernels import inner, kernel
from vicinal.core.machine.threads import in_parallel
from vicinal.values.job import Job
from vicinal.values.table import Array

UNCUT = 255
_DEEPEST_BY_VALUE = 64  # Below this, halves are taken as they lie, so that skewed data cannot dig on.
_SAMPLES = 16
_PIECES = 6


def split_points(points: Array, leaf_size: int, job: Job) -> tuple[Array, Array]:
    """The order, and for each place in it the depth of the cut just before it, or `UNCUT`."""
    count = len(points)
    order, spare = np.arange(count, dtype=np.int32), np.empty(count, np.int32)
    depths = np.full(count, UNCUT, np.uint8)
    depths[0] = 0

    def split(piece: tuple[int, int], size: int = leaf_size) -> None:
        start, stop = piece
        depth = 1 + int(max(depths[start], depths[stop] if stop < count else 0))
        _split(points, order, spare, depths, start, stop, depth, size, np.empty((256, 3), np.int64))

    split((0, count), max(count // _PIECES, 1024 * leaf_size // _PIECES))
    in_parallel(split, list(pairwise([*np.flatnonzero(depths != UNCUT).tolist(), count])), job)
    return order, depths


@kernel
def _split(
    points: Array,
    order: Array,
    spare: Array,
    depths: Array,
    start: int,
    stop: int,
    depth: int,
    size: int,
    stack: Array,
) -> None:
    waiting = 0
    while True:
        while stop - start > size:
            members = order[start:stop]
            left = _partition(points, members, spare[start:stop]) if depth < _DEEPEST_BY_VALUE else 0
            middle = start + (left if 0 < left < len(members) else len(members) // 2)
            depths[middle] = depth
            stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = middle, stop, depth + 1
            stop, depth, waiting = middle, depth + 1, waiting + 1
        if not waiting:
            return
        waiting -= 1
        start, stop, depth = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]


@inner
def _partition(points: Array, members: Array, spare: Array) -> int:
    """Put first, and count, those below a sample's mean in its widest column. Both sides stay ascending."""
    samples = min(len(members), _SAMPLES + min(len(members) // 32, 256))
    stride, axis, pivot, widest = len(members) // samples, 0, 0.0, -1.0
    for column in range(points.shape[1]):
        origin, total, squares = points[members[0], column], 0.0, 0.0
        for sample in range(samples):
            gap = points[np.uint32(members[np.uint64(sample * stride)]), column] - origin
            total, squares = total + gap, squares + gap * gap
        spread = squares - total * total / samples
        if spread > widest:
            axis, pivot, widest = column, origin + total / samples, spread
    left = right = np.uint64(0)
    for place in range(len(members)):
        member = members[place]
        is_below = points[np.uint32(member), axis] < pivot
        members[left] = spare[right] = member
        left, right = left + np.uint64(is_below), right + np.uint64(not is_below)
    for moved in range(right):
        members[left + moved] = spare[moved]
    return int(np.int64(left))
