"""What rows are looked up by: their ids and their tags."""

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np

from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.outcomes import as_column
from vicinal.values.table import Array, Table

ID_TAG = "id"


def as_ids(given: Any) -> Array:
    """One id or several: an array of integers, or of `str` objects."""
    ids = as_column(as_list(given), "id")
    if not len(ids):
        return np.empty(0, np.int64)
    if ids.dtype.kind not in "iuO":
        raise InvalidInput(f"ids must be all integers or all text, not {quoted(ids.item(0))}")
    return ids


def as_list(given: Any) -> Any:
    """A lone value as a list of one, and a collection as something with an order."""
    if isinstance(given, Set | Iterator):
        return list(given)
    return one_as_list(given)


def one_as_list(given: Any) -> Any:
    is_lone = isinstance(given, str | bytes) or not hasattr(given, "__len__")
    return [given] if is_lone else np.atleast_1d(given) if isinstance(given, np.ndarray) else given


def as_unique_ids(given: Any) -> Array:
    if isinstance(given, Set):
        raise InvalidInput("a set has no order to match the rows by: give the ids as a list")
    ids = as_ids(given)
    keys = np.sort(sort_keys(ids))
    if np.count_nonzero(keys[1:] == keys[:-1]):
        [(repeated, count)] = Counter(ids.tolist()).most_common(1)
        if count > 1:
            first, second = np.flatnonzero(ids == np.array([repeated], ids.dtype))[:2]
            raise InvalidInput(
                f"rows {first} and {second} both have the id {quoted(repeated)}: ids must be unique"
            )
    return ids


def sort_keys(ids: Array) -> Array:
    """Integers stand for themselves, and a text has its hash, which another may share."""
    return np.fromiter(map(hash, ids.tolist()), np.int64, len(ids)) if ids.dtype == object else ids


def as_tags(given: Any) -> dict[str, Array]:
    """Each tag's values by its name, from a mapping or from the columns of a table."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) and not hasattr(given, "columns"):
        raise InvalidInput(
            f'tags must map each name to one value a row, as {{"size": [1, 2]}}, not {quoted(given)}'
        )
    names = given if isinstance(given, Mapping) else getattr(given, "column_names", given.columns)
    for name in names:
        if not isinstance(name, str) or not name or not name.isprintable():
            raise InvalidInput(f"a tag's name must be printable text, not {quoted(name)}")
        if name == ID_TAG:
            raise InvalidInput("no tag can be named 'id', which stands for the rows' ids: rename it")
    return {name: as_tag_values(given[name], f"{quoted(name)} tag") for name in names}


def as_tag_values(given: Any, noun: str) -> Array:
    """Like labels, except that integers may stand among floats."""
    if isinstance(given, list | tuple) and set(map(type, given)) == {int, float}:
        Table(as_column([item if type(item) is int else 0 for item in given], noun)[:, None]).require_exact(
            f"{noun}s"
        )
        given = np.array(given, np.float64)
    return as_column(given, noun)
