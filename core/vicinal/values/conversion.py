"""From what callers have (lists, arrays, pandas, Polars and Arrow tables) to a `Table`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vicinal.values.cells import as_cells, as_numbers
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import CELL_TYPES, Array, Table, is_small

_ROWS_TURNED_AT_ONCE = 2000
_PLAIN_POLARS_TYPES = (["Float32"], ["Float64"], ["Int32"], ["Int64"], ["UInt8"])
_SHAPE_HINTS = {
    1: "; write one row as [[1, 2, 3]], and a single column as [[1], [2], [3]]",
    3: "; flatten each with .reshape(len(rows), -1)",
}


def as_table(data: Any, role: str, *, may_be_one_row: bool = False) -> Table:
    """Read rows × columns. `role` names them in messages. "queries" always `may_be_one_row`, given flat."""
    may_be_one_row = may_be_one_row or role == "queries"
    if type(data) is np.ndarray:
        cells = data
    elif isinstance(data, Table):
        return data
    elif may_be_one_row and _is_row_of_frame(data):  # First, since its features are attributes too.
        return _from_frame(data.to_frame().T, role)
    elif hasattr(data, "columns"):
        return _from_frame(data, role)
    else:
        cells = as_cells(data, role)
    if cells.ndim == 1 and not cells.size:
        cells = cells.reshape(0, 0)
    elif cells.ndim == 1 and _holds_vectors(cells):
        cells = as_cells(cells.tolist(), role)
    elif cells.ndim == 1 and may_be_one_row:
        cells = cells[np.newaxis]
    if not cells.ndim:
        raise InvalidInput(f"the {role} must be a table (a list, array or data frame), not {quoted(data)}")
    if cells.ndim != 2:
        hint = _SHAPE_HINTS[min(cells.ndim, 3)]
        raise InvalidInput(
            f"the {role} must be a table of rows and columns, not of shape {cells.shape}{hint}"
        )
    values = as_numbers(cells, role)
    return Table(values, is_copy=type(data) is list or not np.may_share_memory(values, cells))


def _is_row_of_frame(data: Any) -> bool:
    """A pandas Series that names its features in its index, as `frame.iloc[0]` does."""
    is_series = hasattr(data, "iloc") and data.ndim == 1
    return is_series and data.index.inferred_type == "string" and not _holds_vectors(data.array)


def _holds_vectors(column: Any) -> bool:
    """As a frame's column of embeddings does."""
    return len(column) > 0 and isinstance(column[0], list | tuple | np.ndarray)


def _from_frame(frame: Any, role: str) -> Table:
    labels = getattr(frame, "column_names", None) or frame.columns
    keys = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    names = tuple(keys) if keys and all(isinstance(key, str) for key in keys) else None
    Table(np.empty((0, len(keys))), names)  # A repeated name is refused before it is looked up.
    if not keys or not len(frame):
        return Table(np.empty((len(frame), len(keys))), names)
    values = _at_once(frame)
    return Table(_by_column(frame, keys, role) if values is None else values, names, is_copy=True)


def _at_once(frame: Any) -> Array | None:
    """A copy of the cells, if no column needs a look of its own. pandas and Polars hand out each slowly."""
    if hasattr(frame, "iloc"):
        types = set(frame.dtypes.tolist())
        if all(isinstance(each, np.dtype) and each in CELL_TYPES for each in types):
            values = np.array(frame.to_numpy(np.result_type(*types)), order="C")
            return values if len(types) == 1 or is_small(values) else None
    elif hasattr(frame, "to_series") and [str(each) for each in set(frame.dtypes)] in _PLAIN_POLARS_TYPES:
        return np.asarray(frame.to_numpy(order="c", writable=True))
    return None


def _column(frame: Any, key: Any, role: str) -> Array:
    cells = as_cells(frame[key], role)
    if cells.ndim > 1 or _holds_vectors(cells):
        raise InvalidInput(
            f"column {quoted(str(key))} of the {role} has several values a row: pass it alone, or drop it"
        )
    return as_numbers(cells[:, np.newaxis], role, [str(key)])


def _by_column(frame: Any, keys: Sequence[Any], role: str) -> Array:
    columns = [_column(frame, key, role) for key in keys]
    types = {column.dtype for column in columns}
    if len(types) > 1:  # Joining them may turn integers into floats.
        for column, key in zip(columns, keys, strict=True):
            if column.dtype.kind != "f":
                Table(column, (str(key),)).require_exact(role)
    values = np.empty((len(frame), len(keys)), np.result_type(*types))
    for start in range(0, len(values), _ROWS_TURNED_AT_ONCE):  # So few stay in the cache meanwhile.
        some = slice(start, start + _ROWS_TURNED_AT_ONCE)
        values[some] = np.concatenate([column[some] for column in columns]).reshape(len(keys), -1).T
    return values
