"""What a request may hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from vicinal.v1.arrays_pb2 import Matrix
from vicinal.values.errors import InvalidInput, LimitExceeded, quoted
from vicinal.values.memory import Loan, as_size
from vicinal.values.options import whole_number
from vicinal.values.table import Array
from vicinal.wire.framing import MESSAGE_BYTES

Spool = Callable[[tuple[int, int], np.dtype], Array]
"""Makes an array that takes no memory."""

MODEL_NAME_CHARACTERS = 255
REQUEST_ID_BYTES = 128
FEATURE_NAME_BYTES = 3 * 2**20  # A model's description must fit in a message.
UNCOUNTED_BYTES = 2**13  # A message or a matrix this small is not worth reserving.

_OBJECT_BYTES = 128  # What Python spends on a text or an array, beside its content.
_LEAST_MEMORY = 2**24


def _limit(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Limits:
    """Those that an operator can set. Each is a flag of `vicinal serve`."""

    memory_limit: int | str | None = _limit(None, "The server's memory, such as 2GiB")
    max_calls: int = _limit(256, "Calls that are running or waiting")
    max_models: int = _limit(10_000, "Models held")
    max_columns: int = _limit(1_000_000, "Columns of a matrix")
    max_neighbors: int = _limit(250_000_000, "Neighbors in one answer")
    max_id_length: int = _limit(4096, "Characters in an id")
    max_tag_length: int = _limit(65_536, "Characters in a tag's name or value")
    max_tags: int = _limit(1000, "Tags of a model")
    max_filter_values: int = _limit(500_000, "Values in one filter")
    max_conditions: int = _limit(1000, "Conditions in one filter")
    stall_seconds: int = _limit(30, "How long a call may wait for its caller to send or read")

    def __post_init__(self) -> None:
        for each in fields(self)[1:]:
            whole_number(flag_of(each.name), getattr(self, each.name), 1)
        if self.memory_limit is not None and as_size("--memory-limit", self.memory_limit) < _LEAST_MEMORY:
            raise InvalidInput(f"--memory-limit must be at least 16MiB, not {quoted(self.memory_limit)}")

    def memory_bytes(self, default: int) -> int:
        return default if self.memory_limit is None else as_size("--memory-limit", self.memory_limit)

    def require(self, name: str, asked: int, what: str, advice: str) -> None:
        """`what` tells of the size that was asked for, with {} in its place."""
        if asked > (limit := getattr(self, name)):
            raise LimitExceeded(
                f"{what.replace('{}', f'{asked:,}', 1)}, but {flag_of(name)} is {limit:,}: "
                f"{advice}, or raise the limit"
            )

    def by_name(self, memory_bytes: int) -> dict[str, int]:
        return vars(self) | {
            "memory_limit": memory_bytes,
            "feature_name_bytes": FEATURE_NAME_BYTES,
            "message_bytes": MESSAGE_BYTES,
            "model_name_characters": MODEL_NAME_CHARACTERS,
            "request_id_bytes": REQUEST_ID_BYTES,
        }


class Allowance(NamedTuple):
    """What a server lets one request take as it is read."""

    limits: Limits
    loan: Loan
    spool: Spool | None = None

    def for_request(self, head: Any) -> "Allowance":
        """Only the rows of a sharded fit may wait on disk."""
        return self if getattr(head, "shards", 0) > 0 else self._replace(spool=None)

    def admit_matrix(self, role: str, rows: int, columns: int, dtype: np.dtype) -> Array:
        """Room for its cells."""
        if columns > self.limits.max_columns:
            self.limits.require("max_columns", columns, f"`{role}` has {{}} columns", "send fewer")
        size = max(rows, 1) * max(columns, 1) * dtype.itemsize
        if self.spool is not None and rows > 0 and columns > 0 and size > self.loan.block_bytes:
            return self.spool((rows, columns), dtype)
        if size > UNCOUNTED_BYTES:
            self.loan.reserve(size, f"`{role}` of {rows:,} × {columns:,}")
        return np.empty((rows, columns), dtype)

    def admit_lists(self, size: int) -> None:
        self.loan.reserve(size, "the request")


def lists_bytes(part: Any) -> int:
    """What a message's lists take once they are read and joined, apart from the cells of a matrix."""
    size, is_matrix = 0, isinstance(part, Matrix)
    for kind, value in part.ListFields():
        if kind.message_type is not None:
            size += sum(map(_item_bytes, value if kind.is_repeated else [value]))
        elif kind.is_repeated and kind.type == kind.TYPE_STRING:
            size += _OBJECT_BYTES * len(value)
        elif kind.is_repeated and not is_matrix:
            size += 8 * len(value) + _OBJECT_BYTES
    return size


def _item_bytes(item: Any) -> int:
    return lists_bytes(item) + (0 if isinstance(item, Matrix) else _OBJECT_BYTES + 2 * item.ByteSize())


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def model_name(name: object) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= MODEL_NAME_CHARACTERS or not name.isprintable():
        raise InvalidInput(
            f"a model's name must be 1 to {MODEL_NAME_CHARACTERS} printable characters, not {quoted(name)}"
        )
    return name


def checked_request_id(request_id: str) -> str:
    if (size := len(request_id.encode())) > REQUEST_ID_BYTES:
        raise LimitExceeded(
            f"request_id takes {size:,} bytes, but request_id_bytes is {REQUEST_ID_BYTES}: send a UUID"
        )
    return request_id


def require_short_names(names: Sequence[str]) -> None:
    size = len("".join(names).encode()) + 4 * len(names)  # Each has a tag and a length.
    if size > FEATURE_NAME_BYTES:
        raise LimitExceeded(
            f"the feature names take {size:,} bytes, but feature_name_bytes is {FEATURE_NAME_BYTES:,}: "
            "shorten them, or send the rows without names"
        )
