"""Arrays as plain lists of numbers, and as Targets."""

from collections.abc import Iterable, Sequence

import numpy as np

from vicinal.v1.arrays_pb2 import Targets
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array
from vicinal.wire.data_types import DOUBLE
from vicinal.wire.framing import Part, Path, packed

_SHORT_LIST = 32  # Up to here, a Python list is quicker than protobuf's own way to an array.


class NumberReader:
    """Collects a packed list of `dtype`."""

    def __init__(self, dtype: np.dtype) -> None:
        self._dtype = dtype
        self._chunks: list[Array] = []

    def add(self, part: Sequence[float]) -> None:
        is_short = len(part) <= _SHORT_LIST
        self._chunks.append(np.asarray(part[:] if is_short else part, self._dtype))

    def add_bytes(self, data: memoryview) -> None:
        self._chunks.append(np.frombuffer(data, self._dtype))

    def pour(self, out: Array) -> int:
        """Move the earliest numbers into `out`, and say how many there were room for."""
        moved = 0
        while self._chunks and moved < len(out):
            chunk = self._chunks.pop(0)
            count = min(len(chunk), len(out) - moved)
            out[moved : moved + count] = chunk[:count]
            moved += count
            if count < len(chunk):
                self._chunks.insert(0, chunk[count:])
        return moved

    def finish(self) -> Array:
        if len(self._chunks) == 1 and self._chunks[0].flags.writeable:
            return self._chunks[0]
        return np.concatenate([np.empty(0, self._dtype), *self._chunks])


def write_targets(targets: Array, header: Targets, path: Path) -> Iterable[Part]:
    header.columns = targets.shape[1] if targets.ndim == 2 else 0
    return (packed((*path, Targets.VALUES_FIELD_NUMBER), targets, DOUBLE),)


class TargetsReader:
    def __init__(self, role: str, header: Targets) -> None:
        self._role, self._columns = role, header.columns
        self._values = NumberReader(DOUBLE)
        self.add(header)

    def add(self, part: Targets) -> None:
        if part.columns not in (0, self._columns):
            raise InvalidInput(f"`{self._role}.columns` must be set in a stream's first part, and not change")
        self._values.add(part.values)

    def finish(self) -> Array:
        values = self._values.finish()
        if not self._columns:
            return values
        if not 0 < self._columns < 2**32 or len(values) % self._columns:
            raise InvalidInput(f"{len(values)} `{self._role}` do not make rows of {self._columns} columns")
        return values.reshape(-1, self._columns)
