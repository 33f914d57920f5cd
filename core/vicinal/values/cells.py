"""From cells as they were given to numbers, with none changed on the way."""

import math
from collections.abc import Sequence, Sized
from contextlib import suppress
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import CELL_TYPES, Array, inexact_integer, is_small, name_cell, not_finite

_PLAIN_NUMBERS = {bool, int, float}


def as_cells(data: Any, role: str) -> Array:
    """An array of the cells as given. It holds objects wherever NumPy would have changed one."""
    if hasattr(type(data), "toarray"):
        raise InvalidInput(f"the {role} are a sparse matrix: pass a dense one, from its .toarray()")
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        return np.array(data.tolist(), dtype=object)
    try:
        cells = np.asarray(data)
    except ValueError:
        raise _ragged(data, role) from None
    if isinstance(data, list | tuple):
        may_have_rounded = cells.dtype == np.float64 and not is_small(cells)
        if may_have_rounded or cells.dtype.kind in "US":
            return np.array(data, dtype=object)
    return cells


def as_numbers(cells: Array, role: str, names: Sequence[str] | None = None) -> Array:
    """Rows × columns, C-contiguous and of one of `CELL_TYPES`."""
    native = cells.dtype.newbyteorder("=") if cells.dtype.kind in "biuf" else None
    if native == np.float16:
        native = np.dtype(np.float32)
    if native is not None and native in CELL_TYPES:
        return np.array(cells, native, order="C", copy=None if cells.flags.aligned else True)
    if cells.dtype == object and set(map(type, cells.flat)) <= _PLAIN_NUMBERS:
        with suppress(OverflowError):
            if is_small(numbers := cells.astype(np.float64, order="C")):
                return numbers
    numbers = np.empty(cells.shape)
    for (row, column), cell in np.ndenumerate(cells):
        numbers[row, column] = cell if type(cell) is float else _as_float(cell, role, row, column, names)
    return numbers


def _as_float(cell: Any, role: str, row: int, column: int, names: Sequence[str] | None) -> float:
    if isinstance(cell, Integral) and not isinstance(cell, np.timedelta64):
        whole = int(cell)
        if whole.bit_length() > 1023 or float(whole) != whole:
            raise inexact_integer(name_cell(role, row, column, names), whole)
        return float(whole)
    if isinstance(cell, Real | Decimal | np.bool_) and not isinstance(cell, np.timedelta64):
        return float(cell)
    place = name_cell(role, row, column, names)
    if cell is None:
        raise not_finite(place, math.nan)
    shown = f"text ({quoted(str(cell))})" if isinstance(cell, str) else quoted(cell)
    raise InvalidInput(
        f"{place} is {shown}, not a real number: encode that column as numbers or leave it out"
    )


def _ragged(rows: Any, role: str) -> InvalidInput:
    widths = [len(row) if isinstance(row, Sized) else 1 for row in rows]
    for row, width in enumerate(widths):
        if width != widths[0]:
            return InvalidInput(
                f"the {role} are ragged: row {row} has {width} values, but row 0 has {widths[0]}"
            )
    return InvalidInput(f"the {role} are ragged: each row must be a flat list of numbers")
