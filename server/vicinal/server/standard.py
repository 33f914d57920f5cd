"""gRPC's own services: health, which is open to all, and reflection, which is a read."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from vicinal.server.access import Right
from vicinal.server.guards import Guards
from vicinal.server.outcome import fail
from vicinal.values.errors import VicinalError
from vicinal.wire.rpcs import SERVICE

_THREADS = 64


class StandardServices:
    """They have threads of their own and are never shed, so that a busy server still shows as healthy."""

    def __init__(self, server: grpc.Server, guards: Guards) -> None:
        self._guards = guards
        self.pool = ThreadPoolExecutor(_THREADS, "vicinal-health")
        self.health = checks = health.HealthServicer()
        checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
        mirror = reflection.ReflectionServicer(
            (SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME)
        )

        def check(requests: Iterator[Any], context: Any, send: Callable[[Any], None]) -> None:
            for request in requests:
                send(checks.Check(request, context))
                break
            send(None)

        def watch(requests: Iterator[Any], context: Any, send: Callable[[Any], None]) -> None:
            for request in requests:
                checks.Watch(request, context, send)
                return
            send(None)

        def reflect(requests: Iterator[Any], context: Any, send: Callable[[Any], None]) -> None:
            for reply in mirror.ServerReflectionInfo(requests, context):
                send(reply)
            send(None)

        asks = health_pb2.HealthCheckRequest
        server.add_registered_method_handlers(
            health.SERVICE_NAME,
            {"Check": self._method(check, asks, Right.NONE), "Watch": self._method(watch, asks, Right.NONE)},
        )
        server.add_registered_method_handlers(
            reflection.SERVICE_NAME,
            {
                "ServerReflectionInfo": self._method(
                    reflect, reflection_pb2.ServerReflectionRequest, Right.READ
                )
            },
        )

    def _method(self, serve: Callable[..., None], request_type: Any, needed: Right) -> Any:
        access, stalls = self._guards.access, self._guards.stalls

        def guarded(requests: Iterator[Any], context: Any, send: Callable[[Any], None]) -> None:
            try:
                access.require(needed, context)
                serve(stalls.watched(requests, context, context.cancel), context, send)
            except (VicinalError, grpc.RpcError) as error:
                fail(serve.__name__, error, context)
                send(None)

        vars(guarded).update(experimental_non_blocking=True, experimental_thread_pool=self.pool)
        behavior: Any = guarded
        return grpc.stream_stream_rpc_method_handler(
            behavior, request_type.FromString, lambda reply: reply.SerializeToString()
        )
