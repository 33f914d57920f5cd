"""The async twin of the client. Do not edit: `make generate` writes it from the sync source."""

# ruff: noqa: E501
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, Self, Unpack

import numpy as np

from vicinal.client.channel import Channel, Interrupted
from vicinal.client.endpoint import DEFAULT_ADDRESS, Endpoint
from vicinal.client.progress import Messages, Upload
from vicinal.client.remote import (
    _LIKELY_HITS_IN_RADIUS,
    _UNARY_CLUSTERED_CELLS,
    _UNARY_HITS,
    _UNARY_PREDICTIONS,
    _UNARY_ROWS,
)
from vicinal.client.retries import Retries
from vicinal.client.tls import Tls
from vicinal.client.versions import Attempt
from vicinal.values.changes import DeleteRequest, GetRequest, StoredRows, UpsertRequest
from vicinal.values.clustering import Clustering, ClusterRequest, Method
from vicinal.values.conversion import as_table
from vicinal.values.diagnosis import DiagnoseRequest, Diagnosis
from vicinal.values.errors import InvalidInput, LimitExceeded, VicinalError
from vicinal.values.job import Progress, require_callable
from vicinal.values.metric import MetricChoice, MetricLike, with_choice
from vicinal.values.options import flag, real_number, refuse_unknown
from vicinal.values.pca import Pca
from vicinal.values.requests import (
    DEFAULT_K,
    FIT_TAKES,
    SEARCH_OPTIONS,
    FitRequest,
    PairwiseRequest,
    PredictRequest,
    QueryRequest,
    SearchOptions,
    Vote,
)
from vicinal.values.results import (
    BLOCK_BYTES,
    Hits,
    ModelInfo,
    Neighbors,
    Prediction,
    ServerInfo,
)
from vicinal.values.table import Array
from vicinal.values.tuning import DEFAULT_FOLDS, TuneRequest, Tuning
from vicinal.values.where import as_where
from vicinal.wire import changes, clustering, modeling, replies, requests, rpcs
from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part, one_message
from vicinal.wire.limits import model_name
from vicinal.wire.pem import File
from vicinal.wire.rpcs import Rpc
from vicinal.wire.status import ReplyTooLarge


@dataclass(frozen=True, eq=False)
class AsyncDistanceTable:
    """A float64 table that is computed or received as it is read, from top to bottom, once.

    `fill(out)` writes the next `len(out)` rows into `out`, so that no reader needs a second copy.
    """

    shape: tuple[int, int]
    fill: Callable[[Array], Awaitable[None]]
    version: int = 0

    async def whole(self) -> Array:
        size = 8 * self.shape[0] * self.shape[1]
        try:
            table = np.empty(self.shape)
        except MemoryError:
            raise LimitExceeded(
                f"a table of {self.shape[0]} × {self.shape[1]} distances takes {size:,} bytes, more than this machine can give: read it with pairwise_blocks"
            ) from None
        await self.fill(table)
        return table

    async def blocks(self, block_bytes: int = BLOCK_BYTES) -> AsyncIterator[Array]:
        rows, columns = self.shape
        step = max(1, block_bytes // (8 * max(columns, 1)))
        for start in range(0, rows, step):
            block = np.empty((min(step, rows - start), columns))
            await self.fill(block)
            yield block


class AsyncBackend(Protocol):
    """Where a model's rows are."""

    async def info(self) -> ModelInfo: ...

    async def upsert(self, request: UpsertRequest) -> Array: ...

    async def delete(self, request: DeleteRequest) -> int: ...

    async def fetch(self, request: GetRequest) -> StoredRows: ...

    async def query(self, request: QueryRequest) -> Hits: ...

    async def predict(self, request: PredictRequest) -> Prediction: ...

    async def pairwise(self, request: PairwiseRequest) -> AsyncDistanceTable: ...

    async def cluster(self, request: ClusterRequest, progress: Progress | None) -> Clustering: ...

    async def tune(self, request: TuneRequest, progress: Progress | None) -> Tuning: ...

    async def diagnose(self, request: DiagnoseRequest) -> Diagnosis: ...


class AsyncModel:
    """Fitted rows to search. In every method, `metric` and `p` default to the model's.

    `where` keeps only the rows whose tags or id match, as in `{"size": [1, 2], "year": {"gte": 2020}}`.
    """

    def __init__(self, backend: AsyncBackend) -> None:
        self._backend = backend

    async def info(self) -> ModelInfo:
        """The model's name, size, metric and version."""
        return await self._backend.info()

    async def upsert(
        self,
        rows: Any,
        ids: Any = None,
        *,
        labels: Any = None,
        targets: Any = None,
        tags: Any = None,
        **unknown: object,
    ) -> Array:
        """Add rows, or replace those with the same ids, all or nothing. Returns their ids.

        A replaced row counts as stored last, and keeps the label, targets and tags that are left out.
        """
        refuse_unknown(unknown, self.upsert)
        return await self._backend.upsert(UpsertRequest.of(rows, ids, labels, targets, tags))

    async def delete(self, ids: Any = None, **unknown: object) -> int:
        """Remove the rows with these ids, passing over unknown ones. Returns how many rows went."""
        if "where" in unknown:
            raise InvalidInput("delete takes ids alone: give it those of get(where=..., ids_only=True).ids")
        refuse_unknown(unknown, self.delete)
        return await self._backend.delete(DeleteRequest(ids))

    async def get(
        self, ids: Any = None, *, where: Any = None, ids_only: bool = False, **unknown: object
    ) -> StoredRows:
        """The rows with these ids, or all of them in stored order, as they were sent; or `ids_only`."""
        refuse_unknown(unknown, self.get)
        return await self._backend.fetch(GetRequest(ids, as_where(where), ids_only))

    async def query(self, queries: Any, k: int = DEFAULT_K, **options: Unpack[SearchOptions]) -> Neighbors:
        """The `k` nearest rows to each query. Among equals, the row stored earlier comes first.

        Every search also takes the keywords of `SearchOptions`, such as `metric`, `where` and `include`.
        """
        refuse_unknown(options, self.query, SEARCH_OPTIONS)
        return await self._search(queries=as_table(queries, "queries"), k=k, **options)

    async def query_radius(
        self, queries: Any, radius: float, *, limit: int | None = None, **options: Unpack[SearchOptions]
    ) -> Neighbors:
        """The rows at most `radius` from each query, or the nearest `limit` of them."""
        refuse_unknown(options, self.query_radius, SEARCH_OPTIONS)
        table, radius = (as_table(queries, "queries"), real_number("radius", radius))
        return await self._search(queries=table, radius=radius, limit=limit, **options)

    async def query_stored(
        self,
        ids: Any = None,
        k: int | None = None,
        *,
        radius: float | None = None,
        limit: int | None = None,
        **options: Unpack[SearchOptions],
    ) -> Neighbors:
        """The neighbors of stored rows, each without itself: `k` of them (5), or those within `radius`."""
        refuse_unknown(options, self.query_stored, SEARCH_OPTIONS)
        return await self._search(ids=ids, k=k, radius=radius, limit=limit, **options)

    async def predict(
        self,
        queries: Any,
        k: int = DEFAULT_K,
        *,
        weights: str = Vote.weights,
        ties: str = Vote.ties,
        balanced: bool = Vote.balanced,
        seed: int = Vote.seed,
        metric: MetricLike | None = None,
        p: float | None = None,
        where: Any = None,
        **unknown: object,
    ) -> Prediction:
        """The label that each query's `k` nearest rows vote for, or the mean of their targets."""
        refuse_unknown(unknown, self.predict)
        vote = Vote(weights, ties, balanced, seed)
        request = PredictRequest(
            as_table(queries, "queries"), k, vote, MetricChoice(metric, p), as_where(where)
        )
        return await self._backend.predict(request)

    async def pairwise(
        self,
        queries: Any = None,
        *,
        metric: MetricLike | None = None,
        p: float | None = None,
        **unknown: object,
    ) -> Array:
        """The distance from each query to each stored row; without queries, between the stored rows."""
        refuse_unknown(unknown, self.pairwise)
        table = await self._distances(queries, metric, p)
        return await table.whole()

    async def pairwise_blocks(
        self,
        queries: Any = None,
        *,
        metric: MetricLike | None = None,
        p: float | None = None,
        **unknown: object,
    ) -> AsyncIterator[Array]:
        """The same table as `pairwise`, a block of rows at a time."""
        refuse_unknown(unknown, self.pairwise_blocks)
        table = await self._distances(queries, metric, p)
        async for item in table.blocks():
            yield item

    async def cluster(
        self,
        method: str,
        *,
        metric: MetricLike | None = None,
        p: float | None = None,
        progress: Progress | None = None,
        **options: object,
    ) -> Clustering:
        """Groups among the stored rows. `options` are the method's own, such as `radius` or `n_clusters`.

        `progress(done, total)` is told how far the work has come.
        """
        request = ClusterRequest(Method.checked(method, options), MetricChoice(metric, p))
        require_callable(progress)
        return await self._backend.cluster(request, progress)

    async def tune(
        self,
        ks: Any = None,
        *,
        folds: Any = DEFAULT_FOLDS,
        metrics: Any = None,
        p: float | None = None,
        standardize: bool | None = None,
        weights: str = Vote.weights,
        ties: str = Vote.ties,
        balanced: bool = Vote.balanced,
        seed: int = Vote.seed,
        progress: Progress | None = None,
        **unknown: object,
    ) -> Tuning:
        """Score each of `ks` (1 to 30) under each of `metrics` by cross-validation. The model is unchanged.

        `folds` is a count, "loo", or one fold number a row. `standardize` defaults to the model's.
        """
        refuse_unknown(unknown, self.tune)
        vote = Vote(weights, ties, balanced, seed)
        require_callable(progress)
        return await self._backend.tune(TuneRequest(ks, folds, metrics, p, standardize, vote), progress)

    async def diagnose(
        self,
        queries: Any = None,
        *,
        metric: MetricLike | None = None,
        p: float | None = None,
        seed: int = 0,
        **unknown: object,
    ) -> Diagnosis:
        """What the metric makes of the rows, as seen from the queries or else from each other."""
        refuse_unknown(unknown, self.diagnose)
        table = None if queries is None else as_table(queries, "queries")
        return await self._backend.diagnose(DiagnoseRequest(table, MetricChoice(metric, p), seed))

    async def _search(self, **fields: Any) -> Neighbors:
        if "where" in fields:
            fields["where"] = as_where(fields["where"])
        request = QueryRequest(**with_choice(fields))
        hits = await self._backend.query(request)
        return hits.by_query(request.k)

    async def _distances(
        self, queries: Any, metric: MetricLike | None, p: float | None
    ) -> AsyncDistanceTable:
        table = None if queries is None else as_table(queries, "queries")
        return await self._backend.pairwise(PairwiseRequest(table, None, MetricChoice(metric, p)))


class AsyncConnection:
    def __init__(self, endpoint: Endpoint) -> None:
        self.channel = Channel(endpoint)
        self.versions: dict[str, int] = {}

    async def call(
        self, rpc: Rpc, model: str | None, request: Iterable[Part], *, short_reply: bool = True
    ) -> Reader:
        """Make a unary call if the request fits one and the reply is likely to; otherwise, stream."""
        parts = list(request)
        while short_reply:
            with Attempt(self.versions, rpc, model, parts) as attempt:
                if (message := one_message(attempt.parts)) is None:
                    break
                try:
                    return attempt.noted(rpc.reply.read(await self.channel.async_unary(rpc.name, message)))
                except ReplyTooLarge:
                    break
        return await self.exchange(rpc, model, Messages(parts))

    async def exchange(
        self, rpc: Rpc, model: str | None, request: Messages, progress: Progress | None = None
    ) -> Reader:
        """Make a streaming call, and read the whole reply, after any reports that the request asked for."""
        retries = Retries(self.channel.endpoint)
        while True:
            with Attempt(self.versions, rpc, model, request.parts) as attempt:
                request_now = request if attempt.parts is request.parts else Messages(attempt.parts)
                messages = self.channel.async_stream(rpc.stream_name, request_now, retries)
                try:
                    reply = rpc.reply.read_first(await anext(messages))
                    while progress is not None and reply.head.HasField("progress"):
                        progress(reply.head.progress.done, reply.head.progress.total)
                        reply = rpc.reply.read_first(await anext(messages))
                    async for message in messages:
                        reply.add(message)
                    return attempt.noted(reply)
                except Interrupted as error:
                    retries.pause_after(error)
                finally:
                    await messages.aclose()


class AsyncRemoteModel:
    def __init__(self, connection: AsyncConnection, name: str) -> None:
        self._connection, self._name = (connection, name)

    async def info(self) -> ModelInfo:
        reply = await self._connection.call(
            rpcs.GET_MODEL, self._name, rpcs.GET_MODEL.request.write(model=self._name)
        )
        return replies.read_model_info(reply.head.model)

    async def upsert(self, request: UpsertRequest) -> Array:
        reply = await self._connection.call(
            rpcs.UPSERT, self._name, changes.write_upsert(self._name, request)
        )
        return changes.read_upserted(reply, request)

    async def delete(self, request: DeleteRequest) -> int:
        reply = await self._connection.call(
            rpcs.DELETE, self._name, changes.write_delete(self._name, request)
        )
        return int(reply.head.deleted)

    async def fetch(self, request: GetRequest) -> StoredRows:
        is_short = request.ids is not None and len(request.ids) <= _UNARY_ROWS
        parts = changes.write_get(self._name, request)
        return changes.read_rows(
            await self._connection.call(rpcs.GET_ROWS, self._name, parts, short_reply=is_short)
        )

    async def query(self, request: QueryRequest) -> Hits:
        asked = request.ids if request.queries is None else request.queries
        hits_each = request.k or request.limit or _LIKELY_HITS_IN_RADIUS
        is_short = asked is not None and len(asked) * hits_each <= _UNARY_HITS
        parts = requests.write_query(self._name, request)
        return replies.read_hits(
            await self._connection.call(rpcs.QUERY, self._name, parts, short_reply=is_short)
        )

    async def predict(self, request: PredictRequest) -> Prediction:
        is_short = len(request.queries) <= _UNARY_PREDICTIONS
        parts = requests.write_predict(self._name, request)
        return replies.read_prediction(
            await self._connection.call(rpcs.PREDICT, self._name, parts, short_reply=is_short)
        )

    async def pairwise(self, request: PairwiseRequest) -> AsyncDistanceTable:
        return await async_open_table(self._connection, self._name, request)

    async def tune(self, request: TuneRequest, progress: Progress | None) -> Tuning:
        sent = Messages(modeling.write_tune(self._name, request, progress is not None))
        return modeling.read_tuning(await self._connection.exchange(rpcs.TUNE, self._name, sent, progress))

    async def diagnose(self, request: DiagnoseRequest) -> Diagnosis:
        parts = modeling.write_diagnose(self._name, request)
        return modeling.read_diagnosis(await self._connection.call(rpcs.DIAGNOSE, self._name, parts))

    async def cluster(self, request: ClusterRequest, progress: Progress | None) -> Clustering:
        return await async_fetch_groups(self._connection, self._name, request, progress)


async def async_fetch_groups(
    connection: AsyncConnection, model: str | None, request: ClusterRequest, progress: Progress | None
) -> Clustering:
    """By stream unless the reply is plainly small: one that proved too large would be worked out twice."""
    parts = clustering.write_request(model, request, progress is not None)
    has_few_rows = request.rows is not None and request.rows.values.size <= _UNARY_CLUSTERED_CELLS
    if has_few_rows and request.method.grid is None and (progress is None):
        reply = await connection.call(rpcs.CLUSTER, model, parts)
    else:
        reply = await connection.exchange(rpcs.CLUSTER, model, Messages(parts), progress)
    return clustering.read_result(reply, request.method)


async def async_open_table(
    connection: AsyncConnection, model: str | None, request: PairwiseRequest
) -> AsyncDistanceTable:
    parts, channel = (list(requests.write_pairwise(model, request)), connection.channel)
    while True:
        with Attempt(connection.versions, rpcs.PAIRWISE, model, parts) as attempt:
            sent = Messages(attempt.parts)
            messages = channel.async_stream(rpcs.PAIRWISE.stream_name, sent, Retries(channel.endpoint))
            reply = attempt.noted(rpcs.PAIRWISE.reply.read_first(await anext(messages)))
            download = AsyncTableDownload(reply, messages)
            return AsyncDistanceTable(
                (reply.head.rows, reply.head.columns), download.fill, reply.head.version
            )


class AsyncTableDownload:
    """Receives a table no faster than it is read."""

    def __init__(self, reply: Reader, messages: AsyncIterator[bytes]) -> None:
        self._reply, self._messages = (reply, messages)
        self._unread = reply.head.rows * reply.head.columns

    async def fill(self, out: Array) -> None:
        distances, flat = (self._reply.numbers("distances"), out.reshape(-1))
        filled = distances.pour(flat)
        while filled < len(flat):
            self._reply.add(await anext(self._messages))
            filled += distances.pour(flat[filled:])
        self._unread -= filled
        if not self._unread:
            await anext(self._messages, None)


class AsyncClient:
    """Calls the server at `address`, allowing each call `timeout` seconds, or without one, any time.

    `token` is text, or a function that gives the current one. `tls` is True, the path of the authority's
    certificate, or a `Tls`; False lets a token go to another machine unencrypted. A call is tried again for
    `retry_seconds`: by default 30 while the server is busy, and 2 while it is out of reach.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        token: str | Callable[[], str] | None = None,
        tls: Tls | bool | File = None,
        timeout: float | None = None,
        retry_seconds: float | None = None,
    ) -> None:
        endpoint = Endpoint(address, timeout, retry_seconds, token, Tls.of(tls))
        if tls is None:
            endpoint.require_private()
        self._connection = AsyncConnection(endpoint)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    @property
    def address(self) -> str:
        return self._connection.channel.endpoint.address

    async def fit(
        self,
        name: str,
        rows: Any,
        *,
        metric: str | None = None,
        p: float | None = None,
        labels: Any = None,
        targets: Any = None,
        ids: Any = None,
        tags: Any = None,
        standardize: bool = False,
        pca: float | None = None,
        whiten: bool = False,
        replace: bool = False,
        shards: int | None = None,
        progress: Callable[[int, int], None] | None = None,
        **unknown: object,
    ) -> AsyncModel:
        """Store rows under `name`, with `labels` to classify by or `targets` for regression.

        `pca` measures principal components instead: that many, or below 1, that share of the variance.
        `shards` spreads the rows over that many actors of the server's Ray cluster.
        The metric defaults to Euclidean. `progress(done, total)` is told how many rows have been sent, from
        another thread, and is told that all are done once the model is ready.
        """
        refuse_unknown(unknown, FIT_TAKES)
        request = FitRequest(
            as_table(rows, "rows"),
            MetricChoice(metric, p),
            labels,
            targets,
            standardize,
            Pca.checked(pca, whiten),
            ids,
            tags,
            shards,
        )
        parts = list(requests.write_fit(model_name(name), request, flag("replace", replace)))
        require_callable(progress)
        if progress is None:
            await self._connection.call(rpcs.FIT, name, parts)
        else:
            upload = Upload(parts, len(request.rows), progress)
            try:
                await self._connection.exchange(rpcs.FIT, name, upload)
            except VicinalError:
                upload.raise_failure()
                raise
            progress(len(request.rows), len(request.rows))
        return AsyncModel(AsyncRemoteModel(self._connection, name))

    async def model(self, name: str) -> AsyncModel:
        """The model of this name. Each of its calls is answered by the name's latest fit."""
        backend = AsyncRemoteModel(self._connection, model_name(name))
        await backend.info()
        return AsyncModel(backend)

    async def models(self) -> list[ModelInfo]:
        """Each model's description, in order of name."""
        found: list[ModelInfo] = []
        token = ""
        while True:
            page = await self._connection.call(
                rpcs.LIST_MODELS, None, rpcs.LIST_MODELS.request.write(page_token=token)
            )
            found += map(replies.read_model_info, page.head.models)
            if not (token := page.head.next_page_token):
                return found

    async def drop(self, name: str) -> None:
        """Forget a model."""
        await self._connection.call(
            rpcs.DROP_MODEL, name, rpcs.DROP_MODEL.request.write(model=model_name(name))
        )

    async def info(self) -> ServerInfo:
        """The server's release, metrics and limits."""
        reply = await self._connection.call(rpcs.GET_SERVER_INFO, None, rpcs.GET_SERVER_INFO.request.write())
        return ServerInfo(
            reply.head.release, tuple(reply.head.metrics), dict(sorted(reply.head.limits.items()))
        )

    async def pairwise(
        self, a: Any, b: Any = None, *, metric: str | None = None, p: float | None = None, **unknown: object
    ) -> Array:
        """The distance from each row of `a` to each row of `b`; without `b`, between the rows of `a`."""
        refuse_unknown(unknown, self.pairwise)
        table = await async_open_table(
            self._connection, None, PairwiseRequest.between(a, b, MetricChoice(metric, p))
        )
        return await table.whole()

    async def pairwise_blocks(
        self, a: Any, b: Any = None, *, metric: str | None = None, p: float | None = None, **unknown: object
    ) -> AsyncIterator[Array]:
        """The same table as `pairwise`, a block of rows at a time."""
        refuse_unknown(unknown, self.pairwise_blocks)
        table = await async_open_table(
            self._connection, None, PairwiseRequest.between(a, b, MetricChoice(metric, p))
        )
        async for item in table.blocks():
            yield item

    async def cluster(
        self,
        rows: Any,
        method: str,
        *,
        metric: str | None = None,
        p: float | None = None,
        standardize: bool = False,
        progress: Progress | None = None,
        **options: object,
    ) -> Clustering:
        """Groups among the rows. `options` are the method's own, such as `radius` or `n_clusters`.

        `progress(done, total)` is told how far the work has come. If it raises, the work stops.
        """
        chosen = Method.checked(method, options)
        request = ClusterRequest(chosen, MetricChoice(metric, p), as_table(rows, "rows"), standardize)
        require_callable(progress)
        return await async_fetch_groups(self._connection, None, request, progress)

    async def close(self) -> None:
        """Cancel the calls in progress, and disconnect."""
        self._connection.channel.disconnect()
