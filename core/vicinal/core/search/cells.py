"""Grouping clumped rows into cells, so that codes are finer and whole cells can be skipped.

Any grouping gives the same answers. This one only tries to be quick.
"""

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.threads import spans
from vicinal.core.metrics.measuring import ruler_for
from vicinal.core.metrics.pairwise import distances_between
from vicinal.core.rows.scaling import as_measured
from vicinal.core.search.layout import starts_of
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

_MOST_CELLS = 256
_SAMPLES_PER_CELL = 8
_PROBES = 32
_CLUMPED = 3  # Cells pay when they bring rows this many times nearer to their center.


def sample_of(values: Array, size: int) -> Array:
    """Rows picked at random, since a stride can fall in step with the data."""
    if len(values) <= size:
        return values
    return np.asarray(values[np.random.default_rng(0).choice(len(values), size, replace=False)])


def find_cells(
    values: Array, scaling: Array, metric: Metric, rows_per_cell: int, cpu: Cpu, job: Job
) -> tuple[Array | None, Array]:
    """An order that puts each cell's rows together (None for one cell), and where each cell starts."""
    ruler, one_cell = ruler_for(metric, cpu), (None, np.array([0, len(values)]))
    most = min(_MOST_CELLS, len(values) // rows_per_cell)
    if most < 2:
        return one_cell
    sample = as_measured(sample_of(values, most * _SAMPLES_PER_CELL), scaling)

    def from_sample(probes: Array) -> Array:
        return distances_between(ruler, probes, sample, cpu, job).clip(max=1e300)

    ranked = np.sort(from_sample(sample[:_PROBES]), axis=1)
    if np.median(ranked[:, 1]) * _CLUMPED >= np.median(ranked[:, len(sample) * 3 // 4]):
        return one_cell

    # Each new center is the row farthest from those so far.
    centers, gaps, spreads = [0], np.full(len(sample), np.inf), []
    for _ in range(most):
        gaps = np.minimum(gaps, from_sample(sample[centers[-1:]])[0])
        spreads.append(np.sort(gaps)[len(gaps) * 9 // 10])
        centers.append(int(gaps.argmax()))
    if spreads[-1] * _CLUMPED >= spreads[0]:
        return one_cell
    enough = 1 + int(np.argmax(np.array(spreads) <= 1.5 * spreads[-1]))
    pivots, cells = sample[centers[:enough]], np.empty(len(values), np.uint8)
    for block in spans(len(values), 2**21 // (values.shape[1] + enough)):
        cells[block] = distances_between(ruler, as_measured(values[block], scaling), pivots, cpu, job).argmin(
            axis=1
        )
    return np.argsort(cells, kind="stable"), np.unique(starts_of(cells))
