"""Compilation is cached, and never lands on a request."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from vicinal import core
from vicinal.core import warming
from vicinal.core.machine import cache

AFTER_WARMING = """
import numpy as np
from tests.engine.tables import KINDS, METRICS
from vicinal import core
from vicinal.core.machine.kernels import KERNELS
from vicinal.core.machine.routines import routine

said = []
core.warm_up(said.append)
assert not said, said
assert not [kernel for kernel in KERNELS if kernel.stats.cache_misses], "the cache was not used"
compiled = lambda: ({each: len(each.signatures) for each in KERNELS}, routine.cache_info().currsize)
before = compiled()
for kind in ("normal", "tied", "clumped", "duplicates"):
    for columns in (1, 3, 20):
        rows = KINDS[kind](np.random.default_rng(0), (3000, columns))
        rows.flags.writeable = False
        groups = np.arange(len(rows)) % 3
        for model in (core.fit(rows, labels=groups, standardize=True), core.fit(rows, targets=rows)):
            for metric in METRICS[:7]:
                for queries in (rows[:0], rows[:1], rows[:80:2], np.asfortranarray(rows[:60])):
                    for k in (1, 20, 50, 100):
                        model.predict(queries, k, weights="distance", ties="random", **metric)
                    model.query_radius(queries, 1, **metric)
                model.pairwise(rows[:2], **metric)
            model.cluster("dbscan", radius=0.3), model.cluster("hdbscan"), model.cluster("single", height=1)
            model.query_stored([1, 2], k=2)
        core.pairwise(rows[:9], rows)
        for method in ("complete", "ward", "kmeans", "kmedoids"):
            core.cluster(rows[::10], method, n_clusters=1)
        core.cluster(rows, "som", grid=(3, 2), epochs=6, standardize=True)
core.fit(np.random.default_rng(0).random((2**18, 64), np.float32)).query(np.ones(64))
assert compiled() == before
"""


def test_nothing_compiles_after_warming_up():
    core.warm_up()
    subprocess.run(
        [sys.executable, "-c", AFTER_WARMING], cwd=Path(__file__).parents[2], check=True, timeout=300
    )


def test_another_installation_says_that_it_compiles(tmp_path, monkeypatch):
    monkeypatch.setattr(warming, "cache_directory", lambda _: tmp_path)
    said = []
    for place in ("one", "one", "another"):
        monkeypatch.setattr(warming, "__file__", place)
        core.warm_up(said.append)
    assert len(said) == 2


def test_a_damaged_cache_is_mended(tmp_path):
    script = """
from vicinal import core
from vicinal.core.machine.kernels import KERNELS
print(core.pairwise([[0, 0]], [[3, 4]]).item(), any(each.stats.cache_misses for each in KERNELS))
"""

    def distance_and_whether_compiled():
        settings = os.environ | {"VICINAL_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", script], env=settings, text=True, timeout=300)

    assert distance_and_whether_compiled() == "5.0 True\n"
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        os.truncate(path, path.stat().st_size // 2)
    assert distance_and_whether_compiled() == "5.0 True\n"
    assert distance_and_whether_compiled() == "5.0 False\n"


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "core").mkdir()
    for name, text in {
        "top": "from vicinal.core import (\n    middle,\n)",
        "middle": "from vicinal.core.bottom import LIMIT",
        "bottom": "LIMIT = 1",
        "aside": "",
    }.items():
        (tmp_path / f"core/{name}.py").write_text(text)
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path)
    monkeypatch.setattr(cache, "_read", cache._read.__wrapped__)
    monkeypatch.setenv("VICINAL_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path


def directory():
    return cache.cache_directory.__wrapped__("vicinal.core.top")


def test_an_edit_to_anything_imported_changes_the_directory(package):
    first = directory()
    (package / "core/aside.py").write_text("LIMIT = 2")
    assert directory() == first
    (package / "core/bottom.py").write_text("LIMIT = 2")
    assert directory() != first
    assert first.stat().st_mode & 0o077 == 0


def test_no_place_to_write_means_no_cache(package):
    (package / "cache").touch()
    assert directory() is None
