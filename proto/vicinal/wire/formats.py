"""A message type as options, which travel once, and arrays, which may span the messages of a stream."""

import secrets
from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from vicinal.v1.arrays_pb2 import Column, Matrix, Tags, Targets
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array
from vicinal.wire.columns import ColumnReader, write_column
from vicinal.wire.data_types import DOUBLE, SFIXED64
from vicinal.wire.framing import CHUNK_BYTES, PAUSE, STREAM_PART, Part, Path, field_prefix, packed
from vicinal.wire.limits import UNCOUNTED_BYTES, Allowance, lists_bytes
from vicinal.wire.matrices import MatrixReader, write_matrix
from vicinal.wire.numbers import NumberReader, TargetsReader, write_targets
from vicinal.wire.tags import TagsReader, write_tags

_Writer = Callable[[Any, Any, Path], Iterable[Part]]
_CODECS: dict[object, tuple[_Writer, Callable[[str, Any], Any]]] = {
    Matrix.DESCRIPTOR: (write_matrix, MatrixReader),
    Column.DESCRIPTOR: (write_column, ColumnReader),
    Tags.DESCRIPTOR: (write_tags, TagsReader),
    Targets.DESCRIPTOR: (write_targets, TargetsReader),
}
_NUMBER_TYPES = {FieldDescriptor.TYPE_DOUBLE: DOUBLE, FieldDescriptor.TYPE_SFIXED64: SFIXED64}
_MESSAGE_COPIES = 3


class Format:
    """How one request or reply is written and read. It follows from the message's fields."""

    def __init__(self, message: Descriptor, stream_message: Descriptor) -> None:
        self.message_type: type[Message] = GetMessageClass(message)
        self.stream_type: type[Message] = GetMessageClass(stream_message)
        self._has_request_id = "request_id" in message.fields_by_name
        self.number_types: dict[str, np.dtype] = {}
        self.readers: dict[str, Callable[..., Any]] = {}
        self.chunk_prefixes: dict[bytes, str] = {}
        self._writers: dict[str, tuple[_Writer, Path]] = {}
        for field in message.fields:
            path: Path = (field.number,)
            if field.message_type in _CODECS:
                write, self.readers[field.name] = _CODECS[field.message_type]
                self._writers[field.name] = write, path
                if field.message_type is Matrix.DESCRIPTOR:
                    self._expect_chunks(field.name, (*path, Matrix.DATA_FIELD_NUMBER))
            elif field.is_repeated and field.type in _NUMBER_TYPES:
                self.number_types[field.name] = _NUMBER_TYPES[field.type]
                self._writers[field.name] = partial(_write_numbers, _NUMBER_TYPES[field.type]), path
                self._expect_chunks(field.name, path)
        self._no_arrays = dict.fromkeys(self._writers)

    def write(self, **fields: Any) -> Iterator[Part]:
        """The options and headers, then the arrays, which are not yet copied. None leaves a field unset.

        A request that takes a `request_id` gets a new one, so a retry must send these same parts.
        """
        if self._has_request_id:
            fields["request_id"] = secrets.token_urlsafe(16)
        try:
            head = self.message_type(**fields | self._no_arrays)
            bodies = [
                write(array, getattr(head, name), path)
                for name, (write, path) in self._writers.items()
                if (array := fields.get(name)) is not None
            ]
        except TypeError:
            _refuse_functions(fields.values())
            raise
        except UnicodeError as error:
            raise InvalidInput(f"a name or an option is not valid Unicode: {error}") from None
        return chain((Part((), head.SerializeToString()),), *bodies, (PAUSE,))

    def read(self, message: bytes, allowance: Allowance | None = None) -> "Reader":
        """Read a unary call's message."""
        return Reader(self, _parse(self.message_type, message), len(message), allowance)

    def read_first(self, message: bytes, allowance: Allowance | None = None) -> "Reader":
        """Start to read a stream."""
        return Reader(self, _parse(self.stream_type, message).part, len(message), allowance, is_stream=True)

    def _expect_chunks(self, name: str, path: Path) -> None:
        self.chunk_prefixes[field_prefix(STREAM_PART + path, CHUNK_BYTES)] = name


class Reader:
    """A request or reply as it arrives. `head` is its first part, which has the options."""

    def __init__(
        self, format: Format, head: Any, size: int, allowance: Allowance | None, *, is_stream: bool = False
    ) -> None:
        self.head, self.is_stream = head, is_stream
        self._format, self._allowance = format, allowance
        if allowance is not None and size > UNCOUNTED_BYTES:
            allowance.admit_lists(_MESSAGE_COPIES * size + lists_bytes(head))
        if allowance is not None and allowance.spool is not None:
            allowance = allowance.for_request(head)
        self._arrays: dict[str, Any] = {}
        for name, reader in format.readers.items():
            if head.HasField(name):
                checks = (allowance,) if reader is MatrixReader else ()
                self._arrays[name] = reader(name, getattr(head, name), *checks)
        for name, dtype in format.number_types.items():
            self._arrays[name] = NumberReader(dtype)
            if numbers := getattr(head, name):
                self._arrays[name].add(numbers)

    def add(self, message: bytes) -> None:
        """Take in a stream's next message."""
        # Most of a long stream is whole chunks of one array, which are used in place, unparsed.
        prefix_size = len(message) - CHUNK_BYTES
        name = self._format.chunk_prefixes.get(message[:prefix_size]) if prefix_size > 0 else None
        if name in self._arrays:
            if self._allowance is not None and name in self._format.number_types:
                self._allowance.admit_lists(2 * CHUNK_BYTES)
            self._arrays[name].add_bytes(memoryview(message)[prefix_size:])
            return
        part = _parse(self._format.stream_type, message).part
        if self._allowance is not None:
            self._allowance.admit_lists(lists_bytes(part))
        for field, value in part.ListFields():
            if field.name in self._arrays:
                self._arrays[field.name].add(value)
            elif field.name in self._format.readers or value != getattr(self.head, field.name):
                raise InvalidInput(f"`{field.name}` must be set in a stream's first part, and not change")

    def option(self, name: str, default: Any = None) -> Any:
        return getattr(self.head, name) if self.head.HasField(name) else default

    def given(self, names: Container[str]) -> dict[str, Any]:
        """Those of these options and arrays that the first part sets."""
        found = {}
        for field, value in self.head.ListFields():
            if (name := field.name) in names:
                found[name] = self._arrays[name].finish() if name in self._arrays else value
        return found

    def array(self, name: str) -> Any:
        """The whole of an array, or None if it was not sent."""
        reader = self._arrays.get(name)
        return None if reader is None else reader.finish()

    def arrays(self) -> dict[str, Any]:
        """The whole of each array that was sent, and of each list of numbers."""
        return {name: reader.finish() for name, reader in self._arrays.items()}

    def layout(self, name: str) -> tuple[int, int, int]:
        """A matrix's rows, columns and bytes a cell, as its header states them."""
        return self._arrays[name].layout if name in self._arrays else (0, 0, 0)

    def numbers(self, name: str) -> NumberReader:
        """A list of numbers, for one who takes them as they come."""
        reader: NumberReader = self._arrays[name]
        return reader


def _write_numbers(dtype: np.dtype, numbers: Array, _header: object, path: Path) -> Iterable[Part]:
    return (packed(path, numbers, dtype),)


def _parse(message_type: type[Message], message: bytes) -> Any:
    try:
        return message_type.FromString(message)
    except DecodeError:
        raise InvalidInput(f"the message is not a valid {message_type.DESCRIPTOR.full_name}") from None


def _refuse_functions(options: Iterable[object]) -> None:
    for option in options:
        if any(map(callable, option if isinstance(option, list | tuple) else [option])):
            raise InvalidInput(
                "a request carries a metric's name, never its code: add the function to the server with "
                "--metric-plugin NAME=MODULE:OBJECT or embedded(metrics={...}), and give that name"
            ) from None
