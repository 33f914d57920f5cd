"""Writes to the shared models, and the whole life of a model under a fresh name."""

from contextlib import suppress
from typing import Any

import grpc
import numpy as np

from soak.callers import METRICS, Caller
from soak.faults import require, require_close, require_same
from soak.ledger import LASTING_IDS, Ledger
from tests import oracle
from vicinal.v1.arrays_pb2 import Column, Matrix
from vicinal.v1.rows_pb2 import UpsertRequest, UpsertResponse
from vicinal.values.table import Array


def upsert(caller: Caller) -> None:
    ledger = caller.ledger()
    new = ledger.kind.rows(caller.random, _some_ids(caller, ledger))
    with ledger.writing:
        ids = caller.model(ledger).upsert(new.cells, **ledger.kind.beside_cells(new))
        ledger.record(ledger.rows.upserted(new))
    require_same(ids, new.ids, "ids of an upsert")


def delete(caller: Caller) -> None:
    ledger = caller.ledger()
    ids = _some_ids(caller, ledger) + LASTING_IDS
    with ledger.writing:
        deleted, before = caller.model(ledger).delete(ids), ledger.rows
        ledger.record(before.without(ids))
        require_same(deleted, len(before.ids) - len(ledger.rows.ids), "count of deleted rows")


def refit(caller: Caller, ledger: Ledger | None = None) -> None:
    """With `replace`, or after a drop."""
    chosen, metric = ledger or caller.ledger(), caller.choice(METRICS[:6])
    kind = chosen.kind
    rows = kind.rows(caller.random, caller.random.permutation(kind.count))
    with chosen.writing:
        if is_dropped := chosen.latest > 0 and caller.random.random() < 0.4:
            caller.client.drop(kind.name)
            chosen.record(None)
        caller.client.fit(kind.name, rows.cells, replace=not is_dropped, **kind.beside_cells(rows), **metric)
        chosen.record(rows, metric)


def repeated_upserts(caller: Caller) -> None:
    """Writes that arrive together, each given up on at once and then sent twice more, apply once each."""
    ledger = caller.ledger()
    name, columns = ledger.kind.name, ledger.kind.columns
    ids, cells = caller.random.integers(LASTING_IDS, size=(4, 1)), ledger.kind.cells(caller.random, 4)
    requests = [
        UpsertRequest(
            model=name,
            rows=Matrix(columns=columns, values=row.tolist()),
            ids=Column(integers=key.tolist()),
            request_id=caller.random.bytes(16).hex(),
        ).SerializeToString()
        for key, row in zip(ids, cells, strict=True)
    ]
    with ledger.writing, caller.raw("Upsert") as send:
        for call in [send(iter([each]), timeout=caller.random.exponential(0.005)) for each in requests]:
            with suppress(grpc.RpcError):
                list(call)
        calls = [send(iter([each])) for each in 2 * requests]
        versions = [UpsertResponse.FromString(reply).version for call in calls for reply in call]
        require_same(versions[:4], versions[4:], "version of a repeated write")
        require_same(sorted(versions[:4]), ledger.latest + np.arange(1, 5), "versions of concurrent writes")
        for turn in np.argsort(versions[:4]):
            old = ledger.rows.taken(ledger.rows.places_of(ids[turn]))
            ledger.record(ledger.rows.upserted(old._replace(cells=cells[[turn]])))


def fresh_model(caller: Caller) -> None:
    """With text ids, and maybe a transform. The largest is uploaded as a stream."""
    count, columns = caller.choice([(50, 3)] * 6 + [(2000, 20)] * 3 + [(20_000, 30)])
    cells = caller.random.standard_normal((count + 3, columns)) * np.arange(1, columns + 1)
    transform: dict[str, Any] = caller.choice([{}, {"standardize": True}, {"pca": 2}])
    name, ids, fitted = caller.fresh_name(), np.char.add("row ", np.arange(count).astype(str)), cells[:count]
    found = caller.client.fit(name, fitted, ids=ids, **transform).query(cells[count:], 5)
    caller.client.drop(name)
    if "standardize" in transform:
        cells = cells / fitted.std(axis=0)
    if "pca" in transform:
        cells = cells @ np.linalg.eigh(np.cov(fitted.T)).eigenvectors[:, -2:]
    distances, places = oracle.nearest(oracle.distances(cells[count:], cells[:count], "euclidean"), 5)
    require_same(found.ids, ids[places], f"neighbors with {transform}")
    require_close(found.distances, distances, f"distances with {transform}")
    require(found.version == 1, f"a fresh name has version {found.version}")


def _some_ids(caller: Caller, ledger: Ledger) -> Array:
    """From a fixed range, so that a model stays near its size."""
    count = ledger.kind.count
    return caller.random.permutation(3 * count // 2)[: caller.choice([1, 1, 1, 5, 30, count // 5])]
