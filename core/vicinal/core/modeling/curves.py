"""Where a curve bends."""

import numpy as np

from vicinal.values.table import Array


def elbow(x: Array, y: Array) -> int:
    """The place at which a falling curve lies farthest below its chord, or else first reaches its end."""
    sag = np.interp(x, x[[0, -1]], y[[0, -1]]) - y
    return int(sag.argmax() if sag.max() > 0 else y.argmin())
