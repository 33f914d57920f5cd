"""Finding identical rows. No bound can reject a tie, so they must be measured only once."""

import numpy as np

from vicinal.core.machine.kernels import kernel
from vicinal.core.machine.threads import in_parallel, spans
from vicinal.core.rows.panels import LANES, Rows, new_panels, read_run
from vicinal.values.job import Job
from vicinal.values.table import Array

_COPIES_WORTH_SHARING = 8
_ROWS_WORTH_SAMPLING, _ROWS_A_PAIR = 2**13, 32
_CELLS_AT_ONCE = 2**20
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def group_duplicates(rows: Rows, job: Job) -> tuple[Array, Array] | None:
    """Each group's first row and each row's group, or None if no row has many copies."""
    count = len(rows.octets)
    if count >= _ROWS_WORTH_SAMPLING and not _sample_repeats(rows, job):
        return None
    hashes = _hashes_of(rows, job)
    ordered, lag = np.sort(hashes), _COPIES_WORTH_SHARING - 1
    if not (ordered[lag:] == ordered[:-lag]).any():
        return None

    order = np.argsort(hashes, kind="stable")
    starts_group = np.ones(count, bool)
    suspects = np.flatnonzero(ordered[1:] == ordered[:-1]) + 1
    for block in spans(len(suspects), _CELLS_AT_ONCE // rows.columns):
        job.check()
        places = suspects[block]
        starts_group[places] = (rows.octets[order[places]] != rows.octets[order[places - 1]]).any(axis=1)
    groups = np.empty(count, np.int32)
    groups[order] = np.cumsum(starts_group) - 1
    return order[starts_group], groups


def _sample_repeats(rows: Rows, job: Job) -> bool:
    """It seldom misses a hundred copies of a row, and fewer than that are quickly measured.

    It takes adjacent rows in pairs, since copies often lie together, in runs shorter than its stride.
    """
    starts = np.arange(len(rows.octets) // _ROWS_A_PAIR) * _ROWS_A_PAIR
    starts += np.random.default_rng(0).integers(_ROWS_A_PAIR - 1, size=len(starts))
    sample = rows.octets[np.concatenate([starts, starts + 1])]
    sample.flags.writeable = False
    ordered = np.sort(_hashes_of(rows._replace(octets=sample), job))
    return bool((ordered[1:] == ordered[:-1]).any())


def _hashes_of(rows: Rows, job: Job) -> Array:
    count = len(rows.octets)
    hashes = np.zeros(count + LANES, np.uint64)

    def hash_block(block: slice) -> None:
        panels = new_panels(1, rows.columns)
        _hash_rows(rows, block.start, block.stop, panels, panels[0].view(np.uint64), hashes)

    in_parallel(hash_block, spans(count, (_CELLS_AT_ONCE // (rows.columns + 8) // LANES + 1) * LANES), job)
    return hashes[:count]


@kernel
def _hash_rows(rows: Rows, start: int, stop: int, panels: Array, bits: Array, hashes: Array) -> None:
    for first in range(start, stop, LANES):
        read_run(rows, first, min(first + LANES, stop), panels)
        lanes = hashes[first:]
        for column in range(rows.columns):
            for lane in range(bits.shape[1]):
                mixed = lanes[lane] ^ bits[column, lane]
                lanes[lane] = (mixed ^ (mixed >> np.uint64(32))) * _MIXER
