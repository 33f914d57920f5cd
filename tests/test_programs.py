"""The marks of tests/programs.py: a result from the other namespace is never lost or improved."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.programs import _can_isolate

SAMPLE = """
import os, pytest
pytestmark = pytest.mark.loopback_only
def test_passes(): assert os.environ["LOOPBACK_ONLY"]
def test_fails(): assert False
def test_skips(): pytest.skip("a reason")
@pytest.mark.needs("no-such-program")
def test_lacks(): pass
def test_dies(): os._exit(0)
"""


@pytest.mark.loopback_only
def test_only_loopback_has_an_address():
    listed = subprocess.check_output(["ip", "-oneline", "address"], text=True)
    assert {line.split()[1] for line in listed.splitlines()} == {"lo"}


@pytest.mark.skipif(not _can_isolate(), reason="needs a network namespace")
@pytest.mark.parametrize(("required", "lacking"), [("0", "SKIPPED"), ("1", "ERROR")])
def test_each_outcome_comes_back(tmp_path, required, lacking):
    (tmp_path / "test_sample.py").write_text(SAMPLE)
    variables = os.environ | {
        "LOOPBACK_ONLY": "0",
        "PYTEST_PLUGINS": "tests.programs",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "REQUIRE_PROGRAMS": required,
    }
    command = [sys.executable, "-m", "pytest", "-v"]
    printed = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True).stdout
    assert dict(re.findall(r"::test_(\w+) ([A-Z]+)", printed)) == {
        "passes": "PASSED",
        "fails": "FAILED",
        "skips": "SKIPPED",
        "lacks": lacking,
        "dies": "FAILED",
    }
