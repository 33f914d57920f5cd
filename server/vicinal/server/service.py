"""Which handler answers each RPC."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from vicinal.server.call import Call, Handler
from vicinal.server.guards import Guards
from vicinal.server.reads import Reads
from vicinal.server.registry import Registry
from vicinal.server.writes import Writes
from vicinal.values.metric import metric_names
from vicinal.wire import rpcs
from vicinal.wire.framing import Part

if TYPE_CHECKING:
    from vicinal.server.shards.crew import Cluster


def handlers(registry: Registry, guards: Guards, cluster: "Cluster | None") -> dict[rpcs.Rpc, Handler]:
    reads, writes = Reads(registry, guards.limits), Writes(registry, guards.limits, cluster)
    return {
        rpcs.FIT: writes.fit,
        rpcs.UPSERT: writes.upsert,
        rpcs.DELETE: writes.delete,
        rpcs.GET_ROWS: reads.get_rows,
        rpcs.QUERY: reads.query,
        rpcs.PREDICT: reads.predict,
        rpcs.PAIRWISE: reads.pairwise,
        rpcs.TUNE: reads.tune,
        rpcs.DIAGNOSE: reads.diagnose,
        rpcs.CLUSTER: reads.cluster,
        rpcs.GET_MODEL: reads.get_model,
        rpcs.LIST_MODELS: reads.list_models,
        rpcs.DROP_MODEL: writes.drop_model,
        rpcs.GET_SERVER_INFO: partial(_get_server_info, guards),
    }


def _get_server_info(guards: Guards, _call: Call) -> Iterator[Part]:
    limits = guards.limits.by_name(guards.budget.limit)
    return rpcs.GET_SERVER_INFO.reply.write(release=version("vicinal"), metrics=metric_names(), limits=limits)
