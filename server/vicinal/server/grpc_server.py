"""The service, health and reflection on one listening address."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from vicinal.server.dispatch import grpc_methods
from vicinal.server.plugins import with_installed
from vicinal.server.registry import Registry
from vicinal.server.service import Service
from vicinal.server.telemetry import Telemetry
from vicinal.values.errors import VicinalError
from vicinal.values.metric import MetricFunction, offer_plugins
from vicinal.wire.rpcs import SERVICE

# A handler mostly waits, for its peer or for the engine. Threads are started only as calls need them.
_HANDLER_THREADS = 256
_OPTIONS = [
    ("grpc.so_reuseport", False),  # Otherwise a second server would silently share the port.
    ("grpc.enable_channelz", False),  # Bookkeeping on each call, which nothing reads.
]


class GrpcServer:
    def __init__(self, metrics: Mapping[str, MetricFunction]) -> None:
        registry = Registry()
        self.telemetry = Telemetry(registry)
        self._pool = ThreadPoolExecutor(
            _HANDLER_THREADS, "vicinal-call", offer_plugins, (with_installed(metrics),)
        )
        self._server = grpc.server(self._pool, options=_OPTIONS)
        methods = grpc_methods(Service(registry).handlers(), self.telemetry)
        self._server.add_registered_method_handlers(SERVICE.full_name, methods)
        self._health = health.HealthServicer()
        self._health.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = (SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME)
        reflection.enable_server_reflection(names, self._server)

    def start(self, address: str) -> int:
        """Take calls at `address`, and return its port."""
        try:
            port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise VicinalError(f"cannot listen on {address}") from None
        self._server.start()
        return port

    def stop(self, grace: float) -> None:
        """Refuse new calls, and cancel those that have not ended within `grace` seconds."""
        self._health.enter_graceful_shutdown()
        self._server.stop(grace).wait()
        self._pool.shutdown()
