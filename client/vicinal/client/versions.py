"""The highest version that a client has seen of each model, which a replica must reach before it answers."""

import threading
from functools import lru_cache
from typing import Any, Self

from vicinal.wire.formats import Reader
from vicinal.wire.framing import Part
from vicinal.wire.rpcs import Rpc
from vicinal.wire.status import UnknownVersion

_noting = threading.Lock()


class Attempt:
    """A block that sends `parts`, which ask for the version in `seen`, and passes the reply to `noted`.

    If the store never had that version, it is a new store. The block then forgets the version and ends
    quietly, so that its caller can try again.
    """

    def __init__(self, seen: dict[str, int], rpc: Rpc, name: str | None, parts: list[Part]) -> None:
        self._seen, self._name = seen, name or ""
        self._version = seen.get(self._name, 0)
        self.parts = parts
        if asking := _asking_for(rpc, self._version):
            self.parts = [Part((), bytes(parts[0].content) + asking), *parts[1:]]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_details: object) -> bool:
        if kind is not UnknownVersion or not self._version:
            return False
        self._note(0)
        return True

    def noted(self, reply: Reader) -> Reader:
        if self._name and (version := getattr(reply.head, "model", reply.head).version) != self._version:
            self._note(version)
        return reply

    def _note(self, version: int) -> None:
        """Only a new store gives a lower version. Another thread may have seen a higher one meanwhile."""
        with _noting:
            latest = self._seen.get(self._name, 0)
            self._seen[self._name] = version if latest == self._version else max(version, latest)


@lru_cache(maxsize=256)
def _asking_for(rpc: Rpc, version: int) -> bytes:
    """What to append to a request's first part. A write needs nothing, since it always meets the latest."""
    kind: Any = rpc.request.message_type
    return (
        kind(min_version=version).SerializeToString()
        if "min_version" in kind.DESCRIPTOR.fields_by_name
        else b""
    )
