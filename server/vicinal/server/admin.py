"""The HTTP port for probes and Prometheus."""

import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from prometheus_client import CollectorRegistry
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from vicinal.server.settings import Address


class AdminServer(ThreadingTCPServer):
    """It serves from the moment it is made until it is closed."""

    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, address: Address, collectors: CollectorRegistry, ready: threading.Event) -> None:
        self.address_family = address.family
        self.collectors = collectors
        self.ready = ready
        super().__init__((address.host, address.port), _Request)
        self.address = address._replace(port=self.server_address[1])
        threading.Thread(target=self.serve_forever, args=(0.1,), name="vicinal-admin", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Request(BaseHTTPRequestHandler):
    server: AdminServer
    timeout = 10

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/metrics":
                self._answer(HTTPStatus.OK, generate_latest(self.server.collectors), CONTENT_TYPE_PLAIN_0_0_4)
            case "/readyz" if not self.server.ready.is_set():
                self._answer(HTTPStatus.SERVICE_UNAVAILABLE, b"not ready\n")
            case "/readyz" | "/healthz":
                self._answer(HTTPStatus.OK, b"ok\n")
            case _:
                self._answer(HTTPStatus.NOT_FOUND, b"the paths are /metrics, /healthz and /readyz\n")

    def log_message(self, *_arguments: object) -> None:
        """Probes would fill the log."""

    def _answer(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
