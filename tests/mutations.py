"""Random changes to a request, or to its bytes."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import DecodeError, Message

from vicinal.values.clustering import METHODS
from vicinal.values.metric import METRIC_NAMES

INTEGERS = [0, 1, 1, 2, 2, 3, 5, 12, 13, -1, 2**31, 10**12, 2**63 - 1, -(2**63), 2**64 - 1]
FLOATS = [0.0, -0.0, 0.5, 1.0, 2.0, 30.0, -1.0, 5e-324, 1e308, -1e308, np.inf, -np.inf, np.nan]
WORDS = ["", "a", "id", "t", "é\n\0", "x" * 300, "labels", "targets", "tags", "loo", "distance", "random"]
WORDS_FOR: dict[str, Sequence[str]] = {
    "model": ["classes", "numbers", "emptied", "new", "../up"],
    "metric": METRIC_NAMES,
    "metrics": METRIC_NAMES,
    "method": list(METHODS),
    "operator": ["in", "not", "gt", "lte"],
}
# A huge count of rounds is a valid request for a long job.
ROUNDS = ("restarts", "max_iterations", "epochs")


def value_for(field: Any, draw: Random) -> Any:
    if field.type == Field.TYPE_STRING:
        return draw.choice(draw.choice([WORDS, *[WORDS_FOR.get(field.name, WORDS)] * 4]))
    if field.type == Field.TYPE_BYTES:
        return draw.randbytes(draw.choice([0, 1, 8, 16, 32, 192]))
    choices: dict[int, Sequence[Any]] = {
        Field.TYPE_BOOL: [False, True],
        Field.TYPE_DOUBLE: FLOATS,
        Field.TYPE_ENUM: range(15),
    }
    return draw.choice(choices.get(field.type, [0, 1, 3, -1] if field.name in ROUNDS else INTEGERS))


def mutate(message: Message, draw: Random) -> None:
    """Clear, set or add to one field, at any depth."""
    if not message.DESCRIPTOR.fields:
        return
    field: Any = draw.choice(message.DESCRIPTOR.fields)
    held = getattr(message, field.name)
    try:
        if draw.random() < 0.2:
            message.ClearField(field.name)
        elif field.message_type and field.is_repeated:
            mutate(draw.choice(held) if held and draw.random() < 0.7 else held.add(), draw)
        elif field.message_type:
            held.SetInParent()
            mutate(held, draw)
        elif not field.is_repeated:
            setattr(message, field.name, value_for(field, draw))
        elif held and draw.random() < 0.6:
            held[draw.randrange(len(held))] = value_for(field, draw)
        else:
            held.extend(value_for(field, draw) for _ in range(draw.choice([1, 2, 12])))
    except ValueError:  # The number is outside the field's type.
        mutate(message, draw)


def damaged(data: bytes, draw: Random) -> bytes:
    at = draw.randrange(len(data) + 1)
    return data[:at] + draw.randbytes(draw.randrange(3)) + data[at + draw.choice([0, 1, 1, len(data)]) :]


def damaged_but_brief(message: Message, draw: Random) -> bytes:
    """Damage can make a valid request for an endless job: -1 restarts, less one byte, is 2⁵⁷ of them."""
    while True:
        data = damaged(message.SerializeToString(), draw)
        try:
            read = type(message).FromString(data)
        except DecodeError:
            return data
        if not any(getattr(getattr(read, "part", read), name, 0) > 1000 for name in ROUNDS):
            return data
