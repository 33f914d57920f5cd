"""From rows as they were sent to their principal components, which a model with PCA measures instead.

A component is Σ (standardized value − center) × weight, added left to right in float64 with nothing
fused. So a row has the same bits in any batch, and as a query it is at exactly 0 from itself.
"""

from dataclasses import dataclass

import numpy as np

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.memory import aligned
from vicinal.core.machine.threads import in_parallel, spans
from vicinal.core.rows.products import project_into
from vicinal.core.rows.scaling import as_sent
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Job
from vicinal.values.pca import Pca
from vicinal.values.table import Array

_PRODUCTS_PER_TASK = 2**25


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
        projected = aligned((len(values), self.components), np.float64)

        def project(some: slice) -> None:
            if not project_into(projected[some], values[some], scaling, self.center, self.weights, cpu):
                raise InvalidInput("a principal component is too large for float64: scale the values down")

        a_row = (values.shape[1] + 16) * (self.components + 16)
        in_parallel(project, spans(len(values), max(64, _PRODUCTS_PER_TASK // a_row)), job)
        return projected

    def restore(self, projected: Array, scaling: Array) -> Array:
        """The points on the components' own plane that project to these, in the units of the rows as sent."""
        largest = np.abs(self.weights).max(axis=0)
        axes = self.weights / largest  # They are at right angles, so each can be undone alone.
        with np.errstate(all="ignore"):
            along = projected / largest / np.square(axes).sum(axis=0)
            measured = self.center + np.einsum("rc,fc->rf", along, axes)
        return as_sent(measured, scaling)
