"""One end's TLS files, checked here because gRPC does not say what is wrong with them."""

import ssl
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

from vicinal.values.errors import InvalidInput

File: TypeAlias = str | PathLike[str] | None


class Pems(NamedTuple):
    """In the order that gRPC takes them."""

    ca: bytes | None
    key: bytes | None
    cert: bytes | None


def read_pems(ca: File, key: File, cert: File, known: Pems | None = None) -> Pems:
    """Files that are the same as `known` need no second check."""
    if (key is None) != (cert is None):
        raise InvalidInput("a TLS certificate and its key go together: give both files")
    pems = Pems(*map(_read, (ca, key, cert)))
    if pems == known:
        return pems
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        fault = f"{ca} does not hold certificates in PEM form"
        if ca is not None:
            context.load_verify_locations(ca)
        fault = f"{cert} and {key} are not a certificate and its unencrypted key, both in PEM form"
        if cert is not None:
            context.load_cert_chain(cert, key, password="")
    except OSError:
        raise InvalidInput(fault) from None
    # If they changed meanwhile, what was checked is not what was read.
    return pems if pems == Pems(*map(_read, (ca, key, cert))) else read_pems(ca, key, cert, known)


def _read(file: File) -> bytes | None:
    if isinstance(file, bytes) or "-----BEGIN" in str(file):
        raise InvalidInput("give the path of each TLS file, not its content")
    try:
        return None if file is None else Path(file).read_bytes()
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from None
