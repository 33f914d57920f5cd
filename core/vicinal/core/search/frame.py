"""Where and at what scale the filters look at the rows."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vicinal.core.machine.kernels import plain_or_inner
from vicinal.core.rows.scaling import as_measured
from vicinal.core.search.cells import sample_of
from vicinal.core.search.filters.encodings import HUGE, INFLATE, TILE_ROWS, TINY
from vicinal.values.metric import Metric
from vicinal.values.table import Array

_SAMPLES_PER_CELL = 400


class Frame(NamedTuple):
    """Each cell's slots, tiles, center and grid step. `unit`, a power of two, brings coordinates near 1.

    Any centers and unit give the same answers. Under cosine, rows are first put `on_sphere`, at length 1.
    """

    starts: Array
    first_tiles: Array
    centers: Array
    grid_steps: Array
    unit: float
    on_sphere: bool


class Space(NamedTuple):
    """A filter space: a distance d is (`factor` × d) ** `exponent` there, and the triangle inequality holds.

    `slack` and `INFLATE` cover the definition's own rounding, for both rows of a comparison.
    """

    factor: float
    exponent: float
    slack: float


@plain_or_inner
def widened(space: Space, bound: Any) -> Any:
    """A row that is past this, in filter space, measures strictly farther than one at `bound`."""
    return bound * INFLATE + space.slack


@plain_or_inner
def in_space(space: Space, distance: Any) -> Any:
    scaled = distance * space.factor
    return scaled if space.exponent == 1 else scaled**space.exponent


def space_of(metric: Metric, frame: Frame) -> Space:
    columns = frame.centers.shape[1]
    if metric.name == "cosine":
        # The chord between unit rows is √(2d). The definition is off by under (columns + 4) × 2⁻⁵²,
        # whatever d is, which moves a chord by at most the root of twice that.
        return Space(2 * frame.unit**2, 0.5, frame.unit * math.sqrt((columns + 4) * 2.0**-47))
    factor = {"hamming": float(columns), "canberra": 1.0}.get(metric.name, frame.unit)
    return Space(factor, min(metric.p or 1.0, 1.0), TINY)


def fit_frame(values: Array, scaling: Array, starts: Array, on_sphere: bool) -> Frame:
    centers, sizes = [], []
    with np.errstate(all="ignore"):
        for start, stop in pairwise(starts):
            sample = as_measured(sample_of(values[start:stop], _SAMPLES_PER_CELL), scaling)
            if on_sphere:
                sample = np.nan_to_num(
                    sample / np.linalg.norm(sample, axis=1, keepdims=True), posinf=0, neginf=0
                )
            centers.append(_center_of(sample))
            sizes.append(np.sort(np.abs(sample - centers[-1]).max(axis=1)))
        every_size = np.sort(np.concatenate(sizes))
        typical = every_size[every_size > 0][np.count_nonzero(every_size) // 2 :][:1].sum()
        most = 20 if on_sphere else 900
        unit = 2.0 ** min(max(-math.frexp(typical)[1], -most), most)
        steps = np.array([each[len(each) * 99 // 100] for each in sizes]) * unit / 127
    first_tiles = np.concatenate([[0], np.cumsum(-(-np.diff(starts) // TILE_ROWS))])
    exact_steps = steps.clip(TINY, HUGE).astype(np.float32).astype(np.float64)
    return Frame(starts, first_tiles, np.array(centers), exact_steps, unit, on_sphere)


def _center_of(sample: Array) -> Array:
    """Each column's median, which an outlier cannot drag as it would a mean."""
    return np.sort(sample.T, axis=1)[:, len(sample) // 2].copy()
