"""Every path, on every instruction set that this CPU runs, gives the definition's bits."""

import itertools
import zlib
from dataclasses import replace

import numpy as np
import pytest

from tests.engine.tables import KINDS, METRICS, assert_nearest, assert_within, fit_with, paired_filters
from vicinal import core
from vicinal.core.machine.cpu import chosen_cpu, runnable_cpus
from vicinal.core.rows.panels import rows_of
from vicinal.core.search import blocks, selection
from vicinal.core.search.duplicates import group_duplicates
from vicinal.core.search.filters.ladders import filters_for
from vicinal.core.search.index import Paths
from vicinal.values.job import Job
from vicinal.values.memory import Loan
from vicinal.values.results import Neighbors

SCANS = {"tree_columns": 0, "rows_per_cell": 10**9}
PATHS = {
    "ladder": SCANS,
    "paired": SCANS | {"filters": paired_filters},
    "last filter": SCANS | {"filters": lambda *job: filters_for(*job)[-1:]},
    "definition": SCANS | {"filters": lambda *_: ()},
    "cells": SCANS | {"rows_per_cell": 40},
    "tree": {"tree_columns": 100},
    "segments": {"rows_per_segment": 411},
}


def random_for(*names):
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("cpu", runnable_cpus())
def test_paths_give_the_definitions_bits(cpu, path, kind):
    random = random_for(cpu, path, kind)
    for metric in METRICS:
        columns, standardize = int(random.choice([1, 2, 3, 7, 8, 21, 37])), bool(random.random() < 0.2)
        table = KINDS[kind](random, (int(random.integers(700, 1400)), columns))
        rows, queries = table[10:], table[:21]
        standardize &= kind not in ("uneven rows", "outliers")  # Their queries would overflow.
        model = fit_with(Paths(runnable_cpus()[cpu], **PATHS[path]), rows, standardize=standardize, **metric)
        truth = core.fit(rows, standardize=standardize, **metric).pairwise(queries)
        for k in (1, 10, 70):
            assert_nearest(model.query(queries, k), truth, k)
        radius = np.sort(truth[0])[15]
        assert_within(model.query_radius(queries, radius), truth, radius)
        assert_within(model.query_radius(queries[:2], radius, limit=4), truth[:2], radius, 4)


WAYS = {
    "masked": {"_GATHERING_A_CELL": 1e30, "_INDEXING": 1e30},
    "measured": {"_GATHERING_A_CELL": -1e30},
    "indexed apart": {"_INDEXING": -1e30},
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("cpu", runnable_cpus())
def test_paths_see_only_the_eligible_rows(cpu, path, way, monkeypatch):
    for cost, value in WAYS[way].items():
        monkeypatch.setattr(selection, cost, value)
    random = random_for(cpu, path, way)
    for kind, metric in zip(KINDS, itertools.cycle(random.permutation(METRICS))):
        rows = KINDS[kind](random, (int(random.integers(700, 1400)), int(random.choice([2, 7, 21]))))
        queries = rows[:13]
        table = core.pairwise(queries, rows, **metric)
        masks = {
            "half": random.random(len(rows)) < 0.5,
            "few": random.random(len(rows)) < 0.02,
            "late": np.arange(len(rows)) > len(rows) - 200,
            # The nearest rows would set the tightest bounds, if they could.
            "far": ~np.isin(np.arange(len(rows)), table.argsort(axis=1)[:, :30]),
        }
        model = fit_with(Paths(runnable_cpus()[cpu], **PATHS[path]), rows, tags=masks, **metric)
        model.delete(deleted := np.flatnonzero(random.random(len(rows)) < 0.05))
        for name, flags in masks.items():
            kept = np.setdiff1d(np.flatnonzero(flags), deleted)
            truth, where = table[:, kept], {name: True}
            for k in (1, 10, 70):
                found = model.query(queries, k, where=where)
                assert_nearest(replace(found, ids=places_in(kept, found.ids)), truth, k)
            radius = np.median(truth[0])
            distances, ids = model.query_radius(queries[:2], radius, where=where)
            assert_within(Neighbors(distances, [places_in(kept, each) for each in ids]), truth[:2], radius)


def places_in(kept, ids):
    assert np.isin(ids, kept).all()
    return np.searchsorted(kept, ids)


@pytest.mark.parametrize("kind", ["normal", "clumped", "duplicates", "sparse"])
@pytest.mark.parametrize("columns", [3, 24])
@pytest.mark.parametrize("fitted", ["euclidean", "cosine", "hamming"])
def test_one_fit_answers_under_every_metric(kind, columns, fitted):
    rows = KINDS[kind](random_for(kind), (5000, columns))
    model = core.fit(rows, metric=fitted, standardize=True)
    for metric in METRICS:
        assert_nearest(model.query(rows[:30], 7, **metric), model.pairwise(rows[:30], **metric), 7)


@pytest.mark.parametrize("kind", ["normal", "tied", "clumped", "sorted"])
@pytest.mark.parametrize("columns", [4, 80])
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_threads_and_batches_change_nothing(kind, columns, threads, set_threads):
    table = KINDS[kind](random_for(kind), (40_600, columns))
    rows, queries = table[600:], table[:600]
    truth = core.pairwise(queries[::20], rows)
    set_threads(threads)
    model = core.fit(rows)
    for k in (10, 300):
        together = model.query(queries, k)
        assert_nearest(type(together)(together.distances[::20], together.ids[::20]), truth, k)
        for batch in (1, 7):
            assert_nearest(model.query(queries[::20][:batch], k), truth[:batch], k)


@pytest.mark.parametrize("block_bytes", [1, 3000, 200_000])
@pytest.mark.parametrize("columns", [2, 12])
def test_block_size_changes_nothing(block_bytes, columns, monkeypatch):
    monkeypatch.setattr(Loan, "block_bytes", block_bytes)
    monkeypatch.setattr(blocks, "_FIRST_GUESS", 2)
    monkeypatch.setattr(blocks, "_LEAST_GUESS", 2)
    random = random_for(columns)
    rows = random.normal(size=(400, columns)) * random.choice([0.01, 0.3, 10], (400, 1))
    model, truth = core.fit(rows), core.pairwise(rows)
    assert_nearest(model.query(rows, 9), truth, 9)
    assert_within(model.query_radius(rows, 1.0), truth, 1.0)
    assert_within(model.query_radius(rows, 1.0, limit=100), truth, 1.0, 100)
    np.fill_diagonal(truth, np.inf)
    assert_nearest(model.query_stored(k=9), truth, 9)
    assert_within(model.query_stored(radius=1.0), truth, 1.0)


@pytest.mark.parametrize("columns", [1000, 70_000])
@pytest.mark.parametrize("cpu", runnable_cpus())
def test_wide_rows_at_the_ends_of_the_byte_range(cpu, columns):
    random = random_for(columns)
    rows = np.where(random.random((40, columns)) < random.random((40, 1)), 1, -1).astype(np.int8)
    for metric in METRICS[:5]:
        model = fit_with(Paths(runnable_cpus()[cpu]), rows, **metric)
        assert_nearest(model.query(rows[:7], 3), core.pairwise(rows[:7], rows, **metric), 3)


@pytest.mark.parametrize("zeros", [[0], [1, 4], range(6)])
@pytest.mark.parametrize("count", [30, 3000])
def test_queries_of_zeros_find_the_first_eligible_rows_under_cosine(count, zeros):
    random = random_for(count)
    rows, queries = random.normal(size=(count, 20)), random.normal(size=(6, 20))
    rows[::3] = queries[zeros] = 0
    model = core.fit(rows, metric="cosine", tags={"late": np.arange(count) >= 5})
    model.delete([6])
    kept = np.setdiff1d(np.arange(5, count), [6])
    truth = core.pairwise(queries, rows[kept], metric="cosine")
    found = model.query(queries, 4, where={"late": True})
    assert (found.ids[zeros] == [5, 7, 8, 9]).all()
    assert_nearest(replace(found, ids=places_in(kept, found.ids)), truth, 4)
    for radius in (0.9, 1):
        distances, ids = model.query_radius(queries, radius, where={"late": True})
        assert_within(Neighbors(distances, [places_in(kept, each) for each in ids]), truth, radius)


@pytest.mark.parametrize("copies", [2, 30, 3000])
def test_copies_in_a_table_that_is_sampled_for_them_come_in_stored_order(copies):
    random = random_for(copies)
    rows = random.normal(size=(20_000, 20))
    rows[random.choice(len(rows), copies, replace=False)] = rows[7]
    assert_nearest(core.fit(rows).query(rows[5:9], 40), core.pairwise(rows[5:9], rows), 40)
    if copies == 3000:
        firsts, _ = group_duplicates(rows_of(rows, chosen_cpu()), Job())
        assert len(firsts) == len(np.unique(rows, axis=0))


@pytest.mark.parametrize("copies", [8, 16, 32])
def test_the_sample_notices_copies_that_lie_together(copies):
    rows = random_for(copies).normal(size=(2048, 3)).repeat(copies, axis=0)
    firsts, _ = group_duplicates(rows_of(rows, chosen_cpu()), Job())
    assert len(firsts) == 2048
