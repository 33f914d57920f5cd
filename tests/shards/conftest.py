"""A real Ray head, and servers that join it."""

import contextlib
import itertools
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.programs import eventually, running
from vicinal.client import Client

HEAD = Path(__file__).parents[2] / "tools" / "ray_head.py"


def address_in(log, process):
    return eventually(lambda: re.search(r"ready on (\S+)\n", log.read_text()), process=process)[1]


def descendants(pid):
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, listing.read_text().split()):
                yield child
                yield from descendants(child)


class Ray:
    def __init__(self, process, address, logs):
        self.process, self.address = process, address
        self._logs = (logs / f"server-{number}.log" for number in itertools.count())

    def shards(self):
        """The process ids of the actors that this head has started."""
        found = set()
        for pid in descendants(self.process.pid):
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(b"ray::Shard"):
                    found.add(pid)
        return found

    @contextlib.contextmanager
    def server(self, store, *flags):
        """A client, which has the server's process as `process`."""
        serve = [sys.executable, "-m", "vicinal.cli", "serve", "--listen=127.0.0.1:0", "--admin-listen=off"]
        log = next(self._logs)
        with (
            running(*serve, f"--store={store}", f"--ray={self.address}", *flags, log=log) as process,
            Client(address_in(log, process), timeout=300, retry_seconds=300) as client,
        ):
            client.process = process
            yield client


@pytest.fixture(scope="module")
def ray(tmp_path_factory):
    logs = tmp_path_factory.mktemp("ray")
    with running(sys.executable, HEAD, log=logs / "head.log", stdin=subprocess.PIPE) as head:
        yield Ray(head, address_in(logs / "head.log", head), logs)
        head.communicate(timeout=60)
