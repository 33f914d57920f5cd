"""Serialized fields, put together as one message or as a stream of them.

Serialized messages merge when they are concatenated, and a packed list of fixed-width numbers is an
array's own bytes. So an array goes from its memory into a message in one copy, where protobuf makes four.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from vicinal.values.table import Array

MESSAGE_BYTES = 2**22
"""The most that a stock gRPC peer receives in a message."""

CHUNK_BYTES = 2**21
"""A stream cuts arrays into chunks of this size. Each message costs gRPC a round of thread switches."""

_SMALL_BYTES = 2**17

Path: TypeAlias = tuple[int, ...]
"""The numbers of the fields that lead from a message to something inside it."""

STREAM_PART: Path = (1,)
"""Where a stream's message holds a part of the request or reply."""


class Part(NamedTuple):
    """The content of the field at `path`, or with no path, fields of the message itself."""

    path: Path
    content: bytes | memoryview
    divisible: bool = False
    ends_message: bool = False


PAUSE = Part((), b"")
"""It follows parts that belong together. The next may be long in coming."""


def packed(path: Path, values: Array, dtype: np.dtype) -> Part:
    """The values as little-endian `dtype`: the content of a bytes field or of a packed list."""
    return Part(path, np.ascontiguousarray(values, dtype).data.cast("B") if values.size else b"", True)


def one_message(parts: Iterable[Part]) -> bytes | None:
    """The parts in a single message, or None as soon as it is plain that they need a stream."""
    buffers: list[bytes | memoryview] = []
    arrays: dict[Path, list[bytes | memoryview]] = {}
    size = 0
    for path, content, divisible, ends_message in parts:
        if (size := size + len(content)) > MESSAGE_BYTES or ends_message:
            return None
        if divisible:  # A bytes field that came twice would keep only its last content.
            arrays.setdefault(path, []).append(content)
        elif content or path:
            buffers += field_prefix(path, len(content)), content
    for path, contents in arrays.items():
        buffers += field_prefix(path, sum(map(len, contents))), *contents
    message = b"".join(buffers)
    return message if len(message) <= MESSAGE_BYTES else None


def stream_messages(parts: Iterable[Part]) -> Iterator[bytes]:
    """Small parts share a message, as far as the next `PAUSE`."""
    shared = b""
    for piece, stands_alone in _pieces(parts):
        if shared and (stands_alone or len(shared) > _SMALL_BYTES):
            yield shared
            shared = b""
        if not stands_alone:
            shared += piece
        elif piece:
            yield piece
    if shared:
        yield shared


def _pieces(parts: Iterable[Part]) -> Iterator[tuple[bytes, bool]]:
    """What could each be a stream's message, and whether it must be."""
    for part in parts:
        if part is PAUSE:
            yield b"", True
            continue
        path, content, divisible, ends_message = part
        starts = range(0, len(content), CHUNK_BYTES)
        for chunk in [content[start : start + CHUNK_BYTES] for start in starts] if divisible else [content]:
            piece = field_prefix(STREAM_PART + path, len(chunk)) + chunk
            yield piece, ends_message or len(piece) > _SMALL_BYTES


@lru_cache(maxsize=1024)
def field_prefix(path: Path, size: int) -> bytes:
    """The tags and lengths that precede `size` bytes of content at `path`."""
    prefix = b""
    for number in reversed(path):
        length_delimited_tag = number << 3 | 2
        prefix = _varint(length_delimited_tag) + _varint(len(prefix) + size) + prefix
    return prefix


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
