"""What the store needs of the place that holds it."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

from vicinal.values.errors import LimitExceeded, Unavailable

Buffer: TypeAlias = bytes | memoryview


class StoreFull(LimitExceeded):
    """There was no room for an object, and it was not created."""


class StoreFailed(Unavailable):
    """The store could not be read or written. An object that was being created may exist."""


class Objects(Protocol):
    """Immutable objects under keys such as `folder/name`. Any call may raise `StoreFailed`."""

    def create(self, key: str, content: Sequence[Buffer]) -> bool:
        """Store a whole object durably, unless the key is taken. Returns whether it did."""

    def read(self, key: str) -> memoryview | None:
        """A writable copy of an object, if there is one."""

    def names(self, folder: str) -> list[str]:
        """The objects and folders directly in a folder, in any order."""

    def delete(self, key: str) -> None:
        """Remove an object, if there is one. It may come back after a crash."""

    def settle(self, folder: str) -> None:
        """Make durable whatever can be seen in a folder: its creator may have died before it could."""

    def locate(self, key: str) -> str:
        """Where an operator finds an object."""
