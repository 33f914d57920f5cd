"""A pytest plugin for tests that need other programs.

    pytestmark = [pytest.mark.needs("etcd", modules=["ray"]), pytest.mark.loopback_only]

`needs` skips a test when a program, a module or a file that `make` builds (`made=[path]`) is missing.
With REQUIRE_PROGRAMS=1 the test fails instead.
`loopback_only` runs a module's marked tests, with their fixtures, in one pytest under tools/loopback-only.
Start other people's servers with `running`, which refuses to do so anywhere else.
"""

import contextlib
import functools
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LOOPBACK_ONLY = ROOT / "tools" / "loopback-only"
ISOLATED = os.environ.get("LOOPBACK_ONLY") == "1"
REPLAYS = pytest.StashKey[dict]()


@contextlib.contextmanager
def running(*command, log, **options):
    """Runs a server, with its output in the file `log`, and kills it and its children at the end."""
    assert ISOLATED, "mark this test `loopback_only`"
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def eventually(attempt, *, process=None, seconds=300):
    """The first true result of `attempt`, which may raise OSError until then, while `process` lives."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if last := attempt():
                return last
        except OSError as error:
            last = error
        assert not process or process.poll() is None, f"{process.args} ended with {process.returncode}"
        assert time.monotonic() < deadline, f"still {last!r} after {seconds} s"
        time.sleep(0.1)


def pytest_addoption(parser):
    parser.addoption("--relay-reports", type=Path, help="used by `loopback_only` to hand results back")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs, modules=(), made=()): skipped if one is missing")
    config.addinivalue_line("markers", "loopback_only: runs where no address but loopback is in reach")
    config.stash[REPLAYS] = {}
    if ISOLATED:  # So that `running` still ends its servers when the tests are terminated.
        signal.signal(signal.SIGTERM, signal.default_int_handler)


def pytest_runtest_setup(item):
    if missing := _missing(item):
        give_up = pytest.fail if os.environ.get("REQUIRE_PROGRAMS") == "1" else pytest.skip
        give_up(f"needs {', '.join(missing)}")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    if path := item.config.getoption("relay_reports"):
        data = item.config.hook.pytest_report_to_serializable(config=item.config, report=report)
        with path.open("a") as relay:
            print(json.dumps(data), file=relay)
    return report


def pytest_runtest_protocol(item, nextitem):
    if not _is_relayed(item):
        return None
    replays = item.config.stash[REPLAYS]
    if item.nodeid not in replays:
        replays |= _run_isolated([each for each in item.session.items if each.path == item.path])
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for report in replays[item.nodeid]:
        item.ihook.pytest_runtest_logreport(report=report)
    item.session._setupstate.teardown_exact(nextitem)  # Ends the fixtures that earlier tests left open.
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def _missing(item):
    missing = []
    for mark in item.iter_markers("needs"):
        missing += [name for name in mark.args if not shutil.which(name)]
        missing += [name for name in mark.kwargs.get("modules", ()) if not importlib.util.find_spec(name)]
        missing += [f"`make {path}`" for path in mark.kwargs.get("made", ()) if not (ROOT / path).exists()]
    if item.get_closest_marker("loopback_only") and not (ISOLATED or _can_isolate()):
        missing.append("a network namespace (Linux, unshare and ip)")
    return missing


@functools.cache
def _can_isolate():
    return os.name == "posix" and subprocess.run([LOOPBACK_ONLY, "true"], capture_output=True).returncode == 0


def _is_relayed(item):
    return not ISOLATED and item.get_closest_marker("loopback_only") and not _missing(item)


def _run_isolated(items):
    """Each relayed test's reports. One that did not finish fails with all that its pytest printed."""
    config, items = items[0].config, list(filter(_is_relayed, items))
    reports = {item.nodeid: [] for item in items}
    with tempfile.NamedTemporaryFile("r") as relay, tempfile.TemporaryFile("w+") as output:
        command = [LOOPBACK_ONLY, sys.executable, "-m", "pytest", f"--relay-reports={relay.name}", *reports]
        subprocess.run(command, cwd=config.rootpath, stdout=output, stderr=output)
        for line in relay:
            report = config.hook.pytest_report_from_serializable(config=config, data=json.loads(line))
            if report.skipped and isinstance(report.longrepr, list):
                report.longrepr = tuple(report.longrepr)
            reports[report.nodeid].append(report)
        output.seek(0)
        printed = output.read()
    for item in items:
        if not any(report.when == "teardown" for report in reports[item.nodeid]):
            reports[item.nodeid] = [
                pytest.TestReport(item.nodeid, item.location, {}, "failed", printed, "call")
            ]
    return reports
