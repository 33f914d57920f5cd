"""A server inside this process."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from vicinal import core
from vicinal.client import Client
from vicinal.client.forks import fork_guard
from vicinal.server.access import Access
from vicinal.server.grpc_server import GrpcServer
from vicinal.server.guards import Guards
from vicinal.server.store.opening import MEMORY, open_store
from vicinal.values.metric import MetricFunction
from vicinal.values.options import refuse_unknown, whole_number
from vicinal.wire.limits import Limits

_log = logging.getLogger(__name__)


@contextmanager
def embedded(
    *,
    metrics: Mapping[str, MetricFunction] | None = None,
    store: str | Path = MEMORY,
    threads: int | None = None,
    timeout: float | None = None,
    warm: bool = True,
    announce: Callable[[str], None] = _log.warning,
    **limits: Any,
) -> Iterator[Client]:
    """Run a real server for the length of a `with` block, and give a client of it.

    It listens on a Unix socket in a directory that only this user can open; `client.address` names it.
    `metrics` adds functions of your own, by the names that requests will give.
    `store` is a directory in which models outlast the block.
    `threads` sets the engine's thread count for the whole process. `announce` is told of any compiling.
    Without `warm`, each kernel is loaded or compiled by the first call that needs it.
    Each limit of `vicinal serve` is an option too, such as `memory_limit="2GiB"`.
    """
    refuse_unknown(limits, embedded, vars(Limits()))
    guards = Guards(Limits(**limits), Access())
    if threads is not None:
        core.set_threads(whole_number("threads", threads, 1))
    if warm:
        core.warm_up(announce)
    with (
        fork_guard,
        TemporaryDirectory(prefix="vicinal-") as directory,
        Client(f"unix:{quote(directory)}/socket", timeout=timeout) as client,
    ):
        server = GrpcServer(metrics or {}, guards, open_store(store))
        server.registry.load()
        server.start(client.address)
        try:
            yield client
        finally:
            client.close()
            server.stop(grace=0.25)  # With none, gRPC may print a complaint from the closing connection.
