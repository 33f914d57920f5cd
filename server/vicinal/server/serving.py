"""A server as a process of its own, from start to signal."""

import gc
import logging
import threading
from contextlib import ExitStack

from vicinal import core
from vicinal.server import plugins
from vicinal.server.admin import AdminServer
from vicinal.server.allocator import share_one_heap
from vicinal.server.grpc_server import GrpcServer
from vicinal.server.guards import Guards
from vicinal.server.logs import start_logging
from vicinal.server.settings import Settings
from vicinal.server.shards.joining import join
from vicinal.server.signals import StopSignal
from vicinal.server.store.opening import open_store
from vicinal.values.memory import size_text

GRACE_SECONDS = 20  # Within the 30 that Kubernetes allows by default.

_log = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    """Run a server until SIGTERM or SIGINT, then let its calls finish. Call this from the main thread."""
    share_one_heap()
    start_logging(settings.log_format, settings.log_level)
    address, admin_address = settings.address(), settings.admin_address()
    guards, tls = Guards(settings.limits, settings.access()), settings.tls()
    address.check()
    metrics, store = (
        plugins.from_flags(settings.metric_plugin),
        open_store(settings.store, settings.instance_credentials),
    )
    # Ray sets a handler for SIGTERM, so it comes before ours.
    cluster = None if settings.ray is None else join(settings.ray, store is not None)
    server, ready = GrpcServer(metrics, guards, store, cluster), threading.Event()
    with ExitStack() as cleanup:
        stop = StopSignal(cleanup)
        if admin_address is not None:
            admin_address.check()
            admin = AdminServer(admin_address, server.telemetry.collectors, ready)
            cleanup.callback(admin.close)
            _log.info("metrics and probes are on http://%s", admin.address)
        core.set_threads(settings.threads)
        stop.exit_during(lambda: core.warm_up(_log.info))
        gc.freeze()  # Each full collection would otherwise stall every call to walk the compiler's objects.
        _log.info(
            "the store is %s", store.location if store else "memory: models last until the server stops"
        )
        stop.exit_during(server.registry.load)
        port = server.start(str(address), tls.credentials() if tls else None)
        cleanup.callback(_drain, server, ready)
        _log.info("%s", _guarding(settings, guards))
        ready.set()
        print(f"ready on {address._replace(port=port)}", flush=True)
        stop.wait()


def _guarding(settings: Settings, guards: Guards) -> str:
    proofs = ["a token"] * (not guards.access.is_open) + ["a certificate"] * bool(settings.tls_client_ca)
    return (
        f"callers need {' and '.join(proofs) or 'no credentials'}, "
        f"{'over TLS' if settings.tls_cert else 'in plaintext'}; "
        f"the memory limit is {size_text(guards.budget.limit)}"
    )


def _drain(server: GrpcServer, ready: threading.Event) -> None:
    ready.clear()
    _log.info("stopping: calls in progress have %d s to finish", GRACE_SECONDS)
    server.stop(GRACE_SECONDS)
    _log.info("stopped")
