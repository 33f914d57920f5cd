"""Gathering a binary tree's leaves into nodes of up to 16 boxes."""

import math
from typing import NamedTuple

import numpy as np

from vicinal.core.machine.kernels import kernel
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.threads import even_spans, in_parallel
from vicinal.core.rows.panels import LANES
from vicinal.core.search.tree.splitting import UNCUT, split_points
from vicinal.values.job import Job
from vicinal.values.table import Array

LEAF_SIZE = 2 * LANES


class Tree(NamedTuple):
    """Leaves and nodes are numbered level by level, from the leaves up to the root.

    Node n's children are those from `children[n - leaves]` up to the next node's, and `boxes[n - leaves]`
    holds their lowest and highest corners, one child to a lane. A leaf's slots begin at `starts[leaf]`.
    """

    starts: Array
    children: Array
    boxes: Array
    levels: int


def most_columns(rows: int) -> int:
    """Past this a scan is quicker. With each column, the tree needs four times the rows to stay ahead."""
    return min(12, max(5, round(math.log(rows, 4))))


def build_tree(points: Array, job: Job, leaf_size: int = LEAF_SIZE) -> tuple[Array, Tree]:
    """The order in which the float64 points must lie, and the tree over them."""
    order, depths = split_points(points, leaf_size, job)
    cuts = np.flatnonzero(depths != UNCUT)
    starts, depths = np.append(cuts, len(points)), depths[cuts]
    lows, highs = _enclose(points, points, order, starts, job)
    boxes: list[Array] = []
    children, numbered = [], 0
    while not boxes or len(lows) > 1:
        is_first = np.zeros(len(lows), bool)
        _group(depths, is_first, np.empty(256, np.int64))
        firsts = np.append(np.flatnonzero(is_first), len(lows))
        lanes = np.minimum(firsts[:-1, np.newaxis] + np.arange(LANES), firsts[1:, np.newaxis] - 1)
        boxes.append(np.stack([lows[lanes], highs[lanes]], axis=1).transpose(0, 1, 3, 2))
        children.append(numbered + firsts[:-1])
        numbered, depths = numbered + len(lows), depths[is_first]
        lows, highs = _enclose(lows, highs, np.arange(len(lows), dtype=np.int32), firsts, job)
    every_box = np.concatenate(boxes, out=aligned((sum(map(len, boxes)), *boxes[0].shape[1:]), np.float64))
    return order, Tree(starts, np.concatenate([*children, [numbered]]), every_box, len(boxes))


def _enclose(lows: Array, highs: Array, order: Array, starts: Array, job: Job) -> tuple[Array, Array]:
    """The corners of the box around each group of boxes."""
    least, most = np.empty((2, len(starts) - 1, lows.shape[1]))

    def enclose(some: slice) -> None:
        _enclose_groups(lows, highs, order, starts[some.start :], least[some], most[some])

    in_parallel(enclose, even_spans(len(least), 2**16), job)
    return least, most


@kernel
def _enclose_groups(
    lows: Array, highs: Array, order: Array, starts: Array, least: Array, most: Array
) -> None:
    for group in range(len(least)):
        members = order[starts[group] : starts[group + 1]]
        for column in range(lows.shape[1]):
            low, high = np.inf, -np.inf
            for member in members:
                low, high = (
                    min(low, lows[np.uint32(member), column]),
                    max(high, highs[np.uint32(member), column]),
                )
            least[group, column], most[group, column] = low, high


@kernel
def _group(depths: Array, is_first: Array, stack: Array) -> None:
    """Mark the largest subtrees that have at most 16 items."""
    start, waiting = 0, 1
    stack[0] = len(depths)
    while waiting:
        stop = stack[waiting - 1]
        if stop - start <= LANES:
            is_first[start] = True
            start, waiting = stop, waiting - 1
            continue
        shallowest = start + 1
        for cut in range(start + 2, stop):
            if depths[cut] < depths[shallowest]:
                shallowest = cut
        stack[waiting], waiting = shallowest, waiting + 1
