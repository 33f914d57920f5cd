"""A table of numbers, and the checks that its cells and names must pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vicinal.values.errors import InvalidInput, quoted

Array: TypeAlias = NDArray[Any]

CELL_TYPES = tuple(
    map(np.dtype, ("bool", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "float32", "float64"))
)
_CELLS_CHECKED_AT_ONCE = 2**18


def name_cell(role: str, row: int, column: int, names: Sequence[str] | None) -> str:
    return f"row {row}, column {column if names is None else quoted(names[column])} of the {role}"


@dataclass(frozen=True, eq=False)
class Table:
    """Rows × columns, C-contiguous and of one of `CELL_TYPES`. No caller holds one that `is_copy`."""

    values: Array
    names: tuple[str, ...] | None = None
    is_copy: bool = False

    def __post_init__(self) -> None:
        if self.values.dtype == bool and (octets := self.values.view(np.uint8)).max(initial=0) > 1:
            # Any byte but 0 is true (Pillow writes 255), and kernels read the bytes.
            object.__setattr__(self, "values", octets > 0)
        if self.names is None:
            return
        if len(self.names) != self.columns:
            raise InvalidInput(f"there are {len(self.names)} feature names for {self.columns} columns")
        if len(set(self.names)) < self.columns:
            [(name, count)] = Counter(self.names).most_common(1)
            raise InvalidInput(f"{count} columns are named {quoted(name)}: give each its own name")

    def __len__(self) -> int:
        return len(self.values)

    @property
    def columns(self) -> int:
        return int(self.values.shape[1])

    def require_exact(self, role: str) -> None:
        """Refuse a cell that is not exactly a finite float64."""
        values, is_float = self.values, self.values.dtype.kind == "f"
        if not is_float and (values.itemsize < 8 or is_small(values)):
            return
        step = _CELLS_CHECKED_AT_ONCE // max(values.shape[1], 1) + 1
        for start in range(0, len(values), step):
            block = values[start : start + step]
            sound = np.isfinite(block) if is_float else _fits_float64(block)
            if np.count_nonzero(sound) < sound.size:
                row, column = np.argwhere(~sound)[0]
                value = block[row, column].item()
                place = name_cell(role, start + row, column, self.names)
                raise not_finite(place, value) if is_float else inexact_integer(place, value)

    def aligned(self, columns: int, names: tuple[str, ...] | None, role: str) -> Array:
        """The checked values, with their columns in the order of the rows that they will meet."""
        if not len(self):
            return np.empty((0, columns))
        self.require_exact(role)
        if names is not None and self.names is not None and names != self.names:
            return self.values.take(_places_of(names, self.names, role), axis=1)
        if self.columns != columns:
            raise InvalidInput(
                f"the {role} have {self.columns} columns, but the rows they meet have {columns}"
            )
        return self.values


def is_small(numbers: Array) -> bool:
    """Whether they all lie where float64 holds every integer."""
    return bool(numbers.min(initial=0).item() > -(2**53) and numbers.max(initial=0).item() < 2**53)


def not_finite(place: str, value: float) -> InvalidInput:
    what = "NaN or missing" if np.isnan(value) else f"infinite ({value})"
    return InvalidInput(f"{place} is {what}: every value must be finite, so fill it in or drop the row")


def inexact_integer(place: str, value: int) -> InvalidInput:
    return InvalidInput(
        f"{place} is the integer {quoted(value)}, which float64 cannot hold exactly: "
        "subtract an offset, or convert to floats to accept the rounding"
    )


def _fits_float64(integers: Array) -> Array:
    """Whether at most 53 bits lie between each integer's highest and lowest set bits."""
    size = np.abs(integers).view(np.uint64)
    return np.asarray(size >> np.uint64(53) < np.maximum(size & -size, np.uint64(1)))


def _places_of(wanted: tuple[str, ...], given: tuple[str, ...], role: str) -> list[int]:
    places, known = {name: place for place, name in enumerate(given)}, set(wanted)
    faults = {
        "lack": [name for name in wanted if name not in places],
        "have the extra": [name for name in given if name not in known],
    }
    if said := [f"{fault} features {quoted(names)}" for fault, names in faults.items() if names]:
        raise InvalidInput(f"the {role} {' and '.join(said)}: features are matched by name, in any order")
    return [places[name] for name in wanted]
