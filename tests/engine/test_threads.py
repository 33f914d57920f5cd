"""The pool, shared scans, cancellation and the CPU quota."""

import itertools
import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.engine.tables import assert_nearest
from vicinal import core
from vicinal.core.machine.quota import usable_cores
from vicinal.core.machine.threads import in_parallel
from vicinal.core.model import LocalModel
from vicinal.core.search import sharing
from vicinal.core.search.found import Found
from vicinal.core.search.sharing import SharedScans
from vicinal.core.searching import query_blocks
from vicinal.values.errors import Cancelled
from vicinal.values.job import Job
from vicinal.values.metric import MetricChoice
from vicinal.values.requests import FitRequest, QueryRequest
from vicinal.values.table import Table

V1 = "sys/fs/cgroup/cpu/cpu.cfs_"


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"sys/fs/cgroup/cpu.max": "250000 100000"}, 3),
        ("0::/", {"sys/fs/cgroup/cpu.max": "max 100000"}, 16),
        ("0::/pod/box", {"sys/fs/cgroup/pod/cpu.max": "50000 100000"}, 1),
        ("0::/pod", {"sys/fs/cgroup/pod/cpu.max": "6400000 100000"}, 16),
        ("2:memory:/\n1:cpu,cpuacct:/box", {V1 + "quota_us": "400000", V1 + "period_us": "100000"}, 4),
        ("1:cpu:/", {V1 + "quota_us": "-1", V1 + "period_us": "100000"}, 16),
        ("", {}, 16),
    ],
)
def test_the_thread_count_follows_the_quota(groups, files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n" * bool(text))
    assert usable_cores(tmp_path) == cores


def test_tasks_run_at_once_and_come_back_in_order(set_threads):
    set_threads(3)
    together = threading.Barrier(3, timeout=30)
    assert in_parallel(lambda task: (together.wait(), task)[1], range(6), Job()) == list(range(6))


@pytest.mark.parametrize("failing", range(4))
def test_a_failed_task_fails_the_call(failing, set_threads):
    set_threads(3)
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda task: 1 / (task - failing), range(4), Job())


class _CancelledSoon(Job):
    checks = 0

    def check(self):
        self.checks += 1
        if self.checks == 4:
            self.cancel()
        super().check()


@pytest.mark.parametrize("columns", [10, 200])
def test_a_long_search_stops_partway(columns, set_threads):
    set_threads(1)
    rows = Table(np.random.default_rng(0).normal(size=(20_000, columns)))
    model = LocalModel.fit(FitRequest(rows, MetricChoice("minkowski", 0.1)), Job())
    with pytest.raises(Cancelled):
        next(query_blocks(model, QueryRequest(Table(rows.values[:1000] + 1)), _CancelledSoon()))


def test_concurrent_callers_get_their_own_answers():
    table = np.random.default_rng(0).normal(size=(30_400, 32))
    model, truth = core.fit(table[400:]), core.pairwise(table[:400], table[400:])

    def ask(first):
        some, k = slice(first, first + 1 + first % 3), 3 + first % 2
        assert_nearest(model.query(table[:400][some], k), truth[some], k)

    with ThreadPoolExecutor(16) as callers:
        list(callers.map(ask, range(400)))


@pytest.mark.parametrize("trouble", [None, "one cancels", "the scan fails"])
def test_callers_that_queued_share_one_scan(trouble):
    scans, sizes, jobs = SharedScans(), [], [Job() for _ in range(5)]
    started, queued = threading.Event(), threading.Event()

    def search(queries, job):
        started.set()
        assert queued.wait(30)
        job.check()
        sizes.append(len(queries))
        if trouble == "the scan fails" and len(sizes) == 2:
            raise MemoryError
        return Found(np.ones(len(queries), int), queries, queries)

    with ThreadPoolExecutor(5) as callers:
        calls = []
        for number, job in enumerate(jobs):
            calls.append(callers.submit(scans.search, "key", search, np.array([[number]]), job))
            assert started.wait(30)
            while len(scans._lines["key", os.getpid()]) <= number:
                queued.wait(0.001)
        if trouble == "one cancels":
            jobs[1].cancel()
        queued.set()
    outcomes = [
        type(call.exception()) if call.exception() else call.result().distances.item() for call in calls
    ]
    assert outcomes == [
        0,
        {None: 1, "one cancels": Cancelled, "the scan fails": MemoryError}[trouble],
        2,
        3,
        4,
    ]
    assert sizes == ([1, 4, 3] if trouble == "the scan fails" else [1, 4])


def _echo(queries, job):
    return Found(np.ones(len(queries), int), queries, queries)


def test_a_caller_who_is_answered_while_letting_the_line_fill_keeps_the_answer(monkeypatch):
    """One who gives up while a scan is being handed out wakes the next in line too early."""
    scans, key = SharedScans(), ("key", os.getpid())
    scanner, quitter, other = (sharing._Rider(np.array([[0]]), Job()) for _ in range(3))
    line = scans._lines[key] = [scanner, quitter]

    def finish_the_scan(_seconds):
        for rider in scans._lines[key]:
            rider.found = _echo(rider.queries, None)
        scans._leave(key, scanner)

    monkeypatch.setattr(sharing, "sleep", finish_the_scan)
    with ThreadPoolExecutor(1) as callers:
        call = callers.submit(scans.search, "key", None, np.array([[7]]), Job())
        while len(line) < 3:
            time.sleep(0.001)
        line += [other, sharing._Rider(other.queries, Job())]
        scanner.found = _echo(scanner.queries, None)
        scans._leave(key, quitter)
    assert call.result().distances.item() == 7


def test_an_interrupt_at_any_call_leaves_no_later_caller_waiting():
    def interrupt(_frame, event, _argument):
        if event in ("call", "c_return") and next(countdown) == 0:  # Where Python handles signals.
            raise KeyboardInterrupt

    scans, queries = SharedScans(), np.array([[7]])
    for moment in itertools.count():
        countdown = itertools.count(moment, -1)
        try:
            sys.setprofile(interrupt)
            scans.search("key", _echo, queries, Job())
            sys.setprofile(None)
            break
        except KeyboardInterrupt:
            later = threading.Thread(target=scans.search, args=("key", _echo, queries, Job()), daemon=True)
            later.start()
            later.join(30)
            assert not later.is_alive()
    assert moment > 10


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_scan():
    def fork_midway(queries, job):
        child.start()
        child.join(30)
        return _echo(queries, job)

    scans, queries = SharedScans(), np.array([[7]])
    child = multiprocessing.get_context("fork").Process(
        target=scans.search, args=("key", _echo, queries, Job()), daemon=True
    )
    scans.search("key", fork_midway, queries, Job())
    assert child.exitcode == 0
