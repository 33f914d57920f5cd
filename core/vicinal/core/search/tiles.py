"""Encoding a cell's rows, and queries, for a filter."""

from typing import NamedTuple

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner, kernel
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.routines import routine
from vicinal.core.machine.threads import in_parallel, spans
from vicinal.core.rows.panels import LANES, Rows, new_panels, read_run
from vicinal.core.search.filters.encodings import FACTS, TILE_ROWS, Encoding, encode
from vicinal.core.search.frame import Frame
from vicinal.values.job import Job
from vicinal.values.table import Array

_CELLS_PER_TASK = 2**21


class Encoder(NamedTuple):
    address: int
    words: int
    frame: Frame


def encoder_for(encoding: Encoding, frame: Frame, cpu: Cpu) -> Encoder:
    return Encoder(routine(encode, cpu, encoding), encoding.words(frame.centers.shape[1]), frame)


def tiles_bytes(encoder: Encoder) -> int:
    return 4 * int(encoder.frame.first_tiles[-1]) * (encoder.words + FACTS) * TILE_ROWS


def encode_all(encoder: Encoder, rows: Rows, job: Job) -> Array:
    """The tiles of every cell."""
    tiles = aligned((encoder.frame.first_tiles[-1], encoder.words + FACTS, TILE_ROWS), np.int32)

    def encode_some(some: slice) -> None:
        _encode_tiles(encoder, rows, some.start, some.stop, new_panels(1, rows.columns), tiles)

    in_parallel(encode_some, spans(len(tiles), _CELLS_PER_TASK // (TILE_ROWS * rows.columns)), job)
    return tiles


@kernel
def _encode_tiles(encoder: Encoder, rows: Rows, start: int, stop: int, panels: Array, tiles: Array) -> None:
    cell = 0
    for tile in range(start, stop):
        while tile >= encoder.frame.first_tiles[cell + 1]:
            cell += 1
        first, count = slots_of(encoder.frame, cell, tile)
        encode_tile(encoder, rows, cell, first, count, panels, tiles[tile])


@inner
def slots_of(frame: Frame, cell: int, tile: int) -> tuple[int, int]:
    """A tile's first slot, and how many it has."""
    first = frame.starts[cell] + (tile - frame.first_tiles[cell]) * TILE_ROWS
    return first, min(TILE_ROWS, frame.starts[cell + 1] - first)


@inner
def encode_tile(
    encoder: Encoder, rows: Rows, cell: int, first: int, count: int, panels: Array, tile: Array
) -> None:
    """Spare lanes repeat the last row."""
    for lane in range(0, TILE_ROWS, LANES):
        read_run(rows, first + min(lane, count - 1), first + min(lane + LANES, count), panels)
        encode_panel(encoder, cell, panels, False, tile[0, lane:])


@inner
def encode_panel(encoder: Encoder, cell: int, panels: Array, is_query: bool, lanes: Array) -> None:
    frame = encoder.frame
    center, step = frame.centers[cell], frame.grid_steps[cell]
    arguments = (
        panels,
        len(center),
        center,
        frame.unit,
        step,
        frame.on_sphere,
        is_query,
        lanes,
        encoder.words,
    )
    call(encoder.address, arguments)
