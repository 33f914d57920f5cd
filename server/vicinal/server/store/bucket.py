"""Objects on S3. A write with `If-None-Match: *` fails if its key is taken, so one replica creates it."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from obstore.exceptions import AlreadyExistsError, BaseError, NotFoundError
from obstore.store import S3Store

from vicinal.server.store.objects import Buffer, StoreFailed
from vicinal.values.errors import InvalidInput, VicinalError, quoted

_LOCATION = re.compile(r"s3://([\w.-]+)((?:/(?!\.\.?(?:/|$))[\w.=-]+)*)/?", re.ASCII)
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_ENDPOINTS = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")
_VARIABLES = (*_KEYS, *_ENDPOINTS, "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_METADATA_ENDPOINT")
_PROOF = "conditional-write-check"
_MISSING = (FileNotFoundError, NotFoundError)
_SILENCE, _TRANSFER = timedelta(seconds=10), timedelta(seconds=120)
_SMALL_BYTES = 2**20
_PAUSES_AFTER_CONFLICT = (0.05, 0.2, 0.8, 0)


class Bucket:
    """The endpoint, the region and the keys come from the usual `AWS_*` variables."""

    def __init__(self, location: str, instance_credentials: bool) -> None:
        if not (match := _LOCATION.fullmatch(location)):
            raise InvalidInput(
                "a store on S3 is s3://BUCKET/PREFIX, in letters, digits and the marks . _ - = /, "
                f"not {quoted(location)}"
            )
        variables = _variables(instance_credentials)
        self._location = location.removesuffix("/")
        with self._explained("open", ""):
            self._s3 = _connect(match[1], match[2], variables, _SILENCE)
            self._s3_for_uploads = _connect(
                match[1], match[2], variables, _TRANSFER
            )  # S3 is silent during one.
        self._prove_conditional_writes()

    def create(self, key: str, content: Sequence[Buffer]) -> bool:
        whole = b"".join(content)
        s3 = self._s3 if len(whole) <= _SMALL_BYTES else self._s3_for_uploads
        with self._explained("write", key):
            for pause in _PAUSES_AFTER_CONFLICT:
                with suppress(AlreadyExistsError):
                    s3.put(key, whole, mode="create", use_multipart=False)
                    return True
                with suppress(*_MISSING):  # S3 also refuses a write that overlaps another, which may fail.
                    self._s3.head(key)
                    return False
                time.sleep(pause)
        raise StoreFailed(f"the store cannot write {self.locate(key)}: it keeps reporting a conflict")

    def read(self, key: str) -> memoryview | None:
        with self._explained("read", key), suppress(*_MISSING):
            return memoryview(bytearray(self._s3.get(key).bytes()))
        return None

    def names(self, folder: str) -> list[str]:
        with self._explained("list", folder):
            found = self._s3.list_with_delimiter(folder)
        paths = (*found["common_prefixes"], *(each["path"] for each in found["objects"]))
        return [path.rpartition("/")[2] for path in paths]

    def delete(self, key: str) -> None:
        with self._explained("delete", key), suppress(*_MISSING):
            self._s3.delete(key)

    def settle(self, folder: str) -> None:
        """S3 shows an object only once it is durable."""

    def locate(self, key: str) -> str:
        return f"{self._location}/{key}".removesuffix("/")

    def _prove_conditional_writes(self) -> None:
        """Some stores ignore the condition. Replicas on one would overwrite each other's writes."""
        self.names("")  # Some would also make a misspelled bucket on its first write.
        if self.create(_PROOF, [b"first"]) and self.create(_PROOF, [b"second"]):
            raise VicinalError(
                f"the store at {self._location} ignores conditional writes (If-None-Match), so it could "
                "lose rows: use one that honors them"
            )

    @contextmanager
    def _explained(self, action: str, key: str) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            raise StoreFailed(f"the store cannot {action} {self.locate(key)}: {_cause(error)}") from None


def _variables(instance_credentials: bool) -> dict[str, str]:
    """obstore would ask a metadata address if it had no keys, and panic at a line break or a bad URL."""
    found = {name: value for name in _VARIABLES if (value := os.environ.get(name, "").strip())}
    if not instance_credentials and not all(map(found.get, _KEYS)):
        raise InvalidInput(
            f"a store on S3 needs {' and '.join(_KEYS)}, or --instance-credentials to ask the cloud "
            "for those of this machine or pod"
        )
    for name, value in found.items():
        if not re.fullmatch(r"[!-~]+", value):
            raise InvalidInput(f"{name} holds a space, a line break or a character outside ASCII")
        if name in _ENDPOINTS and not re.match(
            r"https?://[\w\[]" if _allows_http() else r"https://[\w\[]", value
        ):
            raise InvalidInput(f"{name} must start with https://, or with http:// if AWS_ALLOW_HTTP is true")
    return found


def _allows_http() -> bool:
    return os.environ.get("AWS_ALLOW_HTTP", "").strip().lower() in ("true", "1")


def _connect(bucket: str, prefix: str, variables: dict[str, str], silence: timedelta) -> S3Store:
    """It gives up soon, since a caller is waiting, and the client has retries of its own."""
    config: Any = {name.lower(): value for name, value in variables.items()}
    return S3Store(
        bucket,
        prefix=prefix.lstrip("/") or None,
        config=config,
        disable_bulk_delete=True,  # Not every store has it.
        client_options={"allow_http": _allows_http(), "read_timeout": silence, "timeout": _TRANSFER},
        retry_config={"max_retries": 3, "retry_timeout": _SILENCE},
    )


def _cause(error: Exception) -> str:
    """Callers see this, so it leaves out the body of S3's answer, which can quote credentials."""
    text = str(error)
    if status := re.search(r"status code: (\d{3}[\w ]*)", text):
        code = re.search(r"<Code>(\w{1,60})</Code>", text)
        return f"it answered {status[1]}" + (f" ({code[1]})" if code else "")
    if "kind: Timeout" in text:
        return "it did not answer in time"
    if "kind: Connect" in text:
        reason = re.search(r'message: "(.+)"|(dns error|InvalidCertificate)', text)
        return "it cannot be reached" + (f" ({reason[1] or reason[2]})" if reason else "")
    return text.partition("\n")[0]
