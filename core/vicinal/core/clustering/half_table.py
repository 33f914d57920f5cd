"""The distance between each two groups, held once, in an order that is quick to read down and across.

A group's line runs down a column to the diagonal and then along a row. Stored row by row, each cell of
the column would cost a cache line and a page. Here rows lie in bands, and a band holds four columns at a
time, so a cache line serves two cells of a column or four of a row.
"""

from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.points import Points
from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner, kernel
from vicinal.core.machine.lanes import maximum, minimum, span
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.routines import Doubles, Int, Longs, routine
from vicinal.core.machine.threads import in_parallel, spans
from vicinal.values.table import Array

_BAND = 16
_RUN = 4
_AHEAD = 256
_CELLS_PER_TASK = 2**17
_ADVICE = (
    "use fewer rows, or a method that needs no such table "
    "(single, hdbscan, dbscan or kmedoids; under euclidean also ward, kmeans or som)"
)


class HalfTable(NamedTuple):
    """Groups a ≤ b are `cells[down[a] + across[b]]` apart. Indexes are unsigned, which numba reads faster."""

    cells: Array
    down: Array
    across: Array
    gather: int


def measure_half(points: Points, method: str) -> HalfTable:
    count, rows = points.count, np.arange(points.count)
    firsts = rows[::_BAND]
    sizes = _BAND * _RUN * -((firsts - count) // _RUN)
    ends = np.cumsum(sizes)
    with points.claiming(8 * int(ends[-1]), f"{method} linkage of {count:,} rows", _ADVICE):
        down = (ends - sizes - firsts * _BAND).repeat(_BAND)[:count] + rows % _BAND * _RUN
        across = rows // _RUN * _RUN * _BAND + rows % _RUN
        table = HalfTable(
            aligned((int(ends[-1]),), np.float64),
            down.view(np.uint64),
            across.view(np.uint64),
            routine(_gather, points.paths.cpu),
        )

        def fill(bands: slice) -> None:
            _store_bands(table, bands.start, points.distances_from(rows[bands], bands.start))
            points.job.report(ends[bands.start // _BAND], ends[-1])

        in_parallel(fill, spans(count, _BAND * max(1, _CELLS_PER_TASK // (_BAND * count))), points.job)
    return table


@kernel
def _store_bands(table: HalfTable, first: int, distances: Array) -> None:
    for start in range(0, len(distances), _BAND):
        down, across = table.down[first + start :], table.across[first + start :]
        band = distances[start : start + _BAND]
        for column in range(len(across)):
            for row in range(len(band)):
                table.cells[down[row] + across[column]] = band[row, np.uint64(start + column)]


@inner
def read_line(table: HalfTable, groups: Array, own: int, line: Array) -> None:
    """The distances from `groups[own]` to each of the groups, which ascend."""
    row, column = table.cells[table.down[groups[own]] :], table.cells[table.across[groups[own]] :]
    call(table.gather, (column, table.down, groups, own, line))
    call(table.gather, (row, table.across, groups[own:], len(groups) - own, line[own:]))


def _gather(cpu: Cpu, cells: Doubles, offsets: Longs, groups: Longs, count: Int, line: Doubles) -> None:
    """Loads alone keep too few cache misses in flight, so each cell is asked for well before it is read."""
    for at in span(0, minimum(count, _AHEAD)):
        (cells + offsets[groups[at]]).prefetch(1)
    for at in span(0, count - _AHEAD):
        (cells + offsets[groups[at + _AHEAD]]).prefetch(1)
        (line + at).store(cells[offsets[groups[at]]])
    for at in span(maximum(count - _AHEAD, 0), count):
        (line + at).store(cells[offsets[groups[at]]])


@inner
def write_line(table: HalfTable, groups: Array, own: int, line: Array) -> None:
    row, column = table.down[groups[own]], table.across[groups[own]]
    for at in range(own):
        table.cells[table.down[np.uint64(groups[at])] + column] = line[at]
    later, rest = groups[own:], line[own:]
    for at in range(len(later)):
        table.cells[row + table.across[np.uint64(later[at])]] = rest[at]
