"""The bytes of one object: a preamble, a MessagePack head, the arrays that it points to, and a checksum.

Numbers are written from their arrays' own memory, and read in place.
"""

import math
import struct
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import xxhash
from msgspec import MsgspecError, convert, msgpack

from vicinal.server.store.objects import Buffer
from vicinal.values.table import CELL_TYPES, Array

FORMAT = 1

_MAGIC = b"VICINAL\n"
_PREAMBLE = struct.Struct("<8sQQ")  # The magic, the format, and the size of the head.
_CHECKSUM_BYTES = 16
_ALIGNMENT = 64
_ONE_WRITE_BYTES = 2**18
_NUMBERS, _TEXTS = 1, 2  # MessagePack extension types.
_TYPES = {dtype.newbyteorder("<").str: dtype.newbyteorder("<") for dtype in CELL_TYPES}
_read_numbers = msgpack.Decoder(tuple[str, tuple[int, ...], int]).decode
_read_texts = msgpack.Decoder(list[str]).decode

T = TypeVar("T")


class Unreadable(Exception):
    """Its text completes a sentence that starts with the object's place."""


def encode(key: str, value: object) -> list[Buffer]:
    """`value` is made of dataclasses, plain Python values and arrays."""
    body: list[Buffer] = []
    size = 0

    def point_to(array: Array | np.generic) -> object:
        nonlocal size
        if isinstance(array, np.generic):
            return array.item()
        if array.dtype == object:
            return msgpack.Ext(_TEXTS, msgpack.encode(array.tolist()))
        array = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        pointer = msgpack.Ext(_NUMBERS, msgpack.encode((array.dtype.str, array.shape, size)))
        body.extend((array.reshape(-1).view(np.uint8).data, bytes(-array.nbytes % _ALIGNMENT)))
        size += _aligned(array.nbytes)
        return pointer

    head = msgpack.encode(value, enc_hook=point_to)
    start = _PREAMBLE.pack(_MAGIC, FORMAT, len(head)) + head
    content = [start, bytes(-len(start) % _ALIGNMENT), *body]
    content.append(checksum(key, content))
    return [b"".join(content)] if size < _ONE_WRITE_BYTES else content


def decode(key: str, content: memoryview, kind: type[T]) -> T:
    """The value's arrays share `content`. Fields that `kind` does not know are passed over."""
    checked = content[:-_CHECKSUM_BYTES]
    if len(checked) < _PREAMBLE.size or checksum(key, [checked]) != content[-_CHECKSUM_BYTES:]:
        raise Unreadable("is damaged: its checksum does not match")
    magic, format, head_size = _PREAMBLE.unpack_from(checked)
    if (magic, format) != (_MAGIC, FORMAT):
        raise Unreadable(f"has format {format}, but this release reads format {FORMAT}")
    head_end = _PREAMBLE.size + head_size
    body = checked[_aligned(head_end) :]

    def follow(code: int, pointer: memoryview) -> Array:
        if code == _TEXTS:
            return np.array(_read_texts(pointer), object)
        dtype, shape, offset = _read_numbers(pointer)
        if code != _NUMBERS or dtype not in _TYPES or offset % _ALIGNMENT or min(shape, default=-1) < 0:
            raise ValueError("an array is of an unknown kind")
        return np.frombuffer(body, _TYPES[dtype], math.prod(shape), offset).reshape(shape)

    try:
        plain: Any = msgpack.decode(checked[_PREAMBLE.size : head_end], ext_hook=follow)
        return convert(plain, kind)
    except (MsgspecError, ValueError, LookupError, OverflowError, RecursionError) as error:
        raise Unreadable(f"is malformed: {error}") from None


def checksum(key: str, content: Sequence[Buffer]) -> bytes:
    """It covers the key, so that a sound file in the wrong place is caught too."""
    digest = xxhash.xxh3_128(key.encode())
    for buffer in content:
        digest.update(buffer)
    return digest.digest()


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT
