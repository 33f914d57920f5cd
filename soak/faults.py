"""What makes a soak fail."""

from typing import Any

import numpy as np


class Fault(Exception):
    """The server answered wrongly, failed, hung or grew."""


class Stuck(Fault):
    """A call that does not end."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Fault(fault)


def require_same(found: Any, expected: Any, what: str) -> None:
    require(np.array_equal(found, expected), f"wrong {what}")


def require_close(found: Any, expected: Any, what: str) -> None:
    """For sums across rows, whose order is not defined."""
    is_close = np.shape(found) == np.shape(expected) and np.allclose(found, expected, rtol=1e-9, atol=1e-9)
    require(is_close, f"wrong {what}")
