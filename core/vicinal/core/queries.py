"""The queries of one call, read a block at a time, so that their float64 copy stays small."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vicinal.core.rows.scaling import as_measured
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array, name_cell

Project = Callable[[Array], Array]


@dataclass(eq=False, slots=True)
class Queries:
    """When they are stored rows, `own` holds their positions. `project` stands for a model's PCA."""

    count: int
    columns: int
    as_sent: Callable[[slice | Array], Array]
    scaling: Array
    own: Array | None = None
    project: Project | None = None

    def as_measured(self, some: slice | Array) -> Array:
        values = self.as_sent(some)
        return as_measured(values, self.scaling) if self.project is None else self.project(values)


def require_scalable(values: Array, scaling: Array, names: tuple[str, ...] | None, role: str) -> None:
    if len(scaling) and len(values):
        ends = as_measured(np.stack([values.min(axis=0), values.max(axis=0)]), scaling)
        if not np.isfinite(ends).all():
            end, column = np.argwhere(~np.isfinite(ends))[0]
            row = int(values[:, column].argmax() if end else values[:, column].argmin())
            raise InvalidInput(
                f"{name_cell(role, row, column, names)} is too large for float64 once standardized: "
                "check that its units are those of the fitted rows"
            )
