"""Bare grpcio, with no messages to encode: what the transport alone costs, and FAISS behind it."""

import sys
from collections.abc import Iterator
from typing import Any

import grpc
import numpy as np

from benchmarks import datasets, peers
from benchmarks.machine import THREADS
from vicinal.values.metric import Metric
from vicinal.values.table import Array

MESSAGE_BYTES = 2**20


class BareClient:
    def __init__(self, channel: grpc.Channel) -> None:
        self._echo: Any = channel.unary_unary("/Bare/Echo")
        self._search: Any = channel.unary_unary("/Bare/Search")
        self._upload: Any = channel.stream_unary("/Bare/Upload")
        self._download: Any = channel.unary_stream("/Bare/Download")
        self._swap: Any = channel.unary_unary("/Bare/Swap")

    def echo(self, query: Array) -> bytes:
        return bytes(self._echo(query.tobytes()))

    def search(self, query: Array) -> Array:
        """The ids that FAISS finds among the embeddings."""
        return np.frombuffer(self._search(query.tobytes()), np.int64, count=peers.K)

    def upload(self, rows: Array) -> int:
        """Send the rows, and return how many bytes arrived."""
        return int(self._upload(_messages(rows)))

    def download(self, size: int) -> int:
        """Ask for `size` bytes, and return how many arrived."""
        return sum(map(len, self._download(b"%d" % size)))

    def round_trip(self, sent: int, received: int) -> None:
        """Move that many bytes each way: in one call if they fit a message, and else in streams."""
        if sent > MESSAGE_BYTES:
            self.upload(np.zeros(sent, "u1"))
        if received > MESSAGE_BYTES:
            self.download(received)
        if max(sent, received) <= MESSAGE_BYTES:
            self._swap(received.to_bytes(4) + bytes(sent))


def _messages(array: Array) -> Iterator[bytes]:
    cells = array.reshape(-1).view(np.uint8)
    return (cells[start : start + MESSAGE_BYTES].tobytes() for start in range(0, len(cells), MESSAGE_BYTES))


def serve(with_faiss: bool) -> None:
    def search(request: bytes, _: object) -> bytes:
        distances, ids = index.search(np.frombuffer(request, np.float32)[np.newaxis], peers.K)
        return bytes(ids.tobytes() + distances.tobytes())

    if with_faiss:
        index = peers.flat_index(datasets.embeddings().rows, Metric("cosine"))
    handlers: dict[str, Any] = {
        "Echo": grpc.unary_unary_rpc_method_handler(lambda request, _: request),
        "Swap": grpc.unary_unary_rpc_method_handler(lambda request, _: bytes(int.from_bytes(request[:4]))),
        "Search": grpc.unary_unary_rpc_method_handler(search),
        "Upload": grpc.stream_unary_rpc_method_handler(lambda parts, _: b"%d" % sum(map(len, parts))),
        "Download": grpc.unary_stream_rpc_method_handler(
            lambda size, _: _messages(np.zeros(int(size), "u1"))
        ),
    }
    # With callers to spare, FAISS does best with one query on each core.
    pool = peers.one_thread_each(THREADS)
    server = grpc.server(pool, [grpc.method_handlers_generic_handler("Bare", handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"ready on 127.0.0.1:{port}", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    serve(with_faiss="faiss" in sys.argv)
