"""Ward linkage, from each group's center and size alone.

Groups of sizes m and n merge at the distance of their centers times √(2mn / (m + n)). A center is kept
as one of the group's rows and an offset from it, so no digits are lost far from the origin.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.chain import NONE, Chain, follow, groups_left, run_chain, tip_of
from vicinal.core.clustering.lattice import (
    TILE,
    Lattice,
    add_products,
    codes_of,
    encode,
    encode_points,
    fit_lattice,
)
from vicinal.core.clustering.merges import cut, linkage_matrix
from vicinal.core.clustering.points import Points
from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner, kernel
from vicinal.core.machine.lanes import (
    F32,
    F64,
    I32,
    I64,
    Value,
    Variable,
    constant,
    joined,
    lane_numbers,
    least,
    lowest_lane,
    minimum,
    span,
    sqrt,
    when,
    where,
)
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.routines import Doubles, Floats, Int, Real, Words, routine
from vicinal.core.machine.threads import spans
from vicinal.core.metrics.definitions import Pairs, euclidean
from vicinal.core.rows.panels import LANES, padded
from vicinal.values.clustering import Clustering, Method
from vicinal.values.table import Array

_OVERFLOWED = sys.float_info.max  # Stands for an infinite height, so that the chain always finds a group.
_ROW_BYTES = 200  # The groups' own numbers, the chain and the merges.
_CELLS_AT_ONCE = 2**26
_CELLS_COPIED_AT_ONCE = 2**20


class _Groups(NamedTuple):
    """The groups fill the first slots. A panel of `centers` holds its rows' features, then the offsets."""

    centers: Array
    codes: Array
    sizes: Array
    inverse_sizes: Array
    names: Array
    slots: Array
    lattice: Lattice
    search: int
    encode: int
    height: Array


def ward(points: Points, method: Method) -> Clustering:
    points.reserve("ward linkage", 18 * padded(points.columns) + _ROW_BYTES)
    groups, steps = _singletons(points), _CELLS_AT_ONCE // (points.count * (points.columns + 8))
    edges = run_chain(points.count, lambda *step: _advance(groups, *step), steps, points.job)
    edges.heights[edges.heights == _OVERFLOWED] = math.inf
    return cut(linkage_matrix(edges), method)


def _singletons(points: Points) -> _Groups:
    lattice, cpu = fit_lattice(points), points.paths.cpu
    codes = encode_points(lattice, points)
    centers, room = aligned((len(codes), 2, padded(points.columns), LANES), np.float64), len(codes) * LANES
    centers.fill(0)
    for block in spans(points.count, _CELLS_COPIED_AT_ONCE // points.columns):
        points.job.check()
        panels, lanes = np.divmod(np.arange(block.start, block.stop), LANES)
        centers[panels, 0, : points.columns, lanes] = points.measured(block)
    sizes, names = (np.ones(room), np.ones(room, np.float32)), (np.arange(room), np.arange(room))
    routines = routine(_search, cpu), routine(_encode_centers, cpu)
    return _Groups(centers, codes, *sizes, *names, lattice, *routines, np.empty(1))


@kernel
def _advance(groups: _Groups, chain: Chain, steps: int) -> None:
    lattice = groups.lattice
    for _ in range(steps):
        count = groups_left(chain)
        if count == 1:
            return
        tip, groups.height[0] = tip_of(chain)
        slot = call(
            groups.search,
            (
                groups.centers,
                groups.codes,
                groups.sizes,
                groups.inverse_sizes,
                count,
                lattice.pairs,
                lattice.scale,
                lattice.error,
                groups.slots[tip],
                groups.height,
            ),
        )
        kept, gone = follow(chain, NONE if slot == NONE else groups.names[slot], groups.height[0])
        if kept != NONE:
            _merge(groups, groups.slots[kept], groups.slots[gone], count - 1)


@inner
def _merge(groups: _Groups, kept: int, gone: int, last: int) -> None:
    """These are slots. The last group moves into the one that is freed."""
    size = groups.sizes[kept] + groups.sizes[gone]
    share, lattice = groups.sizes[gone] / size, groups.lattice
    ours = groups.centers[kept // LANES, :, :, kept % LANES]
    theirs = groups.centers[gone // LANES, :, :, gone % LANES]
    lasts = groups.centers[last // LANES, :, :, last % LANES]
    for column in range(2 * lattice.pairs):
        gap = (theirs[0, column] - ours[0, column]) + (theirs[1, column] - ours[1, column])
        ours[1, column] += gap * share
        theirs[0, column], theirs[1, column] = lasts[0, column], lasts[1, column]
    groups.sizes[kept] = size
    groups.sizes[gone], groups.names[gone] = groups.sizes[last], groups.names[last]
    groups.slots[groups.names[last]] = gone
    for slot in (kept, gone):
        groups.inverse_sizes[slot] = 1 / groups.sizes[slot]
        panel, codes = groups.centers[slot // LANES], groups.codes[slot // LANES]
        call(groups.encode, (panel[0], panel[1], lattice.origin, lattice.scale, lattice.pairs, codes))


def _encode_centers(
    cpu: Cpu, rows: Doubles, offsets: Doubles, origin: Doubles, scale: Real, pairs: Int, codes: Words
) -> None:
    def half_gap(column: Value) -> Value:
        row, offset = ((part + column * LANES).load(LANES) * 0.5 for part in (rows, offsets))
        return row - origin[column] * 0.5 + offset

    encode(half_gap, scale, pairs, codes)


def _search(
    cpu: Cpu,
    centers: Doubles,
    codes: Words,
    sizes: Doubles,
    inverse_sizes: Floats,
    count: Int,
    pairs: Int,
    scale: Real,
    error: Real,
    tip: Int,
    height: Doubles,
) -> Value:
    """The slot that merges with `tip` lowest, if that is under `height`, which is then lowered to it."""
    nearest, offsets = Variable(constant(NONE, I64)), padded(pairs * 2) * LANES

    def may_be_lower(first: Value) -> Value:
        """A bit for each group of a tile that its code cannot rule out.

        Below height h, centers are under h√v apart, where v = (1/m + 1/n) / 2 ≤ 1. So their codes' squared
        distance is under (h√v + error)² ≤ h²v + 2h × error + error².
        """
        own = codes_of(codes, pairs, tip)
        panels = [codes_of(codes, pairs, first + lane) for lane in range(0, TILE, LANES)]
        dots = [Variable(constant(0, I32, LANES)) for _ in panels]
        for pair in span(0, pairs):
            for panel, dot in zip(panels, dots, strict=True):
                dot.value = add_products(cpu, dot.value, panel(pair).load(LANES), own(pair)[0].spread(LANES))
        squares = joined([panel(pairs).load(LANES) for panel in panels])
        half_squared = (squares >> 1) + (own(pairs)[0] >> 1) - joined([dot.value for dot in dots])
        reach, v = height[0] * scale, ((inverse_sizes + first).load(TILE) + inverse_sizes[tip]) * 0.5
        limit = v * (reach * reach).to(F32) + ((reach * 2 + error) * error).to(F32)
        return (half_squared.to(F32) * 2 <= limit).mask()

    def measure(first: Value) -> None:
        own, panel = (centers + ((at // LANES) * offsets * 2 + (at & LANES - 1)) for at in (tip, first))

        def feature(column: Value) -> tuple[Value, Value]:
            row, offset = column * LANES, column * LANES + offsets
            return (panel + row).load(LANES) - own[row], own[offset] - (panel + offset).load(LANES)

        others = (sizes + first).load(LANES)
        weights = sqrt(others * sizes[tip] * 2 / (others + sizes[tip]))
        heights = minimum(euclidean(Pairs(feature, pairs * 2, LANES, scale.like(2))) * weights, _OVERFLOWED)
        slots = lane_numbers(LANES).to(I64) + first
        bits = where((slots < count) & slots.differs(tip), heights, math.inf).view(I64)
        lowest = least(bits)
        with when(lowest.view(F64) < height[0]):
            height.store(lowest.view(F64))
            nearest.value = first + lowest_lane(bits.equals(lowest).mask())

    for first in span(0, count, TILE):
        with when(height[0] > 0):
            hopeful = may_be_lower(first)
            with when(hopeful.differs(0), likely=False):
                for lane in span(0, TILE, LANES):
                    with when((hopeful >> lane & 2**LANES - 1).differs(0)):
                        measure(first + lane)
    return nearest.value
