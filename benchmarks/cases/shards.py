"""What two shards on the same cores add to a server's time.

Ray's head may start only under tools/loopback-only, so the case runs this module again in there.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks import datasets, servers
from benchmarks.checks import Judge
from benchmarks.harness import Case, Figure, Side, Skipped, Target, alternate, require
from benchmarks.peers import K
from benchmarks.search import EUCLIDEAN

_ROOT = Path(__file__).parents[2]
_LOOPBACK_ONLY = _ROOT / "tools" / "loopback-only"


def two_shards() -> Iterator[Figure]:
    if find_spec("ray") is None:
        raise Skipped("Ray is not installed")
    if subprocess.run([_LOOPBACK_ONLY, "true"], capture_output=True).returncode:
        raise Skipped("tools/loopback-only cannot make a network namespace here")
    script = f"from {__name__} import print_timings; print_timings()"
    printed = subprocess.check_output([_LOOPBACK_ONLY, sys.executable, "-c", script], cwd=_ROOT)
    work, batch, lone, size = json.loads(printed.splitlines()[-1])
    yield Figure(work, batch[0], "unsharded", batch[1], Target("within", 1.25))
    yield Figure("one query of those", lone[0], "unsharded", lone[1], None)
    yield Figure("the model's size", size[0], "unsharded", size[1], None, "bytes")


def print_timings() -> None:
    data = datasets.normal(1_000_000, 128)
    start_head = [sys.executable, str(_ROOT / "tools" / "ray_head.py")]
    with (
        tempfile.TemporaryDirectory() as store,
        subprocess.Popen(start_head, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as head,
    ):
        assert head.stdout is not None
        with servers.vicinal(store, f"--ray={head.stdout.readline().split()[-1]}") as client:
            models = client.fit("sharded", data.rows, shards=2), client.fit("whole", data.rows)
            batch, lone = (
                alternate(*(Side(model.info().name, partial(model.query, queries, K)) for model in models))
                for queries in (data.queries, data.queries[:1])
            )
            sizes = [model.info().bytes for model in models]
    Judge(data, EUCLIDEAN).nearest(batch[0].answer, K)
    require(all(map(np.array_equal, batch[0].answer, batch[1].answer)), "the shards' answer differs")
    print(json.dumps([str(data), [each.seconds for each in batch], [each.seconds for each in lone], sizes]))


CASES = [Case("shards", two_shards)]
