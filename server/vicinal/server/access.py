"""Who may make a call."""

import hashlib
import hmac
import logging
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path
from typing import Any

from vicinal.values.errors import InvalidInput, PermissionDenied, Unauthenticated
from vicinal.wire.tokens import TOKEN_KEY, read_tokens, split_tokens

_log = logging.getLogger(__name__)

_READS = {"Query", "Predict", "Pairwise", "Cluster", "Tune", "Diagnose", "GetRows"}
_READS |= {"GetModel", "ListModels", "GetServerInfo"}


class Right(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


def right_for(rpc: str) -> Right:
    """An RPC is a write until it is listed as a read."""
    return Right.READ if rpc in _READS else Right.WRITE


class Tokens:
    """Those of one kind: some from a variable, and some from a file that may change."""

    def __init__(self, variable: str, listed: str | None, path: Path | None) -> None:
        self.are_set = listed is not None or path is not None
        self._listed = [] if listed is None else _digests(split_tokens(listed, variable))
        self._path = path
        self._latest = self._earlier = [] if path is None else _digests(read_tokens(path))

    def include(self, digest: bytes) -> bool:
        return _is_among(digest, self._listed + self._latest + self._earlier)

    def have_gained(self, digest: bytes) -> bool:
        """A caller can learn a new token before the next `refresh`."""
        return _is_among(digest, self._in_file())

    def refresh(self) -> None:
        """A token lasts until two readings lack it, since one may catch the file half written."""
        now = self._in_file()
        if self._earlier and not self._latest and not now:
            _log.warning("%s has no valid token now, so it lets no caller in", self._path)
        self._earlier, self._latest = self._latest, now

    def _in_file(self) -> list[bytes]:
        try:
            return [] if self._path is None else _digests(read_tokens(self._path))
        except InvalidInput:
            return []


class Access:
    """With no tokens of either kind, whoever can connect may do anything."""

    def __init__(self, full: Tokens | None = None, read_only: Tokens | None = None) -> None:
        kinds = {Right.WRITE: full, Right.READ: read_only}
        self._tokens = {right: tokens for right, tokens in kinds.items() if tokens and tokens.are_set}
        self.is_open = not self._tokens

    def require(self, needed: Right, context: Any) -> None:
        if self.is_open or needed is Right.NONE:
            return
        header = next((value for key, value in context.invocation_metadata() if key == TOKEN_KEY), "")
        scheme, _, token = header.partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated(
                "this server needs a token: give the client token=, set VICINAL_TOKEN for a command, "
                "or send the metadata `authorization: Bearer TOKEN`"
            )
        [digest] = _digests([token.strip()])
        right = self._right_of(digest)
        if right is Right.NONE:
            raise Unauthenticated("this server does not accept the token: check that it is a current one")
        if right < needed:
            raise PermissionDenied("the token is read-only, and this call writes: use a full token")

    def refresh(self) -> None:
        for tokens in self._tokens.values():
            tokens.refresh()

    def _right_of(self, digest: bytes) -> Right:
        kinds = self._tokens.items()
        rights = [right for right, tokens in kinds if tokens.include(digest)]
        rights = rights or [right for right, tokens in kinds if tokens.have_gained(digest)]
        return min(rights, default=Right.NONE)  # A token that is listed as read-only is that.


def _digests(tokens: Iterable[str]) -> list[bytes]:
    """They are all as long, so the time of a comparison tells nothing of a token, even its length."""
    return [hashlib.sha256(token.encode(errors="replace")).digest() for token in tokens]


def _is_among(digest: bytes, known: list[bytes]) -> bool:
    return sum(hmac.compare_digest(digest, each) for each in known) > 0
