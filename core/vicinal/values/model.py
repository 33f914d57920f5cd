"""The methods of a fitted model. They build requests, and a backend answers them, here or on a server."""

from collections.abc import Iterator
from typing import Any, Protocol, Unpack

from vicinal.values.changes import DeleteRequest, GetRequest, StoredRows, UpsertRequest
from vicinal.values.clustering import Clustering, ClusterRequest, Method
from vicinal.values.conversion import as_table
from vicinal.values.diagnosis import DiagnoseRequest, Diagnosis
from vicinal.values.errors import InvalidInput
from vicinal.values.job import Progress, require_callable
from vicinal.values.metric import MetricChoice, MetricLike, with_choice
from vicinal.values.options import real_number, refuse_unknown
from vicinal.values.requests import (
    DEFAULT_K,
    SEARCH_OPTIONS,
    PairwiseRequest,
    PredictRequest,
    QueryRequest,
    SearchOptions,
    Vote,
)
from vicinal.values.results import DistanceTable, Hits, ModelInfo, Neighbors, Prediction
from vicinal.values.table import Array
from vicinal.values.tuning import DEFAULT_FOLDS, TuneRequest, Tuning
from vicinal.values.where import as_where


class Backend(Protocol):
    """Where a model's rows are."""

    def info(self) -> ModelInfo: ...

    def upsert(self, request: UpsertRequest) -> Array: ...

    def delete(self, request: DeleteRequest) -> int: ...

    def fetch(self, request: GetRequest) -> StoredRows: ...

    def query(self, request: QueryRequest) -> Hits: ...

    def predict(self, request: PredictRequest) -> Prediction: ...

    def pairwise(self, request: PairwiseRequest) -> DistanceTable: ...

    def cluster(self, request: ClusterRequest, progress: Progress | None) -> Clustering: ...

    def tune(self, request: TuneRequest, progress: Progress | None) -> Tuning: ...

    def diagnose(self, request: DiagnoseRequest) -> Diagnosis: ...


class Model:
    """Fitted rows to search. In every method, `metric` and `p` default to the model's.

    `where` keeps only the rows whose tags or id match, as in `{"size": [1, 2], "year": {"gte": 2020}}`.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def info(self) -> ModelInfo:
        """The model's name, size, metric and version."""
        return self._backend.info()

    def upsert(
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
        return self._backend.upsert(UpsertRequest.of(rows, ids, labels, targets, tags))

    def delete(self, ids: Any = None, **unknown: object) -> int:
        """Remove the rows with these ids, passing over unknown ones. Returns how many rows went."""
        if "where" in unknown:
            raise InvalidInput("delete takes ids alone: give it those of get(where=..., ids_only=True).ids")
        refuse_unknown(unknown, self.delete)
        return self._backend.delete(DeleteRequest(ids))

    def get(
        self, ids: Any = None, *, where: Any = None, ids_only: bool = False, **unknown: object
    ) -> StoredRows:
        """The rows with these ids, or all of them in stored order, as they were sent; or `ids_only`."""
        refuse_unknown(unknown, self.get)
        return self._backend.fetch(GetRequest(ids, as_where(where), ids_only))

    def query(self, queries: Any, k: int = DEFAULT_K, **options: Unpack[SearchOptions]) -> Neighbors:
        """The `k` nearest rows to each query. Among equals, the row stored earlier comes first.

        Every search also takes the keywords of `SearchOptions`, such as `metric`, `where` and `include`.
        """
        refuse_unknown(options, self.query, SEARCH_OPTIONS)
        return self._search(queries=as_table(queries, "queries"), k=k, **options)

    def query_radius(
        self, queries: Any, radius: float, *, limit: int | None = None, **options: Unpack[SearchOptions]
    ) -> Neighbors:
        """The rows at most `radius` from each query, or the nearest `limit` of them."""
        refuse_unknown(options, self.query_radius, SEARCH_OPTIONS)
        table, radius = as_table(queries, "queries"), real_number("radius", radius)
        return self._search(queries=table, radius=radius, limit=limit, **options)

    def query_stored(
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
        return self._search(ids=ids, k=k, radius=radius, limit=limit, **options)

    def predict(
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
        return self._backend.predict(request)

    def pairwise(
        self,
        queries: Any = None,
        *,
        metric: MetricLike | None = None,
        p: float | None = None,
        **unknown: object,
    ) -> Array:
        """The distance from each query to each stored row; without queries, between the stored rows."""
        refuse_unknown(unknown, self.pairwise)
        table = self._distances(queries, metric, p)
        return table.whole()

    def pairwise_blocks(
        self,
        queries: Any = None,
        *,
        metric: MetricLike | None = None,
        p: float | None = None,
        **unknown: object,
    ) -> Iterator[Array]:
        """The same table as `pairwise`, a block of rows at a time."""
        refuse_unknown(unknown, self.pairwise_blocks)
        table = self._distances(queries, metric, p)
        return table.blocks()

    def cluster(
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
        return self._backend.cluster(request, progress)

    def tune(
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
        return self._backend.tune(TuneRequest(ks, folds, metrics, p, standardize, vote), progress)

    def diagnose(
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
        return self._backend.diagnose(DiagnoseRequest(table, MetricChoice(metric, p), seed))

    def _search(self, **fields: Any) -> Neighbors:
        if "where" in fields:
            fields["where"] = as_where(fields["where"])
        request = QueryRequest(**with_choice(fields))
        hits = self._backend.query(request)
        return hits.by_query(request.k)

    def _distances(self, queries: Any, metric: MetricLike | None, p: float | None) -> DistanceTable:
        table = None if queries is None else as_table(queries, "queries")
        return self._backend.pairwise(PairwiseRequest(table, None, MetricChoice(metric, p)))
