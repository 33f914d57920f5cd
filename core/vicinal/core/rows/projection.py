"""From rows as they were sent to their principal components, which a model with PCA measures instead.

A component is Σ (standardized value − center) × weight, added left to right in float64 with nothing
fused. So a row has the same bits in any batch, and as a query it is at exactly 0 from itself.
"""

import math
from dataclasses import dataclass

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, kernel
from vicinal.core.machine.lanes import F64, I64, Value, Variable, constant, minimum, span
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.routines import Doubles, Int, routine
from vicinal.core.machine.threads import in_parallel, spans
from vicinal.core.rows.scaling import as_measured, as_sent
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.pca import Pca
from vicinal.values.table import Array

_LANES = 16
_CELLS_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class Projection:
    """`weights` is columns × components, whitening included. `variance_share` is what they explain."""

    asked: Pca
    center: Array
    weights: Array
    variance_share: float

    @property
    def components(self) -> int:
        return int(self.weights.shape[1])

    def apply(self, values: Array, scaling: Array, cpu: Cpu, job: Job) -> Array:
        """The components of rows as they were sent, in float64."""
        address = routine(multiply, cpu)
        projected = aligned((len(values), self.components), np.float64)

        def project(some: slice) -> None:
            block = as_measured(values[some], scaling)
            with np.errstate(all="ignore"):
                block -= self.center
            if _multiply(address, block, self.weights, projected[some]):
                raise InvalidInput("a principal component is too large for float64: scale the values down")

        in_parallel(project, spans(len(values), max(64, _CELLS_AT_ONCE // values.shape[1])), job)
        return projected

    def restore(self, projected: Array, scaling: Array) -> Array:
        """The points on the components' own plane that project to these, in the units of the rows as sent."""
        largest = np.abs(self.weights).max(axis=0)
        axes = self.weights / largest  # They are at right angles, so each can be undone alone.
        with np.errstate(all="ignore"):
            along = projected / largest / np.square(axes).sum(axis=0)
            measured = self.center + np.einsum("rc,fc->rf", along, axes)
        return as_sent(measured, scaling)


@kernel
def _multiply(address: int, block: Array, weights: Array, product: Array) -> int:
    return call(address, (block, len(block), len(weights), weights, weights.shape[1], product))


def multiply(
    cpu: Cpu, block: Doubles, count: Int, columns: Int, weights: Doubles, components: Int, product: Doubles
) -> Value:
    """One component to a lane. Returns whether any is not finite."""
    overflowed = Variable(constant(0, I64))
    height = 8 if cpu.wide else 2  # Each sum waits on its last addition, so several rows go at once.
    for component in span(0, components, _LANES):
        used = components - component
        for first in span(0, count, height):
            rows = [minimum(first + row, count - 1) for row in range(height)]
            sums = [Variable(constant(0, F64, _LANES)) for _ in rows]
            for column in span(0, columns):
                weight = (weights + (column * components + component)).load(_LANES, used)
                for row, total in zip(rows, sums, strict=True):
                    total.value += weight * block[row * columns + column]
            for row, total in zip(rows, sums, strict=True):
                (product + (row * components + component)).store(total.value, used)
                overflowed.value |= (~(abs(total.value) < math.inf)).mask()
    return overflowed.value
