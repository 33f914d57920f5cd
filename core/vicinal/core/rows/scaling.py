"""Standardizing: each column's mean and deviation, and the one formula that applies them.

A scaling is 3 × columns: a power of two that brings the column near 1, so that no square overflows
or vanishes, and then the mean and the deviation in those units.
"""

from typing import Any

import numpy as np

from vicinal.core.machine.kernels import kernel
from vicinal.core.machine.threads import spans
from vicinal.values.job import Job
from vicinal.values.metric import Metric
from vicinal.values.table import Array

UNSCALED = np.empty((0, 0))

_CELLS_AT_ONCE = 2**16


def standardized(values: Any, shrink: Any, mean: Any, deviation: Any) -> Any:
    return (values * shrink - mean) / deviation


def scaling_under(metric: Metric, scaling: Array) -> Array:
    """Hamming compares the values as they were sent."""
    return UNSCALED if metric.name == "hamming" else scaling


def as_measured(values: Array, scaling: Array) -> Array:
    """A float64 copy of the values as the metrics see them."""
    widened = values.astype(np.float64, order="C")
    if not len(scaling):
        return widened
    with np.errstate(all="ignore"):
        return np.asarray(standardized(widened, *scaling))


def as_sent(measured: Array, scaling: Array) -> Array:
    """The way back from `as_measured`."""
    if not len(scaling):
        return measured
    shrink, mean, deviation = scaling
    return np.asarray((measured * deviation + mean) / shrink)


def fit_scaling(values: Array, job: Job) -> Array:
    """Sums run down each column in stored order, so chunks and threads cannot change them."""
    least, most = values.min(axis=0).astype(np.float64), values.max(axis=0).astype(np.float64)
    shrink = np.ldexp(1.0, -np.frexp(np.maximum(-least, most))[1].clip(-1000, 1000))
    mean = _mean_power(values, shrink, np.zeros_like(shrink), False, job)
    deviation = np.sqrt(_mean_power(values, shrink, mean, True, job))
    flat = least == most
    return np.array([np.where(flat, 1, shrink), np.where(flat, least, mean), np.where(flat, 1, deviation)])


def _mean_power(values: Array, shrink: Array, origin: Array, squared: bool, job: Job) -> Array:
    sums, lost = np.zeros_like(shrink), np.zeros_like(shrink)
    for block in spans(len(values), _CELLS_AT_ONCE // values.shape[1]):
        job.check()
        _accumulate(values[block].astype(np.float64), shrink, origin, squared, sums, lost)
    return np.asarray((sums + lost) / len(values))


@kernel
def _accumulate(block: Array, shrink: Array, origin: Array, squared: bool, sums: Array, lost: Array) -> None:
    """Add up the columns, and beside them what each addition rounded away (Knuth's two-sum)."""
    for row in range(len(block)):
        for column in range(len(sums)):
            gap = block[row, column] * shrink[column] - origin[column]
            term = gap * gap if squared else gap
            total = sums[column] + term
            taken = total - sums[column]
            lost[column] += (sums[column] - (total - taken)) + (term - taken)
            sums[column] = total
