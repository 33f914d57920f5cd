"""The handlers that change nothing."""

from collections.abc import Iterator
from functools import partial

from vicinal.core.clustering.request import cluster_rows
from vicinal.core.grouping import cluster_model
from vicinal.core.model import LocalModel
from vicinal.core.modeling.diagnosis import diagnose
from vicinal.core.modeling.tuning import tune
from vicinal.core.predicting import predict_blocks
from vicinal.core.stored.fetching import fetch_blocks
from vicinal.core.tables import model_table, pairwise_table
from vicinal.server import costs, vetting
from vicinal.server.call import Call
from vicinal.server.registry import Registry
from vicinal.server.reporting import with_reports
from vicinal.server.shards.model import ShardedModel, require_unsharded
from vicinal.v1.service_pb2 import ModelInfo
from vicinal.wire import changes, clustering, modeling, replies, requests, rpcs
from vicinal.wire.framing import CHUNK_BYTES, Part
from vicinal.wire.limits import Limits


class Reads:
    def __init__(self, registry: Registry, limits: Limits) -> None:
        self._registry, self._limits = registry, limits

    def get_rows(self, call: Call) -> Iterator[Part]:
        model = self._model(call)
        request = changes.read_get(call.receive())
        is_by_id = request.ids is not None and not request.where
        asked = 0 if request.ids is None else len(request.ids)
        costs.reserve_get(call.job.loan, model, asked if is_by_id else max(asked, model.segments.count))
        count, blocks = fetch_blocks(model.segments, request, model.version, call.job)
        return changes.write_rows(count, blocks, model.feature_names)

    def query(self, call: Call) -> Iterator[Part]:
        model, request = self._model(call), requests.read_query(call.receive())
        if request.ids is not None:
            costs.reserve_lookup(call.job.loan, len(request.ids))
        return replies.write_hits(vetting.bounded_hits(self._limits, model, request, call.job))

    def predict(self, call: Call) -> Iterator[Part]:
        model = self._model(call)
        return replies.write_predictions(
            predict_blocks(model, requests.read_predict(call.receive()), call.job)
        )

    def pairwise(self, call: Call) -> Iterator[Part]:
        model = None if call.sent.option("model") is None else self._model(call)
        request = requests.read_pairwise(call.receive())
        table = model_table(model, request, call.job) if model else pairwise_table(request, call.job)
        columns = model.columns if model else call.sent.layout("queries")[1]
        costs.reserve_table(call.job.loan, *table.shape, columns)
        return replies.write_table(table, call.job.loan.block_bytes)

    def tune(self, call: Call) -> Iterator[Part]:
        model, request = require_unsharded(self._model(call), "tune"), modeling.read_tune(call.receive())
        costs.reserve_tuning(call.job.loan, model, request)
        work = partial(tune, model, request, call.job)
        tuning = yield from with_reports(work, call.job, rpcs.TUNE, call.wants_reports)
        yield from modeling.write_tuning(tuning)

    def diagnose(self, call: Call) -> Iterator[Part]:
        model = require_unsharded(self._model(call), "diagnose")
        costs.reserve_diagnosis(call.job.loan, model, call.sent.layout("queries")[0])
        return modeling.write_diagnosis(diagnose(model, modeling.read_diagnose(call.receive()), call.job))

    def cluster(self, call: Call) -> Iterator[Part]:
        model = None if call.sent.option("model") is None else self._model(call)
        request = clustering.read_request(call.receive())
        if isinstance(model, ShardedModel):
            model.reserve_clustering(call.job.loan, request.method)
        else:
            layout = costs.layout_of(model) if model else call.sent.layout("rows")
            costs.reserve_clustering(call.job.loan, *layout, request.method)
        cluster = partial(cluster_model, model) if model else cluster_rows
        work = partial(cluster, request, call.job)
        found = yield from with_reports(work, call.job, rpcs.CLUSTER, call.wants_reports)
        yield from clustering.write_result(found)

    def get_model(self, call: Call) -> Iterator[Part]:
        info = self._model(call).info()
        return rpcs.GET_MODEL.reply.write(model=replies.write_model_info(info))

    def list_models(self, call: Call) -> Iterator[Part]:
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

    def _model(self, call: Call) -> LocalModel:
        head = call.sent.head
        if where := getattr(head, "where", None):
            vetting.require_small_filter(self._limits, where)
        return self._registry.get(head.model, head.min_version)
