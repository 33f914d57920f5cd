"""A server's certificate, which each new connection takes from its files."""

import logging
from functools import partial

import grpc

from vicinal.values.errors import InvalidInput
from vicinal.wire.pem import File, Pems, read_pems

_log = logging.getLogger(__name__)


class ServerTls:
    def __init__(self, client_ca: File, key: File, cert: File) -> None:
        self._read = partial(read_pems, client_ca, key, cert)
        self._pems = self._read()
        self._complaint = ""

    def credentials(self) -> grpc.ServerCredentials:
        return grpc.dynamic_ssl_server_credentials(
            _configuration(self._pems),
            self._changed,  # type: ignore[arg-type]
            require_client_authentication=self._pems.ca is not None,
        )

    def _changed(self) -> grpc.ServerCertificateConfiguration | None:
        """While the files are half replaced, the last sound ones serve."""
        try:
            pems = self._read(self._pems)
        except InvalidInput as error:
            if str(error) != self._complaint:
                _log.warning("keeping the TLS files that were last read: %s", error)
            self._complaint = str(error)
            return None
        if pems == self._pems:
            return None
        self._pems, self._complaint = pems, ""
        _log.info("the TLS files have changed: new connections use them")
        return _configuration(pems)


def _configuration(pems: Pems) -> grpc.ServerCertificateConfiguration:
    return grpc.ssl_server_certificate_configuration([(pems.key or b"", pems.cert or b"")], pems.ca)
