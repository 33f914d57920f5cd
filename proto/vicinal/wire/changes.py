"""The requests and replies of the RPCs that change or fetch stored rows."""

from collections.abc import Iterable, Iterator

import numpy as np

from vicinal.v1.arrays_pb2 import Matrix
from vicinal.v1.rows_pb2 import GetRowsResponse
from vicinal.values.changes import DeleteRequest, GetRequest, StoredRows, UpsertRequest
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array, Table
from vicinal.wire.data_types import DATA_TYPES, LITTLE_ENDIAN
from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part, packed
from vicinal.wire.requests import required_table
from vicinal.wire.rpcs import DELETE, GET_ROWS, UPSERT
from vicinal.wire.tags import read_where, write_where

_CELLS = (GetRowsResponse.ROWS_FIELD_NUMBER, Matrix.DATA_FIELD_NUMBER)


def write_upsert(model: str, request: UpsertRequest) -> Iterator[Part]:
    return UPSERT.request.write(model=model, **vars(request))


def read_upsert(sent: Reader) -> UpsertRequest:
    return UpsertRequest(required_table(sent, "rows"), *map(sent.array, ("ids", "labels", "targets", "tags")))


def read_upserted(reply: Reader, request: UpsertRequest) -> Array:
    if request.ids is not None:
        return request.ids
    first, count = int(reply.head.first_id), len(request.rows)
    return np.arange(count, dtype=np.int64 if first + count <= 2**63 else np.uint64) + first


def write_delete(model: str, request: DeleteRequest) -> Iterator[Part]:
    return DELETE.request.write(model=model, ids=request.ids, count=len(request.ids))


def read_delete(sent: Reader) -> DeleteRequest:
    if (ids := sent.array("ids")) is None:
        raise InvalidInput("the request has no `ids`: list the rows to delete")
    if sent.option("count", None if sent.is_stream else len(ids)) != len(ids):
        raise InvalidInput(f"{len(ids)} ids came, but `count` is {sent.option('count', 'unset')}")
    return DeleteRequest(ids)


def write_get(model: str, request: GetRequest) -> Iterator[Part]:
    return GET_ROWS.request.write(model=model, **vars(request) | {"where": write_where(request.where)})


def read_get(sent: Reader) -> GetRequest:
    return GetRequest(sent.array("ids"), read_where(sent.head.where), sent.head.ids_only)


def write_rows(count: int, blocks: Iterable[StoredRows], names: tuple[str, ...] | None) -> Iterator[Part]:
    """The matrix is declared once, for all `count` rows, and each block adds its cells."""
    for place, block in enumerate(blocks):
        cells = block.rows
        head, *arrays = GET_ROWS.reply.write(**vars(block) | {"rows": None})
        if not place:
            whole = Matrix(rows=count, columns=cells.shape[1], type=DATA_TYPES[cells.dtype])
            yield Part((), bytes(head.content) + GetRowsResponse(rows=whole).SerializeToString())
            yield Part(_CELLS[:1], Matrix(names=names if cells.shape[1] else None).SerializeToString())
        yield from arrays
        yield packed(_CELLS, cells, LITTLE_ENDIAN[cells.dtype])


def read_rows(reply: Reader) -> StoredRows:
    table: Table = reply.array("rows")
    ids, labels, targets, tags = map(reply.array, ("ids", "labels", "targets", "tags"))
    return StoredRows(ids, table.values, labels, targets, tags or {}, reply.head.version)
