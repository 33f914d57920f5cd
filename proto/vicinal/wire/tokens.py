"""Tokens as they are written down and sent. No message here quotes one."""

import re
from pathlib import Path

from vicinal.values.errors import InvalidInput

TOKEN_KEY = "authorization"

_TOKEN = re.compile(r"[!-+\--~]{1,4096}")


def checked_token(token: object, source: str) -> str:
    if not isinstance(token, str) or not _TOKEN.fullmatch(token.strip()):
        raise InvalidInput(
            f"{source} must hold a token: 1 to 4,096 printable ASCII characters, with no space or comma"
        )
    return token.strip()


def split_tokens(text: str, source: str) -> list[str]:
    """At least one, from a list that commas, spaces or lines separate. A line may be a # comment."""
    lines = [line for line in text.splitlines() if not re.match(r"\s*#(\s|$)", line)]
    return [checked_token(token, source) for token in " ".join(lines).replace(",", " ").split() or [""]]


def read_tokens(path: Path) -> list[str]:
    try:
        return split_tokens(path.read_text("utf-8-sig", "replace"), str(path))
    except OSError as error:
        raise InvalidInput(f"cannot read tokens from {path}: {error.strerror}") from None
