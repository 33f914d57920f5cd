"""The service, health and reflection on one listening address."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import grpc

from vicinal.server.building import Builder
from vicinal.server.dispatch import grpc_methods
from vicinal.server.guards import Guards
from vicinal.server.plugins import with_installed
from vicinal.server.pool import HandlerPool
from vicinal.server.registry import Registry
from vicinal.server.service import handlers
from vicinal.server.shards.spooling import spool
from vicinal.server.standard import StandardServices
from vicinal.server.store.opening import Store
from vicinal.server.telemetry import Telemetry
from vicinal.values.errors import VicinalError
from vicinal.values.metric import MetricFunction, offer_plugins
from vicinal.wire.rpcs import SERVICE

if TYPE_CHECKING:
    from vicinal.server.shards.crew import Cluster

_REFUSING_THREADS = 32  # Beside one for each call that is admitted. They start only as calls need them.
_OPTIONS = [
    ("grpc.so_reuseport", False),  # Otherwise a second server would silently share the port.
    ("grpc.enable_channelz", False),  # Bookkeeping on each call, which nothing reads.
    # A client finds new replicas only when it reconnects. Calls in progress run on, for as long as they need.
    ("grpc.max_connection_age_ms", 60_000),
    ("grpc.http2.min_ping_interval_without_data_ms", 5000),  # Clients ping during a long call.
]


class GrpcServer:
    def __init__(
        self,
        metrics: Mapping[str, MetricFunction],
        guards: Guards,
        store: Store | None,
        cluster: "Cluster | None" = None,
    ) -> None:
        self._guards = guards
        guards.spool = spool if cluster else None
        plugins = with_installed(metrics)
        self.registry = registry = Registry(store, Builder(guards.budget, plugins, cluster))
        self.telemetry = Telemetry(registry, guards)
        self._pool = HandlerPool(guards.limits.max_calls + _REFUSING_THREADS, partial(offer_plugins, plugins))
        self._server = grpc.server(self._pool, options=_OPTIONS)  # type: ignore[arg-type]
        methods = grpc_methods(handlers(registry, guards, cluster), guards, self.telemetry)
        self._server.add_registered_method_handlers(SERVICE.full_name, methods)
        self._standard = StandardServices(self._server, guards)

    def start(self, address: str, tls: grpc.ServerCredentials | None = None) -> int:
        """Take calls at `address`, and return its port."""
        try:
            port = (
                self._server.add_secure_port(address, tls) if tls else self._server.add_insecure_port(address)
            )
        except RuntimeError:
            raise VicinalError(f"cannot listen on {address}") from None
        self._guards.start()
        self.registry.start_chores()
        self._server.start()
        return port

    def stop(self, grace: float) -> None:
        """Refuse new calls, and cancel those that have not ended within `grace` seconds."""
        self._standard.health.enter_graceful_shutdown()
        self._server.stop(grace).wait()
        self._pool.shutdown()
        self._standard.pool.shutdown()
        self._guards.stop()
        self.registry.close()
