"""What a request may hold."""

import os
from collections.abc import Sequence

from vicinal.values.errors import InvalidInput, LimitExceeded, quoted
from vicinal.wire.framing import MESSAGE_BYTES

MODEL_NAME_CHARACTERS = 255
FEATURE_NAME_BYTES = 3 * 2**20  # A model's description must fit in a message.


def matrix_bytes() -> int:
    """No matrix can be larger than this machine's memory."""
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def by_name() -> dict[str, int]:
    return {
        "feature_name_bytes": FEATURE_NAME_BYTES,
        "matrix_bytes": matrix_bytes(),
        "message_bytes": MESSAGE_BYTES,
        "model_name_characters": MODEL_NAME_CHARACTERS,
    }


def model_name(name: object) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= MODEL_NAME_CHARACTERS or not name.isprintable():
        raise InvalidInput(
            f"a model's name must be 1 to {MODEL_NAME_CHARACTERS} printable characters, not {quoted(name)}"
        )
    return name


def require_short_names(names: Sequence[str]) -> None:
    size = len("".join(names).encode()) + 4 * len(names)  # Each has a tag and a length.
    if size > FEATURE_NAME_BYTES:
        raise LimitExceeded(
            f"the feature names take {size:,} bytes, but feature_name_bytes is {FEATURE_NAME_BYTES:,}: "
            "shorten them, or send the rows without names"
        )
