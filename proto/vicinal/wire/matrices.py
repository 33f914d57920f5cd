"""A `Table` as a Matrix."""

from collections.abc import Iterable

import numpy as np

from vicinal.v1.arrays_pb2 import DATA_TYPE_FLOAT64, Matrix
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Table
from vicinal.wire import limits
from vicinal.wire.data_types import DATA_TYPES, DOUBLE, DTYPES, LITTLE_ENDIAN
from vicinal.wire.framing import Part, Path, packed

_LONG_COPY_BYTES = 2**16  # NumPy lets other calls run during a copy, at the price of a thread switch.


def write_matrix(table: Table, header: Matrix, path: Path) -> Iterable[Part]:
    cells = table.values
    header.rows, header.columns = cells.shape
    header.type = DATA_TYPES[cells.dtype]
    data = packed((*path, Matrix.DATA_FIELD_NUMBER), cells, LITTLE_ENDIAN[cells.dtype])
    if table.names is None:
        return (data,)
    limits.require_short_names(table.names)
    return Part(path, Matrix(names=table.names).SerializeToString()), data


class MatrixReader:
    """Assembles the cells, as they arrive, in the one array that will hold them."""

    def __init__(self, role: str, header: Matrix, allowance: limits.Allowance | None = None) -> None:
        self._role, self._header = role, header
        self._names: list[str] = []
        self._dtype = self._cell_type(header)
        shape = self._declared_shape(header)
        self.layout = *shape, self._dtype.itemsize
        as_sent = LITTLE_ENDIAN[self._dtype]
        self._cells = allowance.admit_matrix(role, *shape, as_sent) if allowance else np.empty(shape, as_sent)
        self._bytes = self._cells.data.cast("B") if self._cells.size else memoryview(bytearray())
        self._filled = 0
        self._append(header)

    def add(self, part: Matrix) -> None:
        for name in ("rows", "columns", "type"):
            if getattr(part, name) not in (0, getattr(self._header, name)):
                raise InvalidInput(
                    f"`{self._role}.{name}` must be set in a stream's first part, and not change"
                )
        self._append(part)

    def add_bytes(self, data: bytes | memoryview) -> None:
        if not self._header.type:
            raise InvalidInput(f"`{self._role}.data` needs `type`, such as DATA_TYPE_FLOAT32")
        self._store(data)

    def finish(self) -> Table:
        if self._filled < len(self._bytes):
            raise self._disagreement(self._filled)
        cells = (
            self._cells.view(np.uint8) if self._dtype.kind == "b" else self._cells
        )  # Any byte but 0 is true.
        return Table(cells.astype(self._dtype, copy=False), tuple(self._names) or None)

    def _append(self, part: Matrix) -> None:
        if part.names:
            self._names += part.names
            limits.require_short_names(self._names)
        data = part.data
        if part.values:
            if data or self._dtype != np.float64:
                raise InvalidInput(
                    f"`{self._role}.values` are float64: send no `data` or other `type` with them"
                )
            self._store(np.asarray(part.values, DOUBLE).data.cast("B"))
        elif data:
            self.add_bytes(data)

    def _store(self, data: bytes | memoryview) -> None:
        end = self._filled + len(data)
        if end > len(self._bytes):
            raise self._disagreement(end)
        room = self._bytes[self._filled : end]
        if len(data) < _LONG_COPY_BYTES:
            room[:] = data
        else:
            np.copyto(np.frombuffer(room, np.uint8), np.frombuffer(data, np.uint8))
        self._filled = end

    def _cell_type(self, header: Matrix) -> np.dtype:
        dtype = DTYPES.get(header.type or DATA_TYPE_FLOAT64)
        if dtype is None:
            raise InvalidInput(f"`{self._role}.type` is {header.type}, which is not a type of number")
        return dtype

    def _declared_shape(self, header: Matrix) -> tuple[int, int]:
        rows, columns, itemsize = header.rows, header.columns, self._dtype.itemsize
        if rows < 0 or columns < 0:
            raise InvalidInput(f"`{self._role}` cannot have {rows} rows and {columns} columns")
        if columns and not header.HasField("rows"):
            rows = -(-(len(header.values) or len(header.data) // itemsize) // columns)
        return rows, columns

    def _disagreement(self, size: int) -> InvalidInput:
        rows, columns = self._cells.shape
        hint = "" if self._header.HasField("rows") else "; a matrix that spans messages must state its `rows`"
        return InvalidInput(
            f"the shape and the cells of `{self._role}` disagree: {rows} rows × {columns} columns of "
            f"{self._dtype} take {len(self._bytes)} bytes, but {size} came "
            f"({size / self._dtype.itemsize:.15g} values){hint if columns else '; set `columns`'}"
        )
