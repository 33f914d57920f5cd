"""Text as a feature, which Hamming can compare once it is a number."""

import hashlib
from collections.abc import Sequence
from functools import cache

import numpy as np

from vicinal.cli.reading.sheet import Sheet, composed
from vicinal.values.table import Array


def with_categories(sheet: Sheet, values: Array, features: Sequence[int], blanks: set[str | None]) -> Array:
    unread = ~np.isfinite(values[:, : len(features)])
    if not (places := np.flatnonzero(unread.any(axis=0)).tolist()):
        return values
    coded, code = values.astype(np.float64), cache(_category_code)
    for place, cells in zip(places, sheet.read([], [features[place] for place in places])[1], strict=True):
        rows = np.flatnonzero(unread[:, place])
        rows = rows[np.array([isinstance(cell, str) and cell not in blanks for cell in cells[rows]], bool)]
        coded[rows, place] = list(map(code, cells[rows]))
    return coded


def _category_code(text: str) -> float:
    """A float above 2²⁵⁶ made of 61 bits of a hash, so that any two files agree on it."""
    bits = int.from_bytes(hashlib.blake2b(composed(text).encode(), digest_size=8).digest()) >> 3
    return float(np.uint64(bits + (0x500 << 52)).view(np.float64))
