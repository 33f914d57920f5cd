"""What is known of each row besides its features: a label, or targets."""

from typing import Any

import numpy as np

from vicinal.values.conversion import as_cells, as_table
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import CELL_TYPES, Array

_KINDS = {"text": str, "boolean": bool | np.bool_, "integer": int | np.integer, "float": float | np.floating}


def as_labels(data: Any) -> Array:
    """One label a row: an array of one of `CELL_TYPES`, or of `str` objects."""
    labels = np.array(data, dtype=object) if isinstance(data, list | tuple) else as_cells(data, "labels")
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InvalidInput(f"labels must be a flat list with one label a row, not of shape {labels.shape}")
    native = labels.dtype.newbyteorder("=") if labels.dtype.kind in "biuf" else None
    labels = labels.astype(native) if native is not None and native in CELL_TYPES else _of_one_kind(labels)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise _unusable_label(int(np.argmin(np.isfinite(labels))), "missing or infinite")
    return labels


def as_targets(data: Any) -> Array:
    """One float64 a row, or a table of them."""
    cells = data if hasattr(data, "columns") else as_cells(data, "targets")
    is_flat = isinstance(cells, np.ndarray) and cells.ndim == 1
    table = as_table(cells[:, np.newaxis] if is_flat else cells, "targets")
    table.require_exact("targets")
    if not table.columns:
        raise InvalidInput("the targets have no columns")
    return (table.values[:, 0] if is_flat else table.values).astype(np.float64)


def _of_one_kind(labels: Array) -> Array:
    items = list(labels) if labels.dtype.kind in "mM" else labels.tolist()
    kinds = {kind: _kind_of(kind) for kind in set(map(type, items))}
    if None in kinds.values() or len(set(kinds.values())) > 1:
        for row, item in enumerate(items):
            if kinds[type(item)] is None or item != item:
                raise _unusable_label(row, quoted(item))
            if kinds[type(item)] != kinds[type(items[0])]:
                raise _unusable_label(row, f"{quoted(item)}, but that of row 0 is {quoted(items[0])}")
    if "text" in kinds.values():
        texts = [str.__str__(item) for item in items]
        try:
            "".join(texts).encode()
        except UnicodeEncodeError as error:
            raise InvalidInput(f"a label is not valid Unicode: {error.reason}") from None
        return np.array(texts, dtype=object)
    if "integer" not in kinds.values():
        return np.array(items)
    try:
        return np.array(
            [int(item) for item in items], np.int64 if min(items) < 0 or max(items) < 2**63 else np.uint64
        )
    except OverflowError:
        raise InvalidInput("integer labels must fit in 64 bits: send larger ones as text") from None


def _kind_of(kind: type) -> str | None:
    if issubclass(kind, np.timedelta64):
        return None
    return next((name for name, members in _KINDS.items() if issubclass(kind, members)), None)


def _unusable_label(row: int, shown: str) -> InvalidInput:
    return InvalidInput(
        f"the label of row {row} is {shown}: labels must be all text, integers, floats or booleans"
    )
