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
    return (
        cast if cast is given or is_exact.all() else given.astype(np.promote_types(given.dtype, held.dtype))
    )


def keys_as_held(given: Array, held: Array, plural: str, *, may_become_floats: bool = False) -> Array:
    """`as_held` for ids, labels and tags."""
    if given.dtype == held.dtype:
        return given
    require_kind(given, held, plural)
    if held.dtype == np.float32:
        return _as_float32(given, plural)
    cast = as_held(given, held)
    became_floats = cast.dtype.kind == "f" and held.dtype.kind != "f"
    if (became_floats and not may_become_floats) or not as_type(given, cast.dtype)[1].all():
        misfit = given.item(int(np.argmin(as_type(given, held.dtype)[1])))
        raise InvalidInput(f"this model's {plural} are of type {held.dtype}, which cannot hold {misfit}")
    return cast


def _as_float32(given: Array, plural: str) -> Array:
    """0.1 means the 0.1 that is there. As float64 it would no longer be 0.1, so this type never widens."""
    rounded, is_exact = as_type(given, np.dtype(np.float32))
    if given.dtype == np.float64:
        is_exact = is_exact | (rounded.astype(str).astype(np.float64) == given)
    if not is_exact.all():
        misfit = given.item(int(np.argmin(is_exact)))
        raise InvalidInput(
            f"this model's {plural} are of type float32, which cannot hold {misfit}: "
            "send float32, or fit the model again with float64"
        )
    return rounded
