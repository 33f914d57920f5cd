"""The backend of a model that a server holds."""

from collections.abc import Iterator

from vicinal.client.connection import Connection
from vicinal.client.progress import Messages
from vicinal.client.retries import Retries
from vicinal.client.versions import Attempt
from vicinal.values.changes import DeleteRequest, GetRequest, StoredRows, UpsertRequest
from vicinal.values.clustering import Clustering, ClusterRequest
from vicinal.values.diagnosis import DiagnoseRequest, Diagnosis
from vicinal.values.job import Progress
from vicinal.values.requests import PairwiseRequest, PredictRequest, QueryRequest
from vicinal.values.results import DistanceTable, Hits, ModelInfo, Prediction
from vicinal.values.table import Array
from vicinal.values.tuning import TuneRequest, Tuning
from vicinal.wire import changes, clustering, modeling, replies, requests, rpcs
from vicinal.wire.formats import Reader

# A unary call is quicker than a stream, but is made twice if its reply turns out too large.
_UNARY_HITS = 200_000
_UNARY_ROWS = 500
_UNARY_PREDICTIONS = 2_000
_UNARY_CLUSTERED_CELLS = 50_000
_LIKELY_HITS_IN_RADIUS = 10_000


class RemoteModel:
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self._name = connection, name

    def info(self) -> ModelInfo:
        reply = self._connection.call(
            rpcs.GET_MODEL, self._name, rpcs.GET_MODEL.request.write(model=self._name)
        )
        return replies.read_model_info(reply.head.model)

    def upsert(self, request: UpsertRequest) -> Array:
        reply = self._connection.call(rpcs.UPSERT, self._name, changes.write_upsert(self._name, request))
        return changes.read_upserted(reply, request)

    def delete(self, request: DeleteRequest) -> int:
        reply = self._connection.call(rpcs.DELETE, self._name, changes.write_delete(self._name, request))
        return int(reply.head.deleted)

    def fetch(self, request: GetRequest) -> StoredRows:
        is_short = request.ids is not None and len(request.ids) <= _UNARY_ROWS
        parts = changes.write_get(self._name, request)
        return changes.read_rows(
            self._connection.call(rpcs.GET_ROWS, self._name, parts, short_reply=is_short)
        )

    def query(self, request: QueryRequest) -> Hits:
        asked = request.ids if request.queries is None else request.queries
        hits_each = request.k or request.limit or _LIKELY_HITS_IN_RADIUS
        is_short = asked is not None and len(asked) * hits_each <= _UNARY_HITS
        parts = requests.write_query(self._name, request)
        return replies.read_hits(self._connection.call(rpcs.QUERY, self._name, parts, short_reply=is_short))

    def predict(self, request: PredictRequest) -> Prediction:
        is_short = len(request.queries) <= _UNARY_PREDICTIONS
        parts = requests.write_predict(self._name, request)
        return replies.read_prediction(
            self._connection.call(rpcs.PREDICT, self._name, parts, short_reply=is_short)
        )

    def pairwise(self, request: PairwiseRequest) -> DistanceTable:
        return open_table(self._connection, self._name, request)

    def tune(self, request: TuneRequest, progress: Progress | None) -> Tuning:
        sent = Messages(modeling.write_tune(self._name, request, progress is not None))
        return modeling.read_tuning(self._connection.exchange(rpcs.TUNE, self._name, sent, progress))

    def diagnose(self, request: DiagnoseRequest) -> Diagnosis:
        parts = modeling.write_diagnose(self._name, request)
        return modeling.read_diagnosis(self._connection.call(rpcs.DIAGNOSE, self._name, parts))

    def cluster(self, request: ClusterRequest, progress: Progress | None) -> Clustering:
        return fetch_groups(self._connection, self._name, request, progress)


def fetch_groups(
    connection: Connection, model: str | None, request: ClusterRequest, progress: Progress | None
) -> Clustering:
    """By stream unless the reply is plainly small: one that proved too large would be worked out twice."""
    parts = clustering.write_request(model, request, progress is not None)
    has_few_rows = request.rows is not None and request.rows.values.size <= _UNARY_CLUSTERED_CELLS
    if has_few_rows and request.method.grid is None and progress is None:
        reply = connection.call(rpcs.CLUSTER, model, parts)
    else:
        reply = connection.exchange(rpcs.CLUSTER, model, Messages(parts), progress)
    return clustering.read_result(reply, request.method)


def open_table(connection: Connection, model: str | None, request: PairwiseRequest) -> DistanceTable:
    parts, channel = list(requests.write_pairwise(model, request)), connection.channel
    while True:
        with Attempt(connection.versions, rpcs.PAIRWISE, model, parts) as attempt:
            sent = Messages(attempt.parts)
            messages = channel.stream(rpcs.PAIRWISE.stream_name, sent, Retries(channel.endpoint))
            reply = attempt.noted(rpcs.PAIRWISE.reply.read_first(next(messages)))
            download = TableDownload(reply, messages)
            return DistanceTable((reply.head.rows, reply.head.columns), download.fill, reply.head.version)


class TableDownload:
    """Receives a table no faster than it is read."""

    def __init__(self, reply: Reader, messages: Iterator[bytes]) -> None:
        self._reply, self._messages = reply, messages
        self._unread = reply.head.rows * reply.head.columns

    def fill(self, out: Array) -> None:
        distances, flat = self._reply.numbers("distances"), out.reshape(-1)
        filled = distances.pour(flat)
        while filled < len(flat):
            self._reply.add(next(self._messages))
            filled += distances.pour(flat[filled:])
        self._unread -= filled
        if not self._unread:
            next(self._messages, None)  # Awaits the status, so that the call does not count as cancelled.
