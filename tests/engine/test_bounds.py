"""Each filter's bounds hold for every pair, and not only for those near enough to change an answer."""

import math

import numpy as np
import pytest
from numba import njit

from tests.engine.tables import KINDS, METRICS, paired_filters
from vicinal import core
from vicinal.core.machine.cpu import chosen_cpu, runnable_cpus
from vicinal.core.machine.kernels import call
from vicinal.core.machine.lanes import span
from vicinal.core.machine.routines import Floats, Int, Real, routine
from vicinal.core.rows.panels import LANES, new_panels, rows_of
from vicinal.core.rows.scaling import UNSCALED
from vicinal.core.search.filters import power
from vicinal.core.search.filters.encodings import FACTS, TILE_ROWS
from vicinal.core.search.filters.ladders import filters_for
from vicinal.core.search.filters.sweep import HITS_PER_QUERY, QUERY_EXTRAS, sweep
from vicinal.core.search.frame import fit_frame, in_space, space_of, widened
from vicinal.core.search.tiles import encode_all, encode_panel, encoder_for
from vicinal.values.job import Job
from vicinal.values.metric import Metric

QUERIES = 15  # Whole groups of every height, and some left over.


@njit
def encode_queries(encoder, panels, tile):
    encode_panel(encoder, 0, panels, True, tile[0])


@njit
def run(address, arguments):
    return call(address, arguments)


def bounds_of(chosen, cpu, frame, metric, rows, queries, reaches):
    """Lower and upper bounds, queries × rows, with NaN where the filter rejected the row."""
    encoder = encoder_for(chosen.encoding, frame, cpu)
    [tile] = encode_all(encoder, rows_of(rows, cpu), Job())
    panels, lanes = new_panels(1, rows.shape[1]), np.empty((encoder.words + FACTS, TILE_ROWS), np.int32)
    panels[0, : rows.shape[1]] = np.resize(queries, (LANES, rows.shape[1])).T
    encode_queries(encoder, panels, lanes)
    words = np.empty((QUERIES, encoder.words + QUERY_EXTRAS), np.int32)
    words[:, :-1], words[:, -1] = lanes.T[:QUERIES], reaches.astype(np.float32).view(np.int32)

    hits = np.empty((QUERIES * HITS_PER_QUERY, 2), np.int64)
    bounds = np.empty((len(hits), 2, TILE_ROWS), np.float32)
    arguments = tile, tile, -1, encoder.words, words, QUERIES, float(metric.p or 0), hits, bounds
    table = np.full((2, QUERIES, TILE_ROWS), np.nan)
    for hit in range(run(routine(sweep, cpu, chosen), arguments)):
        passed = hits[hit, 1] >> np.arange(TILE_ROWS) & 1 == 1
        table[:, hits[hit, 0], passed] = bounds[hit][:, passed]
    return table


def each_filter(cpu, table):
    rows, queries = table[:TILE_ROWS], table[-QUERIES:].astype(np.float64)
    for options in METRICS:
        metric = Metric(options["metric"], options.get("p"))
        frame = fit_frame(rows, UNSCALED, np.array([0, TILE_ROWS]), metric.name == "cosine")
        for chosen in dict.fromkeys(
            filters_for(metric, rows.shape, cpu) + paired_filters(metric, rows.shape, cpu)
        ):
            space = space_of(metric, frame)
            truth = in_space(space, core.pairwise(queries, rows, **options))
            yield chosen, space, truth, (chosen, cpu, frame, metric, rows, queries)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("cpu", runnable_cpus().values(), ids=list(runnable_cpus()))
@np.errstate(over="ignore")
def test_bounds_enclose_the_definition(cpu, kind):
    for seed, columns in enumerate((1, 2, 5, 9, 16, 67, 600)):
        table = KINDS[kind](np.random.default_rng(seed), (TILE_ROWS + QUERIES - 3, columns))
        for chosen, space, truth, job in each_filter(cpu, table):
            lower, upper = bounds_of(*job, np.full(QUERIES, math.inf))
            assert (lower <= widened(space, truth)).all(), (chosen.name, columns)
            assert (truth <= widened(space, upper)).all(), (chosen.name, columns)
            assert not np.signbit(upper).any()

            edge = np.sort(truth)[:, 9:10]
            lower, _ = bounds_of(*job, widened(space, edge[:, 0]))
            assert not np.isnan(lower[truth <= edge]).any(), (chosen.name, columns)


@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
def test_filters_reject_most_of_what_is_out_of_reach(scale):
    table = np.random.default_rng(0).integers(-3, 4, (TILE_ROWS + QUERIES, 40)) * scale
    for chosen, space, truth, job in each_filter(chosen_cpu(), table):
        if scale != 1 and job[3].name == "cosine":
            continue  # Rows whose squares leave float64's range are measured unfiltered.
        edge = np.sort(truth)[:, :1]
        lower, _ = bounds_of(*job, widened(space, edge[:, 0]))
        assert np.isnan(lower[truth > edge * 1.1]).mean() > 0.9, chosen.name


def rough_powers(cpu, bases: Floats, count: Int, exponent: Real):
    for first in span(0, count, LANES):
        lanes = (bases + first).load(LANES)
        (bases + first).store(power.rough_power(lanes, exponent.to(lanes.kind).spread(LANES)))


@pytest.mark.parametrize(("exponent", "scale"), [(1, 1), (0.25, 2**-90), (0.5, 2**7), (3, 2**-30), (64, 1)])
def test_the_rough_power_keeps_its_stated_error_on_every_mantissa(exponent, scale):
    bases = np.arange(0x3F800000, 0x40000000, dtype=np.int32).view(np.float32) * np.float32(scale)
    powers = bases.copy()
    run(routine(rough_powers, chosen_cpu()), (powers, len(powers), float(exponent)))
    error = np.abs(np.log(powers, dtype=np.float64) - exponent * np.log(bases, dtype=np.float64)).max()
    assert error <= exponent * power.LOG_ERROR + power.EXP_ERROR
