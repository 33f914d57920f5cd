"""From what callers have (lists, arrays, pandas, Polars and Arrow tables) to a `Table`."""

import math
from collections.abc import Sequence, Sized
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import CELL_TYPES, Array, Table, inexact_integer, name_cell, not_finite

_EXACT_INTEGERS = 2.0**53


def as_table(data: Any, role: str) -> Table:
    """Read rows × columns. `role` names them in messages; a flat list of "queries" is one row."""
    if isinstance(data, Table):
        return data
    if role == "queries" and _is_row_of_frame(data):
        return _from_frame(data.to_frame().T, role)
    if hasattr(data, "columns"):
        return _from_frame(data, role)
    cells = as_cells(data, role)
    if cells.ndim == 1 and not cells.size:
        cells = cells.reshape(0, 0)
    elif cells.ndim == 1 and role == "queries":
        cells = cells[np.newaxis]
    if not cells.ndim:
        raise InvalidInput(f"the {role} must be a table (a list, array or data frame), not {quoted(data)}")
    if cells.ndim != 2:
        hint = "; write a single column as [[1], [2], [3]]" if cells.ndim == 1 else ""
        raise InvalidInput(
            f"the {role} must be a table of rows and columns, not of shape {cells.shape}{hint}"
        )
    return Table(_as_numbers(cells, role, None))


def as_cells(data: Any, role: str) -> Array:
    """An array of the cells as given. It holds objects wherever NumPy would have changed one."""
    if hasattr(data, "toarray"):
        raise InvalidInput(f"the {role} are a sparse matrix: pass a dense one, from its .toarray()")
    if np.ma.isMaskedArray(data) and data.mask.any():
        return np.array(data.tolist(), dtype=object)
    try:
        cells = np.asarray(data)
    except ValueError:
        raise _ragged(data, role) from None
    if isinstance(data, list | tuple) and cells.size:
        may_have_rounded = cells.dtype == np.float64 and np.abs(cells).max() >= _EXACT_INTEGERS
        if may_have_rounded or cells.dtype.kind in "US":
            return np.array(data, dtype=object)
    return cells


def _is_row_of_frame(data: Any) -> bool:
    """A pandas Series that names its features in its index, as `frame.iloc[0]` does."""
    return hasattr(data, "iloc") and data.ndim == 1 and data.index.inferred_type == "string"


def _from_frame(frame: Any, role: str) -> Table:
    keys = list(getattr(frame, "column_names", None) or frame.columns)
    names = tuple(keys) if keys and all(isinstance(key, str) for key in keys) else None
    Table(np.empty((0, len(keys))), names)  # A repeated name is refused before it is looked up.
    if not keys:
        return Table(np.empty((len(frame), 0)))
    shown = [str(key) for key in keys]
    columns = [
        _as_numbers(as_cells(frame[key], role).reshape(len(frame), 1), role, [name])
        if len(frame)
        else np.empty((0, 1))
        for key, name in zip(keys, shown, strict=True)
    ]
    if len({column.dtype for column in columns}) > 1:  # Joining them may turn integers into floats.
        for column, name in zip(columns, shown, strict=True):
            if column.dtype.kind != "f":
                Table(column, (name,)).require_exact(role)
    return Table(np.ascontiguousarray(np.stack([column[:, 0] for column in columns]).T), names)


def _as_numbers(cells: Array, role: str, names: Sequence[str] | None) -> Array:
    native = cells.dtype.newbyteorder("=") if cells.dtype.kind in "biuf" else None
    if native == np.float16:
        native = np.dtype(np.float32)
    if native is not None and native in CELL_TYPES:
        return np.require(cells, native, ["C", "A", "E"])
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
