"""Allocating and copying arrays."""

import ctypes
import math
from typing import Any

import numpy as np

from vicinal.core.machine.threads import in_parallel, spans
from vicinal.values.job import Job
from vicinal.values.table import Array

_LINE = 64
_BYTES_PER_TASK = 2**22


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Uninitialized, and starting on a cache line: a vector that straddles two loads half as fast."""
    spare = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _LINE, np.uint8)
    return np.ndarray(shape, dtype, spare, -ctypes.addressof(ctypes.c_char.from_buffer(spare.data)) % _LINE)


def copied(values: Array, order: Array | None, job: Job) -> Array:
    """A copy of the rows, or of those in `order`, made on every core."""
    copy = aligned((len(values if order is None else order), values.shape[1]), values.dtype)

    def copy_some(some: slice) -> None:
        if order is None:
            copy[some] = values[some]
        else:
            values.take(order[some], axis=0, out=copy[some], mode="clip")

    in_parallel(copy_some, spans(len(copy), _BYTES_PER_TASK // copy[0].nbytes), job)
    return copy
