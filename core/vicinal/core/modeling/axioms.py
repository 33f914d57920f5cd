"""Looking in a square table of distances for rows that break the axioms of a metric."""

import numpy as np

from vicinal.values.diagnosis import Breach
from vicinal.values.job import Job
from vicinal.values.table import Array

_TRIANGLE_ROWS = 256
_ROUNDING = 1e-6  # A user's own metric may work in float32.


def check_axioms(table: Array, rows: Array, ids: Array, floor: float, job: Job) -> dict[str, Breach | None]:
    """`table` is between the `rows`, as measured. A distance up to `floor` is zero but for rounding."""

    def breach(places: tuple[int, ...] | None, *pairs: tuple[int, int]) -> Breach | None:
        if places is None:
            return None
        distances = (float(table[places[start], places[end]]) for start, end in pairs)
        return Breach(tuple(ids[list(places)].tolist()), tuple(distances))

    return {
        "identity": breach(_identity(table, rows, floor), (0, 1)),
        "symmetry": breach(_worst(_excess(table, table.T, floor)), (0, 1), (1, 0)),
        "triangle": breach(_triangle(table, floor, job), (0, 1), (1, 2), (0, 2)),
    }


def _identity(table: Array, rows: Array, floor: float) -> tuple[int, ...] | None:
    if (itself := _worst(table.diagonal() - floor)) is not None:
        return itself * 2
    seen: dict[bytes, int] = {}
    kinds = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in rows + 0.0])  # -0.0 is 0.0.
    return _worst((table <= floor) & (kinds != kinds[:, np.newaxis]))


def _triangle(table: Array, floor: float, job: Job) -> tuple[int, ...] | None:
    step = -(-len(table) // _TRIANGLE_ROWS)  # The work is cubic.
    table = np.ascontiguousarray(table[::step, ::step])
    shortest = table.copy()
    with np.errstate(over="ignore"):
        for stop in range(len(table)):
            job.check()
            np.minimum(shortest, table[:, stop, np.newaxis] + table[stop], out=shortest)
        if (ends := _worst(_excess(table, shortest, 3 * floor))) is None:
            return None
        start, end = ends
        return start * step, int(np.argmin(table[start] + table[:, end])) * step, end * step


def _excess(longer: Array, shorter: Array, floor: float) -> Array:
    return np.asarray(longer * (1 - _ROUNDING) - shorter - floor)


def _worst(excess: Array) -> tuple[int, ...] | None:
    place = np.unravel_index(excess.argmax(), excess.shape)
    return tuple(map(int, place)) if excess[place] > 0 else None
