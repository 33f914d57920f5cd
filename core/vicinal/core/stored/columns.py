"""How a segment holds its ids, labels and tags."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vicinal.values.keys import sort_keys
from vicinal.values.table import Array


class Coded(NamedTuple):
    """A column as its sorted distinct values, and each row's number among them in the narrowest type."""

    distinct: Array
    codes: Array
    bytes: int

    @classmethod
    def of(cls, values: Array) -> "Coded":
        if values.dtype == object:
            distinct, codes = _number_texts(values.tolist())
        elif (
            values.dtype.kind in "iu" and len(values) and int(values.max()) - int(values.min()) < len(values)
        ):
            distinct, codes = _number_close_integers(values)
        else:
            distinct, codes = np.unique(values, return_inverse=True)
        codes = codes.astype(np.min_scalar_type(len(distinct)))  # Their number must fit too.
        return cls(distinct, codes, bytes_of(distinct) + codes.nbytes)

    def at(self, positions: Array) -> Array:
        return np.asarray(self.distinct.take(self.codes[positions]))


def _number_texts(texts: list[str]) -> tuple[Array, Array]:
    """Hashing text is far quicker than sorting it."""
    code_of = {text: code for code, text in enumerate(sorted(dict.fromkeys(texts)))}
    return np.array(list(code_of), object), np.fromiter(map(code_of.__getitem__, texts), np.int64, len(texts))


def _number_close_integers(values: Array) -> tuple[Array, Array]:
    """Counting is far quicker than sorting. An offset that wraps around is right once it is unsigned."""
    least = values.min()
    offsets = (values - least).view(f"u{values.itemsize}").astype(np.int64)
    is_used = np.bincount(offsets) > 0
    return np.flatnonzero(is_used).astype(values.dtype) + least, (np.cumsum(is_used) - 1).take(offsets)


def united(columns: Sequence[Array]) -> tuple[Array, list[Array]]:
    """The union of sorted, distinct columns of one type, and where in it each one's values are."""
    if len(columns) == 1:
        return columns[0], [np.arange(len(columns[0]))]
    longest = max(columns, key=len)  # It is not sorted again.
    others = Coded.of(np.concatenate([longest[:0], *(each for each in columns if each is not longest)]))
    extra = np.delete(others.distinct, places_among(longest, others.distinct)[0])
    places = longest.searchsorted(extra)
    every = np.insert(longest, places, extra)
    kept = np.delete(np.arange(len(every)), places + np.arange(len(places)))
    return every, [kept if each is longest else every.searchsorted(each) for each in columns]


class Ids:
    """Unique ids, in stored order, that can be looked up. Text is ordered by its hash."""

    def __init__(self, ids: Array) -> None:
        self.all, self._keys, self._order = ids, sort_keys(ids), None
        self.bytes = bytes_of(ids)
        if (self._keys[1:] < self._keys[:-1]).any():
            self._order = np.argsort(self._keys).astype(np.int32)
            self._keys = self._keys[self._order]
            self.bytes += self._keys.nbytes + self._order.nbytes
        self.are_ascending = ids.dtype != object and self._order is None
        self._are_consecutive = (
            ids.dtype == np.int64 and self.are_ascending and int(ids[-1]) - int(ids[0]) < len(ids)
        )

    def at(self, positions: Array) -> Array:
        return np.asarray(positions + self.all[0] if self._are_consecutive else self.all[positions])

    def find(self, wanted: Array) -> tuple[Array, Array]:
        """Which of the wanted ids are here, and at what positions."""
        if wanted.dtype != object:
            return self._find_integers(wanted)
        keys = sort_keys(wanted)
        starts, stops = (self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right"))
        counts = stops - starts  # Different texts may share a hash.
        which = np.repeat(np.arange(len(wanted)), counts)
        positions = self._positions(np.arange(len(which)) + (stops - np.cumsum(counts))[which])
        is_same = self.all[positions] == wanted[which]
        return which[is_same], positions[is_same]

    def _find_integers(self, wanted: Array) -> tuple[Array, Array]:
        which, places = places_among(self._keys, wanted)
        return which, self._positions(places)

    def _positions(self, places: Array) -> Array:
        return places if self._order is None else self._order[places].astype(np.int64)


def places_among(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """Which of the wanted values are among the sorted ones, and where. No comparison rounds."""
    cast, is_exact = as_type(wanted, ordered.dtype)
    places = ordered.searchsorted(cast)
    [which] = (is_exact & (ordered.take(places, mode="clip") == cast)).nonzero()
    return which, places[which]


def as_type(values: Array, dtype: np.dtype) -> tuple[Array, Array]:
    """The values in another type, and whether each is unchanged by it."""
    if values.dtype == dtype:
        return values, np.asarray(True)
    with np.errstate(all="ignore"):
        cast = values.astype(dtype)
        return cast, (cast == values) & (cast.astype(values.dtype) == values)


def bytes_of(values: Array) -> int:
    return values.nbytes + (sum(map(str.__sizeof__, values.tolist())) if values.dtype == object else 0)
