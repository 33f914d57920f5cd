"""A server's Prometheus metrics."""

from collections.abc import Iterator
from functools import cache

from grpc import StatusCode
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from vicinal.core.search.tally import TALLY
from vicinal.server.guards import Guards
from vicinal.server.registry import Registry
from vicinal.wire.rpcs import SERVICE

_SECONDS = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300)
# A series that appears with its first failure has no rate yet, so those that alerts watch start at 0.
_WATCHED_CODES = (StatusCode.INTERNAL, StatusCode.UNAVAILABLE, StatusCode.UNAUTHENTICATED)


class MethodMeter:
    """One method's series, looked up once rather than on each call."""

    def __init__(self, method: str, handled: Counter, handling: Histogram) -> None:
        self._handled = cache(lambda code: handled.labels(SERVICE.full_name, method, _label(code)))
        self._succeeded = self._handled(StatusCode.OK)
        for code in _WATCHED_CODES:
            self._handled(code)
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
        collectors.register(_Readings(models, guards))
        ProcessCollector(registry=collectors)

    def meter(self, method: str) -> MethodMeter:
        return MethodMeter(method, self._handled, self._handling)


class _Readings(Collector):
    """Figures that are read when Prometheus asks, and so cost a call nothing."""

    def __init__(self, models: Registry, guards: Guards) -> None:
        self._models, self._guards = models, guards

    def collect(self) -> Iterator[Metric]:
        held, guards, budget = self._models.describe_held(), self._guards, self._guards.budget
        for name, meaning, value in (
            ("models", "Models held.", len(held)),
            ("models_unavailable", "Models that cannot be served.", sum(bool(m.unavailable) for m in held)),
            ("model_rows", "Rows in the models.", sum(model.rows for model in held)),
            ("model_bytes", "Memory that the models take.", sum(model.bytes for model in held)),
            ("replica_lag_seconds", "How far it may be behind its store.", self._models.lag_seconds()),
            ("calls", "Calls that are running or waiting.", len(guards.calls)),
            ("calls_limit", "The most calls that are admitted at once.", guards.limits.max_calls),
            ("memory_capacity_bytes", "Memory for models and work.", budget.capacity),
            ("memory_held_bytes", "Memory that models hold.", budget.held),
            ("memory_lent_bytes", "Memory that work has reserved.", budget.lent),
        ):
            yield GaugeMetricFamily(f"vicinal_{name}", meaning, value)
        for name, meaning, value in (
            ("filter_pairs", "Pairs of a query and a row that met the filter.", TALLY.pairs_filtered),
            ("filter_passed_pairs", "Pairs that the filter let through.", TALLY.pairs_passed),
            ("queued_searches", "Searches that waited for another's scan.", TALLY.searches_queued),
            ("queued_seconds", "Time that searches spent waiting for a scan.", TALLY.seconds_queued),
        ):
            yield CounterMetricFamily(f"vicinal_{name}", meaning, value)


def _label(code: StatusCode) -> str:
    """A code as gRPC dashboards spell it, which is as Go does."""
    special = {StatusCode.OK: "OK", StatusCode.CANCELLED: "Canceled"}
    return special.get(code, code.name.title().replace("_", ""))
