"""The calls that concern a server, or no one model."""

from collections.abc import Callable, Iterator
from typing import Any, Self

from vicinal.client.connection import Connection
from vicinal.client.endpoint import DEFAULT_ADDRESS, Endpoint
from vicinal.client.progress import Upload
from vicinal.client.remote import RemoteModel, fetch_groups, open_table
from vicinal.client.tls import Tls
from vicinal.values.clustering import Clustering, ClusterRequest, Method
from vicinal.values.conversion import as_table
from vicinal.values.errors import VicinalError
from vicinal.values.job import Progress, require_callable
from vicinal.values.metric import MetricChoice
from vicinal.values.model import Model
from vicinal.values.options import flag, refuse_unknown
from vicinal.values.pca import Pca
from vicinal.values.requests import FIT_TAKES, FitRequest, PairwiseRequest
from vicinal.values.results import ModelInfo, ServerInfo
from vicinal.values.table import Array
from vicinal.wire import replies, requests, rpcs
from vicinal.wire.limits import model_name
from vicinal.wire.pem import File


class Client:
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
        self._connection = Connection(endpoint)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    @property
    def address(self) -> str:
        return self._connection.channel.endpoint.address

    def fit(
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
    ) -> Model:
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
            self._connection.call(rpcs.FIT, name, parts)
        else:
            upload = Upload(parts, len(request.rows), progress)
            try:
                self._connection.exchange(rpcs.FIT, name, upload)
            except VicinalError:
                upload.raise_failure()
                raise
            progress(len(request.rows), len(request.rows))
        return Model(RemoteModel(self._connection, name))

    def model(self, name: str) -> Model:
        """The model of this name. Each of its calls is answered by the name's latest fit."""
        backend = RemoteModel(self._connection, model_name(name))
        backend.info()
        return Model(backend)

    def models(self) -> list[ModelInfo]:
        """Each model's description, in order of name."""
        found: list[ModelInfo] = []
        token = ""
        while True:
            page = self._connection.call(
                rpcs.LIST_MODELS, None, rpcs.LIST_MODELS.request.write(page_token=token)
            )
            found += map(replies.read_model_info, page.head.models)
            if not (token := page.head.next_page_token):
                return found

    def drop(self, name: str) -> None:
        """Forget a model."""
        self._connection.call(rpcs.DROP_MODEL, name, rpcs.DROP_MODEL.request.write(model=model_name(name)))

    def info(self) -> ServerInfo:
        """The server's release, metrics and limits."""
        reply = self._connection.call(rpcs.GET_SERVER_INFO, None, rpcs.GET_SERVER_INFO.request.write())
        return ServerInfo(
            reply.head.release, tuple(reply.head.metrics), dict(sorted(reply.head.limits.items()))
        )

    def pairwise(
        self, a: Any, b: Any = None, *, metric: str | None = None, p: float | None = None, **unknown: object
    ) -> Array:
        """The distance from each row of `a` to each row of `b`; without `b`, between the rows of `a`."""
        refuse_unknown(unknown, self.pairwise)
        table = open_table(self._connection, None, PairwiseRequest.between(a, b, MetricChoice(metric, p)))
        return table.whole()

    def pairwise_blocks(
        self, a: Any, b: Any = None, *, metric: str | None = None, p: float | None = None, **unknown: object
    ) -> Iterator[Array]:
        """The same table as `pairwise`, a block of rows at a time."""
        refuse_unknown(unknown, self.pairwise_blocks)
        table = open_table(self._connection, None, PairwiseRequest.between(a, b, MetricChoice(metric, p)))
        return table.blocks()

    def cluster(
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
        return fetch_groups(self._connection, None, request, progress)

    def close(self) -> None:
        """Cancel the calls in progress, and disconnect."""
        self._connection.channel.disconnect()
