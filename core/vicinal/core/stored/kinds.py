"""Bringing ids, labels, tags and cells to the types that a model already holds."""

import numpy as np

from vicinal.core.stored.columns import as_type
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import Array

_KINDS = {"O": "text", "b": "booleans", "i": "numbers", "u": "numbers", "f": "numbers"}


def require_kind(given: Array, held: Array, plural: str) -> None:
    """Text never equals a number, so mixing them is a mistake that would otherwise just match nothing."""
    if len(given) and _KINDS[given.dtype.kind] != _KINDS[held.dtype.kind]:
        raise InvalidInput(
            f"this model's {plural} are {_KINDS[held.dtype.kind]}, but {quoted(given.item(0))} is not: "
            "send them as they were fitted"
        )


def as_held(given: Array, held: Array) -> Array:
    """The values in the model's type if that loses nothing, and otherwise in one that takes both."""
    cast, is_exact = as_type(given, held.dtype)
    return cast if is_exact.all() else given.astype(np.promote_types(given.dtype, held.dtype))


def keys_as_held(given: Array, held: Array, plural: str, *, may_become_floats: bool = False) -> Array:
    """`as_held` for ids, labels and tags."""
    require_kind(given, held, plural)
    if held.dtype == np.float32 and given.dtype == np.float64:
        with np.errstate(over="ignore"):
            rounded = given.astype(np.float32)
        if (rounded.astype(str).astype(np.float64) == given).all():  # 0.1 means the 0.1 that is there.
            return rounded
    cast = as_held(given, held)
    became_floats = cast.dtype.kind == "f" and held.dtype.kind != "f"
    if (became_floats and not may_become_floats) or not as_type(given, cast.dtype)[1].all():
        misfit = given.item(int(np.argmin(as_type(given, held.dtype)[1])))
        raise InvalidInput(f"this model's {plural} are of type {held.dtype}, which cannot hold {misfit}")
    return cast
