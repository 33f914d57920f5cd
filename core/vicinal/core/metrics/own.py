"""Calling a metric of the user's own, a block at a time, and checking what it returns."""

import math
import textwrap
from itertools import product

import numpy as np

from vicinal.core.machine.threads import in_parallel, spans
from vicinal.core.rows.scaling import as_measured
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

_MOST_PAIRS = 2**15  # The function's temporary tables stay in the L2 cache.
_MOST_GAPS = 2**21  # One that broadcasts to queries × rows × columns takes 16 MB at a time.
_ROUNDING = 2.0**-20  # A formula such as 1 − cos can fall this far below zero, in float32.


def most_queries(columns: int) -> int:
    """The most queries for one call."""
    return max(1, math.isqrt(min(_MOST_PAIRS, _MOST_GAPS // columns)) // 2)


def most_rows(queries: int, columns: int) -> int:
    """The most rows for one call with that many queries."""
    return max(1, min(_MOST_PAIRS // queries, _MOST_GAPS // (columns * max(queries, 8))))


def measure_block(metric: Metric, queries: Array, values: Array, scaling: Array) -> Array:
    """The function gets copies, so nothing that it does to them can reach a model."""
    assert metric.function is not None
    try:
        table = np.asarray(metric.function(queries.copy(), as_measured(values, scaling)))
    except (Exception, SystemExit) as error:
        said = textwrap.shorten(f"{type(error).__name__}: {error}", 200)
        raise _broken(metric, f"failed ({said})") from error
    if table.shape != (len(queries), len(values)):
        raise _broken(
            metric,
            f"returned the shape {table.shape} for {len(queries)} queries and {len(values)} rows: "
            "it must return a table of queries × rows",
        )
    if table.dtype.kind not in "biuf":
        raise _broken(metric, f"returned cells of type {table.dtype.name}: they must be real numbers")
    table = table.astype(np.float64, order="C")
    if np.isnan(least := table.min()):
        raise _broken(metric, "returned NaN: every pair of rows needs a distance")
    if least < -_ROUNDING:
        raise _broken(metric, f"returned {least:g}: a distance cannot be negative")
    if least <= 0:
        table[table <= 0] = 0.0
    return table


def fill_own_table(
    metric: Metric, queries: Array, values: Array, scaling: Array, slots: Array, table: Array, job: Job
) -> bool:
    """Measure the rows that `slots` names, or with none, all. Returns whether every distance is finite."""
    height = max(1, min(len(queries), most_queries(values.shape[1])))

    def fill(task: tuple[slice, slice]) -> bool:
        down, across = task
        rows = values[slots[across] if len(slots) else across]
        table[task] = block = measure_block(metric, queries[down], rows, scaling)
        return bool(block.max() < math.inf)

    widths = spans(table.shape[1], most_rows(height, values.shape[1]))
    return all(in_parallel(fill, product(spans(len(queries), height), widths), job))


def _broken(metric: Metric, fault: str) -> InvalidInput:
    return InvalidInput(f"the metric {quoted(metric.name)} {fault}")
