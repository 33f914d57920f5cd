"""Three server processes on one bucket, under one name. For use under tools/loopback-only."""

import multiprocessing
import os
import socket
import socketserver
import struct
import threading
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from tests.programs import eventually
from tests.replicas.seaweed import BUCKET, ENVIRONMENT, seaweed
from vicinal.server import Settings, serve

HOSTS = ("127.0.0.2", "127.0.0.3", "127.0.0.4")
STORE = f"s3://{BUCKET}/some/prefix"
_PORT, _ADMIN_PORT, _DNS_PORT = 5051, 5052, 5053
NAME = f"dns://127.0.0.1:{_DNS_PORT}/replicas.test:{_PORT}"


class Replica:
    def __init__(self, host):
        self.host, self.address = host, f"{host}:{_PORT}"

    def start(self):
        forking = multiprocessing.get_context("forkserver")
        forking.set_forkserver_preload(["tests.replicas.warmed"])
        self.process = forking.Process(target=_serve, args=[self.host, ENVIRONMENT])
        self.process.start()
        eventually(lambda: not self.process.is_alive() or self._page("readyz"))
        assert self.process.is_alive()

    def stop(self, *, gently=False):
        self.process.terminate() if gently else self.process.kill()
        self.process.join()

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self._page("metrics"))
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def answered(self, method):
        return self.metric("grpc_server_handled_total", grpc_method=method, grpc_code="OK")

    def _page(self, path):
        with urlopen(f"http://{self.host}:{_ADMIN_PORT}/{path}") as page:
            return page.read().decode() or page.reason


def _serve(host, environment):
    os.environ.update(environment)
    serve(Settings(f"{host}:{_PORT}", f"{host}:{_ADMIN_PORT}", threads=1, store=STORE))


class _NameServer(socketserver.BaseRequestHandler):
    """Gives an IPv4 address for each of the listed replicas, as a headless Service does."""

    def handle(self):
        query, link = self.request
        question = query[12 : query.index(0, 12) + 5]
        listed = list(self.server.listed) if question.endswith(b"\0\1\0\1") else []
        head = query[:2] + struct.pack(">5H", 0x8580, 1, len(listed), 0, 0)
        records = [struct.pack(">3HIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(each.host) for each in listed]
        link.sendto(b"".join([head, question, *records]), self.client_address)


@contextmanager
def fleet(folder):
    """NAME resolves to the replicas in `listed`. `s3` is the process of the store."""
    with ExitStack() as cleanup:
        s3 = cleanup.enter_context(seaweed(folder))
        replicas = list(map(Replica, HOSTS))
        for replica in replicas:
            cleanup.callback(replica.stop)
            replica.start()
        names = cleanup.enter_context(socketserver.UDPServer(("127.0.0.1", _DNS_PORT), _NameServer))
        names.listed = replicas.copy()
        threading.Thread(target=names.serve_forever).start()
        cleanup.callback(names.shutdown)
        yield SimpleNamespace(s3=s3, replicas=replicas, listed=names.listed)
