import os
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from vicinal.server import embedded, embedding


@pytest.fixture
def limited(monkeypatch):
    """Starts a server in this process under the given limits, and gives its client and its guards."""
    made, make = [], embedding.Guards
    monkeypatch.setattr(embedding, "Guards", lambda *given: made.append(make(*given)) or made[-1])
    with ExitStack() as cleanup:
        yield lambda **limits: (cleanup.enter_context(embedded(**limits)), made[-1])


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Runs `vicinal serve` on loopback with these flags and variables."""
    with ExitStack() as cleanup:

        def start(*flags, wait=True, **variables):
            log = tmp_path_factory.mktemp("server") / "log"
            places = ["--listen", "127.0.0.1:0", "--admin-listen", "off"]
            process = subprocess.Popen(
                [sys.executable, "-m", "vicinal.cli", "serve", *places, *map(str, flags)],
                stdout=subprocess.PIPE,
                stderr=cleanup.enter_context(log.open("w")),
                text=True,
                env=os.environ | {"VICINAL_STORE": "memory"} | variables,
            )
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            ready = process.stdout.readline() if wait else "ready on -"
            assert ready.startswith("ready on "), log.read_text()
            return SimpleNamespace(process=process, address=ready.split()[-1], log=log)

        yield start
