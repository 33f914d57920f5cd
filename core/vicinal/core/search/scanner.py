"""Driving the scan for one metric: choosing rungs, and sharing the work among threads."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.routines import routine
from vicinal.core.machine.threads import even_spans, in_parallel, spans, thread_count
from vicinal.core.metrics.measuring import ruler_for
from vicinal.core.metrics.pairwise import distances_between, fill_table
from vicinal.core.rows.panels import Rows, rows_of
from vicinal.core.search import scan
from vicinal.core.search.candidates import candidate_room
from vicinal.core.search.filters.bounds import Filter
from vicinal.core.search.filters.encodings import INFLATE, Encoding
from vicinal.core.search.filters.sweep import sweep
from vicinal.core.search.found import Found, stacked
from vicinal.core.search.frame import Frame, in_space, space_of, widened
from vicinal.core.search.layout import Members
from vicinal.core.search.masks import EVERY_ROW
from vicinal.core.search.merging import merged
from vicinal.core.search.nearest import found_by, new_nearest
from vicinal.core.search.tally import TALLY
from vicinal.core.search.tiles import Encoder, encoder_for
from vicinal.core.search.workspace import MOST_QUERIES, Workspace
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

_NO_TILES = np.empty((0, 0, 0), np.int32)
_NO_HOMES, _NO_FLOORS = np.empty(0, np.int64), np.empty((0, 0))

_ENCODING_COST = 0.3  # Nanoseconds for one feature of one row, as `Filter.cost` counts.
_GATHERING_COST = 0.25
_STREAMING_COST = 0.035
_NANOSECONDS_WORTH_A_THREAD = 1.5e5
_QUERIES_WORTH_A_THREAD = 24
_QUERY_BYTES = 2**18  # A batch's encoded queries stay in the L2 cache.
_CANDIDATES_PER_BATCH = 2**20


class Scanner:
    """Searches rows under one metric, starting on the cheapest rung and stepping down on hard data."""

    def __init__(
        self,
        rows: Rows,
        members: Members,
        frame: Frame,
        metric: Metric,
        filters: Sequence[Filter],
        tiles_of: Callable[[Encoding, Encoder], Array],
        cpu: Cpu,
        job: Job,
    ) -> None:
        self._members, self._frame, self._cpu = members, frame, cpu
        ruler, space = ruler_for(metric, cpu), space_of(metric, frame)
        no_encoder = Encoder(0, 0, frame)
        self._plain = scan.Rung(rows, ruler, space, no_encoder, 0, _NO_TILES, ruler.cost, math.inf, 0)
        self._ladder = [self._plain]
        for each in reversed(filters):
            encoder, is_kept = encoder_for(each.encoding, frame, cpu), each.encoding.is_bytes
            rung = self._plain._replace(
                encoder=encoder,
                sweep=routine(sweep, cpu, each),
                tiles=tiles_of(each.encoding, encoder) if is_kept else _NO_TILES,
                cost=each.cost,
                tolerated=(self._ladder[0].cost - each.cost) / (ruler.cost + _GATHERING_COST),
                least_queries=0 if is_kept else math.ceil(_ENCODING_COST / (ruler.cost - each.cost)),
            )
            self._ladder.insert(0, rung)
        self._radii = self._measure_radii(job) if len(frame.centers) > 1 and filters else None

    def cost(self, queries: int, k: int, eligible: float, size: float = 1) -> float:
        """Rough nanoseconds for a search, were a share of the rows eligible, or their number `size` times."""
        return size * _cost(self._ladder_for(queries)[0], queries)

    def search(self, queries: Array, k: int, radius: float, job: Job, eligible: Array = EVERY_ROW) -> Found:
        count, threads, ladder = len(queries), thread_count(), self._ladder_for(len(queries))
        most = min(MOST_QUERIES, max(48, _QUERY_BYTES // (4 * ladder[0].encoder.words + 1)))
        most = min(most, _CANDIDATES_PER_BATCH // candidate_room(k) + 1)
        parts = max(1, min(threads, int(_cost(ladder[0], count) / _NANOSECONDS_WORTH_A_THREAD)))
        if parts == 1 and count <= min(most, _QUERIES_WORTH_A_THREAD):
            return self._scan(ladder, self._batch(queries, 0, 1, job), k, radius, eligible, job)
        if count >= threads * min(most, _QUERIES_WORTH_A_THREAD):
            batches, parts = even_spans(count, most, 6), 1
        else:
            batches = spans(count, most)

        def run(task: tuple[slice, int]) -> Found:
            return self._scan(
                ladder, self._batch(queries[task[0]], task[1], parts, job), k, radius, eligible, job
            )

        found = in_parallel(run, [(batch, part) for batch in batches for part in range(parts)], job)
        return stacked([merged(found[at : at + parts], k) for at in range(0, len(found), parts)], batches)

    def _ladder_for(self, queries: int) -> list[scan.Rung]:
        return [rung for rung in self._ladder if queries >= rung.least_queries]

    def _scan(
        self, ladder: list[scan.Rung], batch: scan.Batch, k: int, radius: float, eligible: Array, job: Job
    ) -> Found:
        count = len(batch.queries)
        nearest = new_nearest(count, k, radius, self._members, eligible, self._cpu)
        workspace = Workspace.take(count, k)
        for rung in ladder:
            scratch, candidates = workspace.scratch_for(rung), workspace.candidates
            while (outcome := scan.scan(rung, batch, scratch, candidates, nearest)) == scan.PAUSED:
                job.check()
            if ladder[0].sweep:  # Past the last filter, every row gets through.
                measured, swept = batch.progress[scan.MEASURED : scan.READ].tolist()
                TALLY.add_scan(swept, measured if rung.sweep else swept)
            if outcome == scan.DONE:
                break
            batch.progress[scan.MEASURED :] = 0
        workspace.give_back()
        return found_by(nearest)

    def _batch(self, queries: Array, part: int, parts: int, job: Job) -> scan.Batch:
        homes, floors = (_NO_HOMES, _NO_FLOORS) if len(self._frame.centers) == 1 else self._plan(queries, job)
        as_rows = rows_of(queries, self._cpu)
        return scan.Batch(queries, as_rows, homes, floors, part, parts, np.zeros(5, np.int64))

    def _plan(self, queries: Array, job: Job) -> tuple[Array, Array]:
        """Each query's nearest cell, and a floor under its distance to the rows of each cell.

        By the triangle inequality, that is its distance to the center less the cell's radius.
        """
        space = self._plain.space
        to_centers = distances_between(self._plain.ruler, queries, self._frame.centers, self._cpu, job)
        if self._radii is None:
            return to_centers.argmin(axis=1), np.zeros_like(to_centers)
        with np.errstate(all="ignore"):
            floors = in_space(space, to_centers) / INFLATE - widened(space, in_space(space, self._radii))
        return to_centers.argmin(axis=1), np.where(np.isfinite(floors), floors, 0)

    def _measure_radii(self, job: Job) -> Array:
        radii = []
        for center, (start, stop) in zip(self._frame.centers, pairwise(self._frame.starts), strict=True):
            distances, slots = np.empty((1, stop - start)), np.arange(start, stop, dtype=np.int32)
            fill_table(self._plain.ruler, center[np.newaxis], self._plain.rows, slots, distances, job)
            radii.append(distances.max())
        return np.array(radii)


def _cost(rung: scan.Rung, queries: int) -> float:
    a_cell = queries * rung.cost + (_STREAMING_COST if len(rung.tiles) else _ENCODING_COST)
    return a_cell * len(rung.rows.octets) * rung.rows.columns
