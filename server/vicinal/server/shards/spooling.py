"""Room on disk for the rows of a fit that may not fit in the front's memory."""

import os
import tempfile

import numpy as np

from vicinal.values.errors import LimitExceeded
from vicinal.values.memory import size_text
from vicinal.values.table import Array


def spool(shape: tuple[int, int], dtype: np.dtype) -> Array:
    """An array in a nameless file, which goes when the array does."""
    size = shape[0] * shape[1] * dtype.itemsize
    try:
        with tempfile.TemporaryFile() as file:
            os.posix_fallocate(file.fileno(), 0, size)  # A full disk would otherwise end the process.
            return np.asarray(np.memmap(file, dtype, "r+", shape=shape))
    except (OSError, OverflowError) as error:
        raise LimitExceeded(
            f"a sharded fit keeps its {size_text(size)} of rows in the server's TMPDIR, which refused them "
            f"({getattr(error, 'strerror', error)}): make room there, or fit fewer rows and upsert the rest"
        ) from None
