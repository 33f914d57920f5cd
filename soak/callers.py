"""One thread's means of calling the server, and its seeded choices."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import grpc
import numpy as np

from soak.ledger import KINDS, Kind, Ledger
from vicinal.client import AsyncClient, AsyncModel
from vicinal.wire.rpcs import SERVICE

METRICS: list[dict[str, Any]] = [
    *({"metric": name} for name in ("euclidean", "manhattan", "chebyshev", "cosine", "hamming", "canberra")),
    *({"metric": "minkowski", "p": p} for p in (0.5, 3)),
]

T = TypeVar("T")


class Awaited:
    """An `AsyncClient` or `AsyncModel` in the shape of its twin, so that each call is written once."""

    def __init__(self, twin: AsyncClient | AsyncModel, loop: asyncio.AbstractEventLoop) -> None:
        self._twin, self._loop = twin, loop

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: Any, **options: Any) -> Any:
            started = getattr(self._twin, name)(*arguments, **options)
            result = asyncio.run_coroutine_threadsafe(started, self._loop).result()
            return Awaited(result, self._loop) if isinstance(result, AsyncModel) else result

        return call


@dataclass(frozen=True)
class Caller:
    """`client` is a `Client` or an `Awaited`. Most calls go to the `favorite` model, so that they race."""

    address: str
    client: Any
    random: np.random.Generator
    ledgers: dict[Kind, Ledger]
    favorite: Kind

    def choice(self, items: Sequence[T]) -> T:
        return items[int(self.random.integers(len(items)))]

    def ledger(self) -> Ledger:
        return self.ledgers[self.favorite if self.random.random() < 0.6 else self.choice(KINDS)]

    def model(self, ledger: Ledger) -> Any:
        return self.client.model(ledger.kind.name)

    def fresh_name(self) -> str:
        return f"fresh {self.random.bytes(8).hex()}"

    @contextmanager
    def raw(self, method: str) -> "Iterator[grpc.StreamStreamMultiCallable[bytes, bytes]]":
        """A method that takes and gives bytes, on a new connection."""
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        with grpc.insecure_channel(self.address, options) as channel:
            yield channel.stream_stream(f"/{SERVICE.full_name}/{method}")
