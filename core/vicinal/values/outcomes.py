"""What is known of each row besides its features: a label, or targets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vicinal.values.cells import as_cells
from vicinal.values.conversion import as_table
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import CELL_TYPES, Array

_KINDS = {"text": str, "boolean": bool | np.bool_, "integer": int | np.integer, "float": float | np.floating}


def as_labels(data: Any) -> Array:
    return as_column(data, "label")


def as_column(data: Any, noun: str) -> Array:
    """One item a row: an array of one of `CELL_TYPES`, or of `str` objects. `noun` names one in messages."""
    is_list = isinstance(data, list | tuple)
    if is_list and data and isinstance(data[0], str):
        return _of_one_kind(data, noun)
    items = np.array(data, dtype=object) if is_list else as_cells(data, f"{noun}s")
    if items.ndim == 2 and items.shape[1] == 1:
        items = items[:, 0]
    if items.ndim != 1:
        raise InvalidInput(f"{noun}s must be a flat list with one {noun} a row, not of shape {items.shape}")
    native = items.dtype.newbyteorder("=") if items.dtype.kind in "biuf" else None
    if native is not None and native in CELL_TYPES:
        items = items.astype(native)
    else:
        items = _of_one_kind(list(items) if items.dtype.kind in "mM" else items.tolist(), noun)
    if items.dtype.kind == "f" and not np.isfinite(items).all():
        raise _unusable(noun, int(np.argmin(np.isfinite(items))), "missing or infinite")
    return items


def as_targets(data: Any) -> Array:
    """One float64 a row, or a table of them."""
    cells = data if hasattr(data, "columns") else as_cells(data, "targets")
    is_flat = isinstance(cells, np.ndarray) and cells.ndim == 1
    table = as_table(cells[:, np.newaxis] if is_flat else cells, "targets")
    table.require_exact("targets")
    if not table.columns:
        raise InvalidInput("the targets have no columns")
    return (table.values[:, 0] if is_flat else table.values).astype(np.float64)


def _of_one_kind(items: Sequence[Any], noun: str) -> Array:
    kinds = {kind: _kind_of(kind) for kind in set(map(type, items))}
    if None in kinds.values() or len(set(kinds.values())) > 1:
        for row, item in enumerate(items):
            if kinds[type(item)] is None or item != item:
                raise _unusable(noun, row, quoted(item))
            if kinds[type(item)] != kinds[type(items[0])]:
                raise _unusable(noun, row, f"{quoted(item)}, but that of row 0 is {quoted(items[0])}")
    if "text" in kinds.values():
        texts = items if kinds.keys() == {str} else list(map(str.__str__, items))
        try:
            "".join(texts).encode()
        except UnicodeEncodeError as error:
            raise InvalidInput(f"one of the {noun}s is not valid Unicode: {error.reason}") from None
        return np.fromiter(texts, object, len(texts))
    if "integer" not in kinds.values():
        return np.array(items)
    try:
        wholes = items if kinds.keys() == {int} else list(map(int, items))
        return np.array(wholes, np.int64 if max(wholes) < 2**63 or min(wholes) < 0 else np.uint64)
    except OverflowError:
        raise InvalidInput(f"integer {noun}s must fit in 64 bits: send larger ones as text") from None


def _kind_of(kind: type) -> str | None:
    if issubclass(kind, np.timedelta64):
        return None
    return next((name for name, members in _KINDS.items() if issubclass(kind, members)), None)


def _unusable(noun: str, row: int, shown: str) -> InvalidInput:
    return InvalidInput(
        f"the {noun} of row {row} is {shown}: {noun}s must be all text, integers, floats or booleans, "
        "so fill in any that is missing, and send dates as ISO text or numbers"
    )
