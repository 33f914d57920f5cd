"""A server as a process of its own, from start to signal."""

import gc
import logging
import signal
import threading
import time
from contextlib import ExitStack, suppress

from vicinal import core
from vicinal.server import plugins
from vicinal.server.admin import AdminServer
from vicinal.server.grpc_server import GrpcServer
from vicinal.server.settings import Settings

GRACE_SECONDS = 20  # Within the 30 that Kubernetes allows by default.

_log = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    """Run a server until SIGTERM or SIGINT, then let its calls finish. Call this from the main thread."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    address, admin_address = settings.address(), settings.admin_address()
    if not address.check():
        _log.warning(
            "anyone who can reach %s can read and change the models: no token or TLS guards it", address
        )
    server, ready = GrpcServer(plugins.from_flags(settings.metric_plugin)), threading.Event()
    with ExitStack() as cleanup, suppress(KeyboardInterrupt):
        stopping = _catch_stop_signals(cleanup)
        if admin_address is not None:
            admin_address.check()
            admin = AdminServer(admin_address, server.telemetry.collectors, ready)
            cleanup.callback(admin.close)
            _log.info("metrics and probes are on http://%s", admin.address)
        core.set_threads(settings.threads)
        core.warm_up(_log.info)
        gc.freeze()  # Each full collection would otherwise stall every call to walk the compiler's objects.
        port = server.start(str(address))
        cleanup.callback(_drain, server, ready)
        _log.info("the store is memory: models last until the server stops")
        ready.set()
        print(f"ready on {address._replace(port=port)}", flush=True)
        while not stopping.is_set():
            time.sleep(0.2)  # A signal that reaches another thread is handled only when this one wakes.


def _catch_stop_signals(cleanup: ExitStack) -> threading.Event:
    """The first signal interrupts the main thread, even as it compiles. A second ends the process."""
    stopping, numbers = threading.Event(), (signal.SIGTERM, signal.SIGINT)

    def stop(*_arguments: object) -> None:
        stopping.set()  # The compiler's callbacks swallow exceptions.
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        raise KeyboardInterrupt

    for number in numbers:
        cleanup.callback(signal.signal, number, signal.signal(number, stop))
    return stopping


def _drain(server: GrpcServer, ready: threading.Event) -> None:
    ready.clear()
    _log.info("stopping: calls in progress have %d s to finish", GRACE_SECONDS)
    server.stop(GRACE_SECONDS)
    _log.info("stopped")
