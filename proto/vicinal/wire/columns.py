"""An array of labels or ids as a Column."""

from collections.abc import Iterable, Iterator

import numpy as np

from vicinal.v1.arrays_pb2 import DATA_TYPE_TEXT, Column
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array
from vicinal.wire.data_types import DATA_TYPES, DOUBLE, DTYPES, SFIXED64
from vicinal.wire.framing import Part, Path, packed
from vicinal.wire.numbers import NumberReader

_CHARACTERS_AT_ONCE = 2**19  # At most 2 MiB as UTF-8.
_TEXT = np.dtype(object)
_ITEM_TYPES = DTYPES | {DATA_TYPE_TEXT: _TEXT}
_LIST_TYPES = {
    "texts": _TEXT,
    "integers": SFIXED64,
    "unsigned_integers": np.dtype("<u8"),
    "floats": DOUBLE,
    "booleans": np.dtype(bool),
}
_LIST_FOR = {
    dtype: {"O": "texts", "b": "booleans", "f": "floats"}.get(dtype.kind, "integers")
    for dtype in _ITEM_TYPES.values()
} | {np.dtype(np.uint64): "unsigned_integers"}
_NUMBERS = {field.name: field.number for field in Column.DESCRIPTOR.fields}


def write_column(items: Array, header: Column, path: Path) -> Iterable[Part]:
    if items.dtype.kind in "OU":
        header.type = DATA_TYPE_TEXT
        return _text_parts(items.tolist(), path)
    header.type = DATA_TYPES[items.dtype]
    name = _LIST_FOR[items.dtype]
    return (packed((*path, _NUMBERS[name]), items, _LIST_TYPES[name]),)


def _text_parts(texts: list[str], path: Path) -> Iterator[Part]:
    def part(batch: list[str], continues: bool = False) -> Part:
        content = Column(texts=batch, text_continues=continues).SerializeToString()
        return Part(path, content, ends_message=continues)

    if (size := sum(map(len, texts)) + len(texts)) <= _CHARACTERS_AT_ONCE:
        yield part(texts)
    elif len(texts) > 1:
        step = max(len(texts) * _CHARACTERS_AT_ONCE // (2 * size), 1)
        for start in range(0, len(texts), step):
            yield from _text_parts(texts[start : start + step], path)
    else:
        for cut in range(0, len(texts[0]), _CHARACTERS_AT_ONCE):
            end = cut + _CHARACTERS_AT_ONCE
            yield part([texts[0][cut:end]], continues=end < len(texts[0]))


class ColumnReader:
    def __init__(self, role: str, header: Column) -> None:
        self._role, self._type = role, header.type
        self._dtype = _ITEM_TYPES.get(header.type)
        if header.type and self._dtype is None:
            raise InvalidInput(f"`{role}.type` is {header.type}, which is not a DataType")
        self._numbers: NumberReader | None = None
        self._texts: list[str] = []
        self._unfinished: list[str] = []
        self.add(header)

    def add(self, part: Column) -> None:
        for field, value in part.ListFields():
            name = field.name
            if name in _LIST_TYPES:
                self._use_list(name)
                if name == "texts":
                    self._add_texts(value[:], part.text_continues)
                else:
                    self._numbers = self._numbers or NumberReader(_LIST_TYPES[name])
                    self._numbers.add(value)
            elif name == "type" and value != self._type:
                raise InvalidInput(
                    f"`{self._role}.type` must be set in a stream's first part, and not change"
                )

    def finish(self) -> Array:
        if self._unfinished:
            raise InvalidInput(f"the last text of `{self._role}` is unfinished")
        if self._numbers is None:
            return np.fromiter(
                self._texts, np.int64 if self._dtype is None else self._dtype, len(self._texts)
            )
        sent = self._numbers.finish()
        if sent.dtype == self._dtype:
            return sent
        with np.errstate(over="ignore"):
            items = sent.astype(self._dtype)
        if not np.array_equal(items, sent, equal_nan=True):
            raise InvalidInput(f"`{self._role}` has an item that its type, {self._dtype}, cannot hold")
        return items

    def _use_list(self, name: str) -> None:
        if self._dtype is None:
            self._dtype = _LIST_TYPES[name].newbyteorder("=")
        elif _LIST_FOR[self._dtype] != name:
            raise InvalidInput(
                f"`{self._role}` must keep all its items in `{_LIST_FOR[self._dtype]}`, but has `{name}`"
            )

    def _add_texts(self, texts: list[str], last_continues: bool) -> None:
        start_of_next = [texts.pop()] if last_continues else []
        if texts:
            texts[0] = "".join([*self._unfinished, texts[0]])
            self._texts += texts
            self._unfinished = []
        self._unfinished += start_of_next
