"""What each RPC does, whether it is called unary or as a stream."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from vicinal.core import pairwise_table
from vicinal.core.clustering.request import cluster_rows
from vicinal.core.grouping import cluster_model
from vicinal.core.model import LocalModel
from vicinal.core.modeling.diagnosis import diagnose
from vicinal.core.modeling.tuning import tune
from vicinal.core.predicting import predict_blocks
from vicinal.core.stored.fetching import fetch
from vicinal.core.tables import model_table
from vicinal.server import costs, vetting
from vicinal.server.guards import Guards
from vicinal.server.registry import Registry
from vicinal.server.reporting import with_reports
from vicinal.server.shards.model import ShardedModel, fitter, require_unsharded
from vicinal.server.store.manifest import Receipt
from vicinal.v1.service_pb2 import ModelInfo
from vicinal.values.errors import LimitExceeded, ModelUnavailable, NotFound, VicinalError
from vicinal.values.job import Job
from vicinal.values.metric import metric_names
from vicinal.values.requests import FitRequest
from vicinal.wire import changes, clustering, modeling, replies, requests, rpcs
from vicinal.wire.formats import Reader
from vicinal.wire.framing import CHUNK_BYTES, Part

if TYPE_CHECKING:
    from vicinal.server.shards.crew import Cluster


class Call(NamedTuple):
    """A call of which the first message, with the options, has been read."""

    sent: Reader
    later_messages: Iterable[bytes]
    job: Job
    is_stream: bool = False

    @property
    def wants_reports(self) -> bool:
        """A unary reply is one message, which comes only once there is nothing left to report."""
        return self.is_stream and self.sent.head.report_progress

    def receive(self) -> Reader:
        """The whole request. Whatever the options alone can refuse is refused before this."""
        for message in self.later_messages:
            self.sent.add(message)
        return self.sent


Handler: TypeAlias = Callable[[Call], Iterator[Part]]


class Service:
    def __init__(self, registry: Registry, guards: Guards, cluster: "Cluster | None") -> None:
        self._ray = cluster
        self._registry, self._guards, self._limits = registry, guards, guards.limits
        self._places = vetting.Places(guards.limits, registry)

    def handlers(self) -> dict[rpcs.Rpc, Handler]:
        return {
            rpcs.FIT: self._fit,
            rpcs.UPSERT: self._upsert,
            rpcs.DELETE: self._delete,
            rpcs.GET_ROWS: self._get_rows,
            rpcs.QUERY: self._query,
            rpcs.PREDICT: self._predict,
            rpcs.PAIRWISE: self._pairwise,
            rpcs.TUNE: self._tune,
            rpcs.DIAGNOSE: self._diagnose,
            rpcs.CLUSTER: self._cluster,
            rpcs.GET_MODEL: self._get_model,
            rpcs.LIST_MODELS: self._list_models,
            rpcs.DROP_MODEL: self._drop_model,
            rpcs.GET_SERVER_INFO: self._get_server_info,
        }

    def _model(self, call: Call) -> LocalModel:
        return self._registry.get(call.sent.head.model, call.sent.head.min_version)

    def _filtered_model(self, call: Call) -> LocalModel:
        vetting.require_small_filter(self._limits, call.sent.head.where)
        return self._model(call)

    def _first_reply(self, call: Call, refusal: VicinalError) -> Receipt:
        """A write that is sent again may find its model gone, or its own rows filling the memory."""
        if (receipt := self._registry.receipt(call.sent.head.model, call.sent.head.request_id)) is None:
            raise refusal
        return receipt

    def _fit(self, call: Call) -> Iterator[Part]:
        try:
            fitted = self._fitted_version(call)
        except LimitExceeded as refusal:
            fitted = self._first_reply(call, refusal).version
        return rpcs.FIT.reply.write(version=fitted)

    def _fitted_version(self, call: Call) -> int:
        name, replace, request_id = call.sent.head.model, call.sent.head.replace, call.sent.head.request_id
        self._registry.require_free(name, replace, request_id)
        metric, pca = requests.read_metric(call.sent).resolve(), requests.read_pca(call.sent)
        fit: Callable[[FitRequest, Job], LocalModel]
        if (shards := call.sent.option("shards")) is None:
            costs.reserve_fit(call.job.loan, *call.sent.layout("rows"), pca)
            fit = partial(LocalModel.fit, borrow=True)
        else:
            fit = fitter(self._ray, shards, metric, pca, call.sent.layout("rows"), call.job.loan)
        with self._places.kept_for(name):
            # gRPC can end a cancelled stream as if it were whole. Its first part declared what must
            # follow, so reading refuses an upload that was cut short.
            request = requests.read_fit(call.receive())
            vetting.require_short_keys(self._limits, request.ids, request.tags)
            model = fit(request, call.job)
            costs.hold(call.job.loan, model)
            return self._registry.put(name, model, replace, request_id, call.job)

    def _upsert(self, call: Call) -> Iterator[Part]:
        head = call.sent.head
        rows, _, itemsize = call.sent.layout("rows")
        written = None
        try:
            costs.reserve_upsert(call.job.loan, self._registry.get(head.model), rows, itemsize)
        except (NotFound, ModelUnavailable, LimitExceeded) as refusal:
            written = self._first_reply(call, refusal)
        request = changes.read_upsert(call.receive())
        vetting.require_short_keys(self._limits, request.ids, request.tags)
        call.job.check()
        written = written or self._registry.write(
            head.model, lambda model: model.plan_upsert(request), head.request_id
        )
        first_id = max(0, written.next_id - len(request.rows)) if request.ids is None else None
        return rpcs.UPSERT.reply.write(version=written.version, first_id=first_id)

    def _delete(self, call: Call) -> Iterator[Part]:
        head = call.sent.head
        request = changes.read_delete(call.receive())
        costs.reserve_lookup(call.job.loan, len(request.ids))
        call.job.check()
        written = self._registry.write(head.model, lambda model: model.plan_delete(request), head.request_id)
        return rpcs.DELETE.reply.write(version=written.version, deleted=written.removed)

    def _get_rows(self, call: Call) -> Iterator[Part]:
        model = self._filtered_model(call)
        request = changes.read_get(call.receive())
        is_by_id = request.ids is not None and not request.where
        asked = 0 if request.ids is None else len(request.ids)
        costs.reserve_get(call.job.loan, model, asked if is_by_id else max(asked, model.segments.count))
        count, blocks = fetch(model.segments, request, model.version, call.job)
        return changes.write_rows(count, blocks, model.feature_names)

    def _query(self, call: Call) -> Iterator[Part]:
        model, request = self._filtered_model(call), requests.read_query(call.receive())
        if request.ids is not None:
            costs.reserve_lookup(call.job.loan, len(request.ids))
        return replies.write_hits(vetting.bounded_hits(self._limits, model, request, call.job))

    def _predict(self, call: Call) -> Iterator[Part]:
        model = self._filtered_model(call)
        return replies.write_predictions(
            predict_blocks(model, requests.read_predict(call.receive()), call.job)
        )

    def _pairwise(self, call: Call) -> Iterator[Part]:
        model = None if call.sent.option("model") is None else self._model(call)
        table = (partial(model_table, model) if model else pairwise_table)(
            requests.read_pairwise(call.receive()), call.job
        )
        costs.reserve_table(
            call.job.loan, *table.shape, model.columns if model else call.sent.layout("queries")[1]
        )
        return replies.write_table(table, call.job.loan.block_bytes)

    def _tune(self, call: Call) -> Iterator[Part]:
        model, request = require_unsharded(self._model(call), "tune"), modeling.read_tune(call.receive())
        costs.reserve_tuning(call.job.loan, model, request)
        work = partial(tune, model, request, call.job)
        tuning = yield from with_reports(work, call.job, rpcs.TUNE, call.wants_reports)
        yield from modeling.write_tuning(tuning)

    def _diagnose(self, call: Call) -> Iterator[Part]:
        model = require_unsharded(self._model(call), "diagnose")
        costs.reserve_diagnosis(call.job.loan, model, call.sent.layout("queries")[0])
        return modeling.write_diagnosis(diagnose(model, modeling.read_diagnose(call.receive()), call.job))

    def _cluster(self, call: Call) -> Iterator[Part]:
        model = None if call.sent.option("model") is None else self._model(call)
        request = clustering.read_request(call.receive())
        if isinstance(model, ShardedModel):
            model.reserve_clustering(call.job.loan, request.method)
        else:
            layout = costs.layout_of(model) if model else call.sent.layout("rows")
            costs.reserve_clustering(call.job.loan, *layout, request.method)
        work = partial(partial(cluster_model, model) if model else cluster_rows, request, call.job)
        found = yield from with_reports(work, call.job, rpcs.CLUSTER, call.wants_reports)
        yield from clustering.write_result(found)

    def _get_model(self, call: Call) -> Iterator[Part]:
        info = self._model(call).info()
        return rpcs.GET_MODEL.reply.write(model=replies.write_model_info(info))

    def _list_models(self, call: Call) -> Iterator[Part]:
        page: list[ModelInfo] = []
        size, last_seen = 0, call.sent.head.page_token
        for info in self._registry.describe_all():
            if info.name > last_seen:
                message = replies.write_model_info(info)
                size += message.ByteSize()
                if page and size > CHUNK_BYTES:
                    return rpcs.LIST_MODELS.reply.write(models=page, next_page_token=page[-1].name)
                page.append(message)
        return rpcs.LIST_MODELS.reply.write(models=page)

    def _drop_model(self, call: Call) -> Iterator[Part]:
        head = call.sent.head
        return rpcs.DROP_MODEL.reply.write(version=self._registry.drop(head.model, head.request_id))

    def _get_server_info(self, _call: Call) -> Iterator[Part]:
        limits = self._limits.by_name(self._guards.budget.limit)
        return rpcs.GET_SERVER_INFO.reply.write(
            release=version("vicinal"), metrics=metric_names(), limits=limits
        )
