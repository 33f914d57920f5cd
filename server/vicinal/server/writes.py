"""The handlers that change a model."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from vicinal.core.model import LocalModel
from vicinal.server import costs, vetting
from vicinal.server.call import Call
from vicinal.server.registry import Registry
from vicinal.server.shards.model import fitter
from vicinal.server.store.manifest import Receipt
from vicinal.values.errors import LimitExceeded, ModelUnavailable, NotFound, VicinalError
from vicinal.values.job import Job
from vicinal.values.requests import FitRequest
from vicinal.wire import changes, requests, rpcs
from vicinal.wire.framing import Part
from vicinal.wire.limits import Limits

if TYPE_CHECKING:
    from vicinal.server.shards.crew import Cluster


class Writes:
    def __init__(self, registry: Registry, limits: Limits, cluster: "Cluster | None") -> None:
        self._registry, self._limits, self._ray = registry, limits, cluster
        self._places = vetting.Places(limits, registry)

    def fit(self, call: Call) -> Iterator[Part]:
        try:
            fitted = self._fitted_version(call)
        except LimitExceeded as refusal:
            fitted = self._first_reply(call, refusal).version
        return rpcs.FIT.reply.write(version=fitted)

    def upsert(self, call: Call) -> Iterator[Part]:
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

    def delete(self, call: Call) -> Iterator[Part]:
        head = call.sent.head
        request = changes.read_delete(call.receive())
        costs.reserve_lookup(call.job.loan, len(request.ids))
        call.job.check()
        written = self._registry.write(head.model, lambda model: model.plan_delete(request), head.request_id)
        return rpcs.DELETE.reply.write(version=written.version, deleted=written.removed)

    def drop_model(self, call: Call) -> Iterator[Part]:
        head = call.sent.head
        return rpcs.DROP_MODEL.reply.write(version=self._registry.drop(head.model, head.request_id))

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

    def _first_reply(self, call: Call, refusal: VicinalError) -> Receipt:
        """A write that is sent again may find its model gone, or its own rows filling the memory."""
        if (receipt := self._registry.receipt(call.sent.head.model, call.sent.head.request_id)) is None:
            raise refusal
        return receipt
