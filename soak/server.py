"""The server under test, and what can be seen of it from outside."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from soak.faults import Fault, Stuck, require

COMMAND = (sys.executable, "-m", "vicinal.cli")
PATIENCE_SECONDS = 60.0
"""For a round to end, and then for the server to come to rest."""

_START_SECONDS = 600  # It may have to compile.
_ABORT_SECONDS = 10
_COMPLAINT = re.compile(r'^(\S+ \S+ (WARNING|ERROR|CRITICAL) |Traceback|  File ").*', re.MULTILINE)


class Server:
    def __init__(self, process: "subprocess.Popen[bytes]", log: Path, store: Path) -> None:
        self.process, self.store, self._log, self._bytes_read = process, store, log, 0
        self._wait_until(lambda: "ready on" in log.read_text(), _START_SECONDS, "start")
        self.address = re.findall(r"ready on (\S+)", log.read_text())[0]
        self._admin = re.findall(r"probes are on (\S+)", log.read_text())[0]

    def require_rest(self) -> None:
        """Every call has ended and returned its memory, and none ever failed through the server's fault."""
        self._wait_until(
            lambda: not self.metric("vicinal_calls", "vicinal_memory_lent_bytes"),
            PATIENCE_SECONDS,
            "come to rest",
        )
        self.require_quiet_log()
        faults = self.metric("grpc_server_handled_total", codes=("Internal", "Unknown"))
        require(not faults, f"{faults:.0f} calls ended with INTERNAL or UNKNOWN")

    def require_quiet_log(self) -> None:
        with self._log.open() as log:
            log.seek(self._bytes_read)
            news, self._bytes_read = log.read(), log.tell()
        if complaint := _COMPLAINT.search(news):
            raise Fault(f"the server's log has:\n{news[complaint.start() :][:4000]}")

    def metric(self, *names: str, codes: Sequence[str] = ()) -> float:
        """The sum of their series, or of those with one of the gRPC `codes`."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self._admin}/metrics", timeout=PATIENCE_SECONDS) as reply:
            families = text_string_to_metric_families(reply.read().decode())
        series = [each for family in families for each in family.samples if each.name in names]
        require({each.name for each in series} == set(names), f"the server lacks one of {names}")
        return sum(each.value for each in series if not codes or each.labels["grpc_code"] in codes)

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(PATIENCE_SECONDS)
        require(self.process.returncode == 0, "the server did not stop cleanly")
        self.require_quiet_log()

    def _wait_until(self, holds: Callable[[], bool], seconds: float, action: str) -> None:
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and not holds():
            require(time.monotonic() < deadline, f"the server did not {action} in {seconds:g} s")
            time.sleep(0.05)
        if self.process.poll() is not None:
            raise Fault(f"the server ended with {self.process.poll()}:\n{self._log.read_text()[-4000:]}")


@contextmanager
def running(command: Sequence[str]) -> Iterator[Server]:
    """`vicinal serve` on loopback, with a store of its own and otherwise its defaults."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VICINAL_")}
    environment["PYTHONFAULTHANDLER"] = "1"  # An abort then logs where each thread is.
    with tempfile.TemporaryDirectory(prefix="vicinal-soak-") as folder:
        log, store = Path(folder, "log"), Path(folder, "store")
        flags = ["--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0", f"--store={store}"]
        with (
            log.open("a") as output,
            subprocess.Popen(
                [*command, "serve", *flags], stdout=output, stderr=output, env=environment
            ) as process,
        ):
            try:
                yield Server(process, log, store)
            except Stuck as stuck:
                process.send_signal(signal.SIGABRT)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_ABORT_SECONDS)
                raise Fault(f"{stuck}\nin the server{log.read_text().partition(': Aborted')[2]}") from None
            finally:
                process.kill()
