"""The one scan: a batch of queries against the tiles, under any metric and any filter."""

import math
from typing import NamedTuple, cast

import numpy as np

from vicinal.core.machine.kernels import call, inner, kernel, lowest_bit, shared
from vicinal.core.metrics.measuring import Ruler, measure
from vicinal.core.rows.panels import CONSECUTIVE, LANES, Rows, read_run, read_slots
from vicinal.core.search.candidates import Candidates, drop_outdone, put_last, upper_of_nearest
from vicinal.core.search.filters.encodings import FACTS, TILE_ROWS
from vicinal.core.search.frame import Space, in_space, widened
from vicinal.core.search.masks import eligible_slots
from vicinal.core.search.nearest import Nearest, offer, settle
from vicinal.core.search.tiles import Encoder, encode_panel, encode_tile, slots_of
from vicinal.values.table import Array

DONE, PAUSED, FILTER_FAILING = range(3)
VISIT, STEP, MEASURED, SWEPT, READ = range(5)  # The places in `Batch.progress`.

# numba would compile a callee again for each literal argument.
_FALSE, _TRUE, _ZERO = cast(bool, np.False_), cast(bool, np.True_), cast(int, np.int64(0))

_TILES_PER_RUN = 16
_PAUSE_NANOSECONDS = 2e7


class Rung(NamedTuple):
    """One way to scan: with a filter, or, if `sweep` is 0, by measuring every row.

    Without `tiles`, it encodes rows as it goes, which takes `least_queries` to repay.
    It is failing if more than `tolerated` of the rows get through.
    """

    rows: Rows
    ruler: Ruler
    space: Space
    encoder: Encoder
    sweep: int
    tiles: Array
    cost: float
    tolerated: float
    least_queries: int


class Batch(NamedTuple):
    """Queries against one of `parts` of every cell.

    With several cells, each query visits its home first, and then each cell whose floor is within its reach.
    """

    queries: Array
    as_rows: Rows
    homes: Array
    floors: Array
    part: int
    parts: int
    progress: Array


class Scratch(NamedTuple):
    active: Array
    panels: Array
    distances: Array
    tile: Array
    words: Array
    hits: Array
    bounds: Array


@kernel
def scan(rung: Rung, batch: Batch, scratch: Scratch, candidates: Candidates, nearest: Nearest) -> int:
    """Go on from `batch.progress`, until done, or it is time to pause, or another rung would be quicker."""
    frame, progress = rung.encoder.frame, batch.progress
    cells, spent = len(frame.centers), 0.0
    unavoidable = 2 * (nearest.k + TILE_ROWS) * len(batch.queries)  # The first tiles meet no reach at all.
    if progress[VISIT] == 0 and progress[STEP] == 0:
        for query in range(len(batch.queries)):
            candidates.reach[query] = widened(rung.space, in_space(rung.space, nearest.worst[query]))
            candidates.due[query] = nearest.k
    while progress[VISIT] < (2 * cells if cells > 1 else 1):
        cell = progress[VISIT] % cells
        active = scratch.active[: _choose_queries(batch, cells, candidates.reach, scratch.active)]
        if rung.sweep:
            _encode_queries(rung, batch, scratch, cell, active, candidates.reach)
        first_tile, tiles = frame.first_tiles[cell], frame.first_tiles[cell + 1] - frame.first_tiles[cell]
        runs = -(-tiles // _TILES_PER_RUN) if len(active) else 0
        stride = _scattering_stride(runs)
        for step in range(
            progress[STEP], (runs - batch.part + batch.parts - 1) // batch.parts * _TILES_PER_RUN
        ):
            run = (step // _TILES_PER_RUN * batch.parts + batch.part) * stride % runs
            tile, progress[STEP] = run * _TILES_PER_RUN + step % _TILES_PER_RUN, step + 1
            if tile >= tiles:
                continue
            measured = progress[MEASURED]
            if rung.sweep:
                _filter_tile(rung, batch, scratch, candidates, nearest, cell, first_tile + tile, active)
            else:
                _measure_tile(rung, batch, scratch, candidates, nearest, cell, first_tile + tile, active)
            progress[SWEPT] += len(active) * TILE_ROWS
            progress[READ] += TILE_ROWS
            # Reading rows for the next rung costs about as much as measuring them for one query.
            allowed = rung.tolerated * progress[SWEPT] + progress[READ] + unavoidable
            if progress[MEASURED] > allowed:
                return FILTER_FAILING
            pairs = len(active) * TILE_ROWS * rung.cost + (progress[MEASURED] - measured) * rung.ruler.cost
            spent += pairs * (rung.rows.columns + 16)
            if spent > _PAUSE_NANOSECONDS:
                return PAUSED
        if progress[VISIT] < cells and cells > 1:
            for query in active:
                _tidy(rung, batch, scratch, candidates, nearest, query, _FALSE)
        progress[VISIT], progress[STEP] = progress[VISIT] + 1, 0
    for query in range(len(batch.queries)):
        _tidy(rung, batch, scratch, candidates, nearest, query, _TRUE)
    return DONE


@inner
def _scattering_stride(runs: int) -> int:
    """Steps of this size meet every run once, far apart. In sorted data, each run would outdo the last."""
    stride = int(runs * 0.618) + 1
    while runs and math.gcd(stride, runs) > 1:
        stride += 1
    return stride


@inner
def _choose_queries(batch: Batch, cells: int, reach: Array, active: Array) -> int:
    cell, is_home_visit, count = batch.progress[VISIT] % cells, batch.progress[VISIT] < cells, 0
    for query in range(len(batch.queries)):
        active[count] = query
        if cells == 1 or batch.homes[query] == cell:
            count += is_home_visit
        else:
            count += not is_home_visit and batch.floors[query, cell] <= reach[query]
    return count


@inner
def _encode_queries(
    rung: Rung, batch: Batch, scratch: Scratch, cell: int, active: Array, reach: Array
) -> None:
    for first in range(0, len(active), LANES):
        read_slots(batch.as_rows, active[first:], scratch.panels[0])
        encode_panel(rung.encoder, cell, scratch.panels, True, scratch.tile[0])
        for place in range(first, min(first + LANES, len(active))):
            for word in range(rung.encoder.words + FACTS):
                scratch.words[place, word] = scratch.tile[word, place - first]
            scratch.words[place, -1] = np.float32(reach[active[place]]).view(np.int32)


@inner
def _filter_tile(
    rung: Rung,
    batch: Batch,
    scratch: Scratch,
    candidates: Candidates,
    nearest: Nearest,
    cell: int,
    tile: int,
    active: Array,
) -> None:
    first, count = slots_of(rung.encoder.frame, cell, tile)
    eligible = eligible_slots(nearest.eligible, nearest.members, first, count)
    if not eligible:
        return
    if len(rung.tiles):
        codes, next_codes = rung.tiles[tile], rung.tiles[min(tile + 1, len(rung.tiles) - 1)]
    else:
        codes = next_codes = scratch.tile
        encode_tile(rung.encoder, rung.rows, cell, first, count, scratch.panels, codes)
    arguments = (codes, next_codes, eligible, rung.encoder.words, scratch.words, len(active), rung.ruler.p)
    for hit in range(call(rung.sweep, (*arguments, scratch.hits, scratch.bounds))):
        place, mask = scratch.hits[hit, 0], scratch.hits[hit, 1]
        query = active[place]
        end = np.uint64(candidates.counts[query])
        while mask:
            lane = np.uint64(lowest_bit(mask))
            mask &= mask - 1
            candidates.slots[query, end] = first + np.int64(lane)
            candidates.lowers[query, end] = scratch.bounds[hit, 0, lane]
            candidates.uppers[query, end] = scratch.bounds[hit, 1, lane]
            end += np.uint64(1)
        candidates.counts[query] = end
        if candidates.counts[query] > candidates.due[query]:
            _tidy(rung, batch, scratch, candidates, nearest, query, _FALSE)
            scratch.words[place, -1] = np.float32(candidates.reach[query]).view(np.int32)


@inner
def _measure_tile(
    rung: Rung,
    batch: Batch,
    scratch: Scratch,
    candidates: Candidates,
    nearest: Nearest,
    cell: int,
    tile: int,
    active: Array,
) -> None:
    first, count = slots_of(rung.encoder.frame, cell, tile)
    read_run(rung.rows, first, first + count, scratch.panels)
    for query in active:
        measure(rung.ruler, batch.queries[query], scratch.panels, count, scratch.distances)
        offer(nearest, query, scratch.distances, first, CONSECUTIVE[:count])
        if len(batch.homes):  # Without a filter, only the choice of cells needs a reach.
            _narrow(candidates, query, rung.space, in_space(rung.space, nearest.worst[query]))


@inner
def _narrow(candidates: Candidates, query: int, space: Space, bound: float) -> None:
    candidates.reach[query] = min(candidates.reach[query], widened(space, bound))


@shared
def _tidy(
    rung: Rung,
    batch: Batch,
    scratch: Scratch,
    candidates: Candidates,
    nearest: Nearest,
    query: int,
    is_last: bool,
) -> None:
    """Narrow a query's reach by its candidates' bounds, and measure them if that cannot make room."""
    k, room = nearest.k, candidates.slots.shape[1] - TILE_ROWS
    bound = upper_of_nearest(candidates.uppers[query, : candidates.counts[query]], k)
    _narrow(candidates, query, rung.space, bound)
    drop_outdone(candidates, query)
    count, crowd = candidates.counts[query], room * 3 // 4
    if is_last or count > crowd or (count >= k and bound == np.inf):
        # The likeliest go first, since their true distances outdo many of the rest.
        if count > 2 * (k + LANES) and bound < np.inf:
            bound = upper_of_nearest(candidates.uppers[query, :count], max(k, LANES - 1))
            _measure_candidates(
                rung, batch, scratch, candidates, nearest, query, put_last(candidates, query, bound)
            )
            drop_outdone(candidates, query)
        if is_last or candidates.counts[query] > crowd // 2 or bound == np.inf:
            _measure_candidates(rung, batch, scratch, candidates, nearest, query, _ZERO)
    count = candidates.counts[query]
    candidates.due[query] = min(room, count + max(k // 2 + 4, count // 4))


@shared
def _measure_candidates(
    rung: Rung,
    batch: Batch,
    scratch: Scratch,
    candidates: Candidates,
    nearest: Nearest,
    query: int,
    start: int,
) -> None:
    """Hand those from `start` on to the collector."""
    stop = candidates.counts[query]
    for first in range(start, stop, LANES):
        slots = candidates.slots[query, first : min(first + LANES, stop)]
        read_slots(rung.rows, slots, scratch.panels[0])
        measure(rung.ruler, batch.queries[query], scratch.panels, LANES, scratch.distances)
        offer(nearest, query, scratch.distances, _ZERO, slots)
    settle(nearest, query)
    _narrow(candidates, query, rung.space, in_space(rung.space, nearest.worst[query]))
    batch.progress[MEASURED] += stop - start
    candidates.counts[query] = start
