"""A server's Prometheus metrics."""

from functools import cache

from grpc import StatusCode
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from vicinal.server.guards import Guards
from vicinal.server.registry import Registry
from vicinal.wire.rpcs import SERVICE

_SECONDS = (
    0.0001,
    0.00025,
    0.0005,
    0.001,
    0.0025,
    0.005,
    0.01,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1,
    2.5,
    10,
    60,
    300,
)


class MethodMeter:
    """One method's series, looked up once rather than on each call."""

    def __init__(self, method: str, handled: Counter, handling: Histogram) -> None:
        self._handled = cache(lambda code: handled.labels(SERVICE.full_name, method, _label(code)))
        self._succeeded = self._handled(StatusCode.OK)
        self._handling = handling.labels(SERVICE.full_name, method)

    def record(self, code: StatusCode, seconds: float) -> None:
        (self._succeeded if code is StatusCode.OK else self._handled(code)).inc()
        self._handling.observe(seconds)


class Telemetry:
    def __init__(self, models: Registry, guards: Guards) -> None:
        self.collectors = collectors = CollectorRegistry()
        labels = ("grpc_service", "grpc_method")
        self._handled = Counter(
            "grpc_server_handled", "Calls that have ended.", (*labels, "grpc_code"), registry=collectors
        )
        self._handling = Histogram(
            "grpc_server_handling_seconds",
            "Time in a handler.",
            labels,
            buckets=_SECONDS,
            registry=collectors,
        )
        Gauge("vicinal_models", "Models held.", registry=collectors).set_function(
            lambda: len(models.describe_held())
        )
        Gauge("vicinal_model_bytes", "Memory that the models take.", registry=collectors).set_function(
            lambda: sum(info.bytes for info in models.describe_held())
        )
        Gauge(
            "vicinal_models_unavailable", "Models that cannot be served.", registry=collectors
        ).set_function(lambda: sum(info.unavailable is not None for info in models.describe_held()))
        for name, meaning, read in (
            ("vicinal_calls", "Calls that are running or waiting.", lambda: len(guards.calls)),
            ("vicinal_memory_capacity_bytes", "Memory for models and work.", lambda: guards.budget.capacity),
            ("vicinal_memory_held_bytes", "Memory that models hold.", lambda: guards.budget.held),
            ("vicinal_memory_lent_bytes", "Memory that work has reserved.", lambda: guards.budget.lent),
        ):
            Gauge(name, meaning, registry=collectors).set_function(read)
        ProcessCollector(registry=collectors)

    def meter(self, method: str) -> MethodMeter:
        return MethodMeter(method, self._handled, self._handling)


def _label(code: StatusCode) -> str:
    """A code as gRPC dashboards spell it, which is as Go does."""
    special = {StatusCode.OK: "OK", StatusCode.CANCELLED: "Canceled"}
    return special.get(code, code.name.title().replace("_", ""))
