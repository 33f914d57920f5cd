"""What the engine takes on trust of a stored model. Its kernels check no bounds."""

import numpy as np

from vicinal.core.stored.header import Header
from vicinal.core.stored.records import Change, Records
from vicinal.values.table import Array


def is_sound_header(header: Header) -> bool:
    columns, center, weights = header.columns, header.pca_center, header.pca_weights
    if header.pca_keep is not None:
        if center is None or weights is None or not (_are_floats(center) and _are_floats(weights)):
            return False
        if center.shape != (columns,) or weights.ndim != 2 or not weights.size or len(weights) != columns:
            return False
    is_named = header.feature_names is None or len(header.feature_names) == columns
    is_scaled = _are_floats(header.scaling) and header.scaling.shape in ((0, 0), (3, columns))
    return columns > 0 and is_named and is_scaled and (header.shards is None or header.shards > 0)


def is_sound_change(change: Change, blank: Records) -> bool:
    """`blank` has the model's shapes."""
    if change.tags.keys() != blank.tags.keys() or change.sequences.ndim != 1:
        return False
    pairs = [(getattr(change, name), getattr(blank, name)) for name in ("rows", "ids", "labels", "targets")]
    pairs += [(change.tags[name], held) for name, held in blank.tags.items()]
    return (
        all(_is_like(values, held, len(change)) for values, held in pairs)
        and _are_sequences(change.sequences, change.next_sequence)
        and _are_sequences(change.removed, change.next_sequence)
    )


def _are_floats(values: Array) -> bool:
    return values.dtype == np.float64 and bool(np.isfinite(values).all())


def _is_like(values: Array | None, held: Array | None, rows: int) -> bool:
    if values is None or held is None:
        return values is held
    return values.shape == (rows, *held.shape[1:]) and (values.dtype == object) == (held.dtype == object)


def _are_sequences(numbers: Array, end: int) -> bool:
    if numbers.dtype != np.int64 or numbers.ndim != 1:
        return False
    return not len(numbers) or bool(
        numbers[0] >= 0 and numbers[-1] < end and (numbers[1:] > numbers[:-1]).all()
    )
