"""Finding each row's nearest center, again and again as the centers move.

The rows are encoded once. Where their codes prove one center strictly nearest, nothing is measured;
the other rows are measured against every center. Among equals the earlier center wins, as in a search.
"""

from itertools import product

import numpy as np

from vicinal.core.clustering.lattice import TILE, add_products, codes_of, encode_points, fit_lattice
from vicinal.core.clustering.points import Points
from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, kernel
from vicinal.core.machine.lanes import (
    F64,
    I32,
    Value,
    Variable,
    constant,
    maximum,
    minimum,
    span,
    sqrt,
    where,
)
from vicinal.core.machine.routines import Int, Real, Words, routine
from vicinal.core.machine.threads import even_spans, in_parallel, spans
from vicinal.core.metrics.pairwise import distances_between
from vicinal.core.rows.panels import LANES
from vicinal.values.table import Array

ROW_BYTES = 96
"""What a method that assigns holds for each row, beside two bytes a cell: labels, gaps, their copies."""

_DOUBTFUL = -1
_PRODUCTS_PER_TASK = 2**27
_TABLE_CELLS = 2**18


class Assigner:
    CELL_BYTES = 3

    def __init__(self, points: Points) -> None:
        self._points, self._lattice = points, fit_lattice(points)
        self._codes = encode_points(self._lattice, points)

    def nearest(self, centers: Array) -> Array:
        """Each row's label, for centers in the units of the rows as sent."""
        points, lattice, cpu = self._points, self._lattice, self._points.paths.cpu
        placed, address = points.holding(centers), routine(_nearest_codes, cpu)
        center_codes, measured = encode_points(lattice, placed), placed.measured()
        labels = np.empty(len(self._codes) * LANES, np.int32)

        def assign(some: slice) -> None:
            codes = self._codes[some.start // LANES :]
            _label(address, codes, center_codes, len(centers), 2 * lattice.error, labels[some])
            doubtful = np.flatnonzero(labels[some] == _DOUBTFUL) + some.start
            for block in spans(len(doubtful), _TABLE_CELLS // (len(centers) + points.columns)):
                table = distances_between(
                    points.ruler, points.measured(doubtful[block]), measured, cpu, points.job
                )
                labels[doubtful[block]] = table.argmin(axis=1)

        most = _PRODUCTS_PER_TASK // ((len(centers) + 16) * (lattice.pairs + 8))
        in_parallel(assign, even_spans(points.count, most, TILE), points.job)
        return labels[: points.count]


@kernel
def _label(address: int, codes: Array, centers: Array, count: int, margin: float, labels: Array) -> None:
    call(address, (codes, len(labels), centers, count, codes.shape[1] - 2, margin, labels))
    for row in range(len(labels)):
        label = max(labels[row], 0)
        if centers[label // LANES, -1, label % LANES]:  # Drawn in, it may be farther than its code.
            labels[row] = _DOUBTFUL


class _Leaders:
    """For a panel of rows, the two highest scores so far, and the center that has the highest."""

    def __init__(self) -> None:
        self.best, self.second, self.center = (Variable(constant(-(2**31), I32, LANES)) for _ in range(3))

    def offer(self, score: Value, center: Value) -> None:
        self.center.value = where(score > self.best.value, center.to(I32).spread(LANES), self.center.value)
        self.second.value = maximum(self.second.value, minimum(self.best.value, score))
        self.best.value = maximum(self.best.value, score)

    def proved(self, squares: Value, margin: Value) -> Value:
        """A score is row·center − ⌊|center|² / 2⌋, so |row|² − 2 × score is distance² or 1 less."""
        near, far = (squares.to(F64) - 2 * score.value.to(F64) for score in (self.best, self.second))
        return sqrt(far) - sqrt(near + 1) > margin


def _nearest_codes(
    cpu: Cpu, codes: Words, rows: Int, centers: Words, count: Int, pairs: Int, margin: Real, labels: Words
) -> None:
    side = 4 if cpu.wide else 2  # The sums of this many panels by this many centers fill the registers.

    def compare(first_row: Value) -> None:
        panels = [codes_of(codes, pairs, first_row + panel * LANES) for panel in range(side)]
        leaders = [_Leaders() for _ in panels]

        def score(first: Value, width: int) -> None:
            words = [codes_of(centers, pairs, first + center) for center in range(width)]
            starts = [(0 - (word(pairs)[0] >> 1)).spread(LANES) for word in words]
            sums = {at: Variable(starts[at[0]]) for at in product(range(width), range(side))}
            for pair in span(0, pairs):
                stored = [panel(pair).load(LANES) for panel in panels]
                for (center, panel), total in sums.items():
                    asked = words[center](pair)[0].spread(LANES)
                    total.value = add_products(cpu, total.value, stored[panel], asked)
            for (center, panel), total in sums.items():
                leaders[panel].offer(total.value, first + center)

        for first in span(0, count & -side, side):
            score(first, side)
        for first in span(count & -side, count):
            score(first, 1)
        for place, (panel, leader) in enumerate(zip(panels, leaders, strict=True)):
            is_sure = leader.proved(panel(pairs).load(LANES), margin) & panel(pairs + 1).load(LANES).equals(0)
            (labels + (first_row + place * LANES)).store(where(is_sure, leader.center.value, _DOUBTFUL))

    for first_row in span(0, rows, side * LANES):
        compare(first_row)
