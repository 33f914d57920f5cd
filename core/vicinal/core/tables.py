"""Distance tables that are computed as they are read."""

from collections.abc import Callable

import numpy as np

from vicinal.core.machine.cpu import chosen_cpu
from vicinal.core.machine.threads import spans
from vicinal.core.metrics.measuring import too_large
from vicinal.core.metrics.pairwise import measure_table
from vicinal.core.model import LocalModel
from vicinal.core.queries import Queries
from vicinal.core.rows.scaling import UNSCALED
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.requests import PairwiseRequest
from vicinal.values.results import BLOCK_BYTES, DistanceTable
from vicinal.values.table import Array


def model_table(model: LocalModel, request: PairwiseRequest, job: Job) -> DistanceTable:
    """The table from the request's queries, or else from the model's rows, to the model's rows."""
    metric, queries = model.measuring(request.queries, request.metric)

    def fill(asked: Array, table: Array) -> bool:
        return model.segments.fill_table(asked, metric, table, job)

    return _distance_table(queries, model.segments.count, fill, model.version)


def pairwise_table(request: PairwiseRequest, job: Job) -> DistanceTable:
    """The table between the request's own queries and rows."""
    metric = request.metric.resolve().simplified()
    if request.queries is None:
        raise InvalidInput("there is nothing to measure: give queries, or name a model")
    if request.rows is None:
        request.queries.require_exact("rows")
        rows, queries = request.queries, request.queries.values
    else:
        request.rows.require_exact("rows")
        rows = request.rows
        queries = request.queries.aligned(rows.columns, rows.names, "queries")
    if len(rows) and not rows.columns:
        raise InvalidInput("the rows have no columns: give at least one")

    def fill(asked: Array, table: Array) -> bool:
        return measure_table(metric, asked, rows.values, table, chosen_cpu(), job)

    given = Queries(len(queries), rows.columns, queries.__getitem__, UNSCALED)
    return _distance_table(given, len(rows), fill, 0)


def _distance_table(
    queries: Queries, rows: int, fill: Callable[[Array, Array], bool], version: int
) -> DistanceTable:
    """`fill(queries, table)` measures some of the queries, and says whether every distance is finite."""
    done = 0

    def fill_next(table: Array) -> None:
        nonlocal done
        if table.dtype != np.float64 or not table.flags.carray or table.shape[1] != rows:
            raise TypeError(f"distances go in a writable, C-contiguous float64 array of {rows} columns")
        for some in spans(len(table), BLOCK_BYTES // (8 * queries.columns + 8)):
            if not fill(queries.as_measured(slice(done + some.start, done + some.stop)), table[some]):
                query, row = np.argwhere(np.isinf(table[some]))[0]
                raise too_large(done + some.start + query, row)
        done += len(table)

    return DistanceTable((queries.count, rows), fill_next, version)
