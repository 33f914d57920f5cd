"""The engine's calls for use without a server. They take the client's arguments."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

from vicinal.core.clustering.request import cluster_rows
from vicinal.core.grouping import cluster_model
from vicinal.core.model import LocalModel
from vicinal.core.modeling.diagnosis import diagnose
from vicinal.core.modeling.tuning import tune
from vicinal.core.predicting import predict_blocks
from vicinal.core.searching import query_blocks
from vicinal.core.stored.fetching import fetch
from vicinal.core.stored.header import Header
from vicinal.core.stored.records import Change
from vicinal.core.tables import model_table, pairwise_table
from vicinal.values.changes import DeleteRequest, GetRequest, StoredRows, UpsertRequest
from vicinal.values.clustering import Clustering, ClusterRequest, Method
from vicinal.values.conversion import as_table
from vicinal.values.diagnosis import DiagnoseRequest, Diagnosis
from vicinal.values.job import Job, Progress, require_callable
from vicinal.values.metric import MetricChoice, MetricFunction, MetricLike
from vicinal.values.model import Model
from vicinal.values.options import refuse_unknown
from vicinal.values.pca import Pca
from vicinal.values.requests import FIT_TAKES, FitRequest, PairwiseRequest, PredictRequest, QueryRequest
from vicinal.values.results import DistanceTable, Hits, ModelInfo, Prediction
from vicinal.values.table import Array
from vicinal.values.tuning import TuneRequest, Tuning


class LocalBackend:
    """Writes take turns to replace the snapshot. A read takes no lock, and sees one version."""

    def __init__(self, model: LocalModel) -> None:
        self.model = model
        self._writing = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """The index points at this process's machine code, so a pickle holds what a store would."""
        model = self.model
        return _unpickled, (model.header(), list(model.changes()), model.version, model.metric.function)

    def info(self) -> ModelInfo:
        return self.model.info()

    def upsert(self, request: UpsertRequest) -> Array:
        return self._write(lambda model: model.plan_upsert(request)).ids

    def delete(self, request: DeleteRequest) -> int:
        return len(self._write(lambda model: model.plan_delete(request)).removed)

    def fetch(self, request: GetRequest) -> StoredRows:
        model = self.model
        return fetch(model.segments, request, model.version)

    def query(self, request: QueryRequest) -> Hits:
        return Hits.join(query_blocks(self.model, request, Job()))

    def predict(self, request: PredictRequest) -> Prediction:
        return Prediction.join(predict_blocks(self.model, request, Job()))

    def pairwise(self, request: PairwiseRequest) -> DistanceTable:
        return model_table(self.model, request, Job())

    def cluster(self, request: ClusterRequest, progress: Progress | None) -> Clustering:
        return cluster_model(self.model, request, Job(progress))

    def tune(self, request: TuneRequest, progress: Progress | None) -> Tuning:
        return tune(self.model, request, Job(progress))

    def diagnose(self, request: DiagnoseRequest) -> Diagnosis:
        return diagnose(self.model, request, Job())

    def _write(self, plan: Callable[[LocalModel], Change]) -> Change:
        with self._writing:
            change = plan(self.model)
            self.model = self.model.applied(change).compacted(Job())
        return change


def _unpickled(
    header: Header, changes: list[Change], version: int, own_metric: MetricFunction | None
) -> LocalBackend:
    return LocalBackend(LocalModel.restore(header, changes, Job(), version=version, own_metric=own_metric))


def fit(
    rows: Any,
    *,
    metric: MetricLike | None = None,
    p: float | None = None,
    labels: Any = None,
    targets: Any = None,
    ids: Any = None,
    tags: Any = None,
    standardize: bool = False,
    pca: float | None = None,
    whiten: bool = False,
    **unknown: object,
) -> Model:
    """Hold a copy of the rows for searching. `labels` are for classifying, `targets` for regression.

    `pca` measures principal components instead: that many, or below 1, enough for that share of the variance.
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
    )
    return Model(LocalBackend(LocalModel.fit(request, Job(), borrow=request.rows.is_copy)))


def pairwise(
    a: Any, b: Any = None, *, metric: MetricLike | None = None, p: float | None = None, **unknown: object
) -> Array:
    """The distance from each row of `a` to each row of `b`, or of `a` itself."""
    refuse_unknown(unknown, pairwise)
    return pairwise_table(PairwiseRequest.between(a, b, MetricChoice(metric, p)), Job()).whole()


def pairwise_blocks(
    a: Any, b: Any = None, *, metric: MetricLike | None = None, p: float | None = None, **unknown: object
) -> Iterator[Array]:
    """The same table as `pairwise`, a block of rows at a time."""
    refuse_unknown(unknown, pairwise_blocks)
    return pairwise_table(PairwiseRequest.between(a, b, MetricChoice(metric, p)), Job()).blocks()


def cluster(
    rows: Any,
    method: str,
    *,
    metric: MetricLike | None = None,
    p: float | None = None,
    standardize: bool = False,
    progress: Progress | None = None,
    **options: object,
) -> Clustering:
    """Groups among the rows. `options` are the method's own, such as `radius` or `n_clusters`."""
    chosen = Method.checked(method, options)
    request = ClusterRequest(chosen, MetricChoice(metric, p), as_table(rows, "rows"), standardize)
    require_callable(progress)
    return cluster_rows(request, Job(progress))
