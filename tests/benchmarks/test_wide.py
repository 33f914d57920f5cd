import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.wide.verdict import Measured


def bench_wide(*arguments):
    command = [sys.executable, "-m", "benchmarks.wide", *arguments]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks run on Linux")
def test_every_case_answers_rightly_at_100_rows():
    names, rows = bench_wide("--list"), bench_wide("--check", "--size=small")
    assert [row.split()[0] for row in rows[-len(names) :]] == names


def measured(peak=0, **seconds):
    return Measured("work", seconds, "a peer", peer=2, transport=1, peak=peak)


def test_only_the_clients_are_allowed_the_transport():
    assert measured(core=2, Client=3, AsyncClient=3).slower_than_peer() == {}
    assert measured(core=3, sklearn=3, Client=6).slower_than_peer() == {
        "core": 1.5,
        "sklearn": 1.5,
        "Client": 2,
    }


def test_growth_is_held_to_the_jobs():
    usual = measured(peak=10**7, core=1)
    assert measured(peak=10**8, core=20).outgrowing(usual, 10) == {}
    assert list(measured(peak=10**9, core=100).outgrowing(usual, 10)) == ["core growth", "memory growth"]
