"""Tags, and the conditions on them."""

from collections.abc import Iterable, Iterator
from itertools import chain

from vicinal.v1 import rows_pb2
from vicinal.v1.arrays_pb2 import Column, Tag, Tags
from vicinal.values.errors import InvalidInput, LimitExceeded, quoted
from vicinal.values.table import Array
from vicinal.values.where import Condition, Where
from vicinal.wire.columns import ColumnReader, write_column
from vicinal.wire.framing import CHUNK_BYTES, MESSAGE_BYTES, Part, Path, field_prefix, one_message

_WHERE_BYTES = MESSAGE_BYTES - 2**12  # It shares a message with the other options.


def write_tags(tags: dict[str, Array], header: Tags, path: Path) -> Iterable[Part]:
    named = []
    for name, values in tags.items():
        parts = write_column(values, header.items.add(name=name).values, (Tag.VALUES_FIELD_NUMBER,))
        named.append(_under_name(name, parts, (*path, Tags.ITEMS_FIELD_NUMBER)))
    return chain(*named)


def _under_name(name: str, parts: Iterable[Part], path: Path) -> Iterator[Part]:
    """Each piece of the values is a Tag of its own, since the items of a list do not merge."""
    start = Tag(name=name).SerializeToString()
    for inner, content, divisible, ends_message in parts:
        cuts = range(0, len(content), CHUNK_BYTES)
        for chunk in [content[cut : cut + CHUNK_BYTES] for cut in cuts] if divisible else [content]:
            yield Part(path, start + field_prefix(inner, len(chunk)) + chunk, ends_message=ends_message)


class TagsReader:
    def __init__(self, role: str, header: Tags) -> None:
        self._role = role
        self._columns: dict[str, ColumnReader] = {}
        for tag in header.items:
            if tag.name in self._columns:
                self._columns[tag.name].add(tag.values)
            else:
                self._columns[tag.name] = ColumnReader(f"{role}[{quoted(tag.name)}]", tag.values)

    def add(self, part: Tags) -> None:
        for tag in part.items:
            if tag.name not in self._columns:
                raise InvalidInput(f"`{self._role}` must name {quoted(tag.name)} in a stream's first part")
            self._columns[tag.name].add(tag.values)

    def finish(self) -> dict[str, Array]:
        return {name: column.finish() for name, column in self._columns.items()}


def write_where(where: Where) -> list[rows_pb2.Condition]:
    messages, size = [], 0
    for condition in where:
        values = Column()
        content = one_message(write_column(condition.values, values, ()))
        if content is None or (size := size + len(content) + 4 * len(condition.tag) + 32) > _WHERE_BYTES:
            raise LimitExceeded(
                f"where does not fit in one message (message_bytes is {MESSAGE_BYTES:,}): "
                "list fewer values, or give those rows a tag in common"
            )
        values.MergeFromString(content)
        messages.append(rows_pb2.Condition(tag=condition.tag, operator=condition.operator, values=values))
    return messages


def read_where(messages: Iterable[rows_pb2.Condition]) -> Where:
    return tuple(
        Condition.checked(each.tag, each.operator or "in", ColumnReader("where", each.values).finish())
        for each in messages
    )
