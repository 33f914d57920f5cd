"""A quick float32 power, for Minkowski's filter."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from vicinal.core.machine.lanes import F32, I32, Value, maximum, minimum, multiply_add, rounded
from vicinal.values.table import Array

LOG_ERROR = EXP_ERROR = 1.5e-4
"""The absolute error of the logarithm and the relative error of 2ˣ. A test tries every mantissa."""

LARGEST_EXPONENT = 100


def rough_power(base: Value, exponent: Value) -> Value:
    """base ** exponent, held within 2 ** ±100. A base below 2⁻¹²⁶ counts as about that."""
    bits = base.view(I32)
    fraction = (bits & 0x7FFFFF | 0x3F800000).view(F32) - 1.5
    logarithm = (bits >> 23).to(F32) + _polynomial(lambda x: np.log2(x + 1.5) - 127, 4, fraction)
    scaled = minimum(maximum(logarithm * exponent, -LARGEST_EXPONENT), LARGEST_EXPONENT)
    whole = rounded(scaled)
    return (_polynomial(np.exp2, 3, scaled - whole).view(I32) + (whole.to(I32) << 23)).view(F32)


def _polynomial(function: Callable[[Array], Array], degree: int, x: Value) -> Value:
    """A stand-in for the function on [-1/2, 1/2]."""
    fitted = Chebyshev.interpolate(function, degree, [-0.5, 0.5]).convert(kind=Polynomial)
    *lower, leading = np.asarray(fitted.coef, np.float64).tolist()
    total = x.like(leading)
    for coefficient in reversed(lower):
        total = multiply_add(total, x, coefficient)
    return total
