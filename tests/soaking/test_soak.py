"""The soak passes a sound server, and each of its checks can fail."""

import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np
import pytest
from google.protobuf.message import DecodeError

from soak import groups, growth, load, reads, rounds, server, trouble, writes
from soak.faults import Fault
from tests.mutations import damaged, damaged_but_brief
from tests.programs import ROOT
from vicinal.client import Model, VicinalError
from vicinal.server import embedded
from vicinal.v1.clustering_pb2 import ClusterRequest, ClusterStreamRequest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def test_a_few_seconds_pass():
    command = [sys.executable, "-m", "soak", "--minutes", "0.1"]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert ran.returncode == 0, ran.stderr
    assert "PASSED" in ran.stdout


@pytest.mark.parametrize(
    ("fault", "action", "complaint"),
    [
        ("stale", writes.upsert, "an answer from version 1,"),
        ("forgets-request-ids", writes.repeated_upserts, "wrong version of a repeated write"),
        ("fails", trouble.malformed_message, r"(?s)the server's log has.*AssertionError"),
        ("fails-unlogged", trouble.malformed_message, "calls ended with INTERNAL"),
        ("ignores-deadlines", trouble.deadline, "did not come to rest"),
        ("hangs", writes.delete, "got no answer"),
        ("leaks", writes.fresh_model, "memory_mib grew.*threads grew.*open_files grew.*store_mib grew"),
    ],
)
def test_a_fault_in_the_server_is_found(monkeypatch, fault, action, complaint):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(load, "_act", lambda _until, caller, _done: action(caller))
    if fault in ("hangs", "ignores-deadlines"):
        monkeypatch.setattr(server, "PATIENCE_SECONDS", 5)
    with pytest.raises(Fault, match=complaint):
        rounds.soak(0.1, 0, [sys.executable, "-m", "tests.soaking.planted", fault])


def test_a_soak_that_runs_late_is_ended(monkeypatch):
    monkeypatch.setattr(rounds, "SPARE_SECONDS", -1)
    with pytest.raises(Fault, match="only 1 of 3 rounds ended in time"):
        rounds.soak(0.1, 0)


def test_a_slow_leak_stands_out_from_noise_over_an_hour():
    noise = np.random.default_rng(0).uniform(0, 60, 1200)
    growth.Growth.of([growth.Usage(250 + each, 30, 11, 4) for each in noise]).require_none()
    leaking = noise + np.linspace(250, 285, 1200)
    with pytest.raises(Fault, match="memory_mib grew"):
        growth.Growth.of([growth.Usage(each, 30, 11, 4) for each in leaking]).require_none()


class Lying:
    """A client or a model, whose method `name` passes through `lie`."""

    def __init__(self, honest, name, lie):
        self._honest, self._name, self._lie = honest, name, lie

    def __getattr__(self, name):
        def call(*arguments, **options):
            def truth():
                return getattr(self._honest, name)(*arguments, **options)

            result = self._lie(truth) if name == self._name else truth()
            return Lying(result, self._name, self._lie) if isinstance(result, Model) else result

        return call


def changed(field, change):
    def lie(truth):
        answer = truth()
        value = getattr(answer, field)
        return answer if value is None else replace(answer, **{field: change(value)})

    return lie


def nudged(values):
    return np.nextafter(values, np.inf)


def turned(values):
    return np.roll(values, 1)


def accepting(truth):
    with suppress(VicinalError):
        return truth()


@pytest.fixture(scope="module")
def caller():
    with embedded() as client, closing(load.Load(client.address, 0)) as started:
        yield started.callers()[0]


@pytest.mark.parametrize("action", load.ACTIONS, ids=lambda action: action.__name__)
def test_each_action_passes_a_sound_server(caller, action):
    action(caller)
    for ledger in caller.ledgers.values():
        reads.get(caller, ledger)


@pytest.mark.parametrize(
    ("action", "method", "lie", "complaint"),
    [
        (reads.search, "query", changed("distances", nudged), "wrong distances"),
        (reads.search, "query", changed("ids", turned), "wrong neighbors"),
        (reads.search, "query", changed("labels", turned), "wrong labels"),
        (reads.search, "query", changed("version", lambda number: number + 1), "an answer from version"),
        (
            reads.search,
            "query_radius",
            changed("ids", lambda ids: [each[1:] for each in ids]),
            "wrong neighbors",
        ),
        (
            reads.search,
            "query_stored",
            changed("ids", lambda ids: [each[::-1] for each in ids]),
            "wrong neighbors",
        ),
        (reads.predict, "predict", changed("values", turned), "wrong (labels|targets)"),
        (reads.predict, "predict", changed("probabilities", turned), "wrong probabilities"),
        (reads.pairwise, "pairwise", lambda truth: nudged(truth()), "wrong table"),
        (reads.tune, "tune", changed("scores", lambda scores: scores + 0.001), "wrong scores"),
        (reads.diagnose, "diagnose", changed("column_shares", turned), "wrong column shares"),
        (reads.describe, "info", changed("rows", lambda rows: rows + 1), "wrong description"),
        (reads.get, "get", changed("rows", turned), "wrong stored cells"),
        (writes.upsert, "upsert", lambda truth: truth() + 1, "wrong ids"),
        (writes.delete, "delete", lambda truth: truth() + 1, "wrong count"),
        (writes.fresh_model, "query", changed("ids", turned), "wrong neighbors"),
        (groups.dbscan, "cluster", changed("labels", turned), "wrong DBSCAN labels"),
        (groups.hdbscan, "cluster", changed("labels", turned), "wrong HDBSCAN labels"),
        (groups.linkages, "cluster", changed("merges", turned), "wrong merges"),
        (groups.centers, "cluster", changed("cost", lambda cost: 1.001 * cost), "wrong cost"),
        (trouble.bad_request, "query", accepting, "was not refused"),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_a_wrong_answer_is_found(caller, action, method, lie, complaint):
    misled = replace(caller, client=Lying(caller.client, method, lie), random=np.random.default_rng(0))
    with pytest.raises(Fault, match=complaint):  # noqa: PT012
        for _ in range(100):
            action(misled)


@pytest.mark.parametrize("is_stream", [False, True])
def test_a_damaged_message_never_asks_for_an_endless_job(is_stream):
    request = ClusterRequest(method="kmeans", n_clusters=2, restarts=-1)
    message = ClusterStreamRequest(part=request) if is_stream else request

    def most_restarts(damage):
        draw, most = Random(0), 0
        for _ in range(2000):
            with suppress(DecodeError):
                read = type(message).FromString(damage(draw))
                most = max(most, (read.part if is_stream else read).restarts)
        return most

    assert most_restarts(partial(damaged, message.SerializeToString())) > 10**9
    assert most_restarts(partial(damaged_but_brief, message)) <= 1000
