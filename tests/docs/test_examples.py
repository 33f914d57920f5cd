"""Every block of every page is run. reader.py says how, and stand_ins.py lists the exceptions."""

import os
import re
from itertools import pairwise

import pytest

from tests.docs.pages import PAGES, Page
from tests.docs.reader import follow, matches
from tests.docs.stand_ins import STAND_INS, pattern_for
from tests.programs import ROOT
from tests.shards.conftest import ray
from vicinal.server import embedded

__all__ = ["ray"]

# A page that takes something as given has a test of its own, beside the fixture that is slow to start.
WITH_OWN_TESTS = {
    name
    for path in ROOT.glob("tests/**/*.py")
    for name in re.findall(r'follow\("(.*?)"', path.read_text("utf-8"))
}


def with_its_needs(page):
    programs = {command.split()[0] for command in page.commands()} & {"grpcurl", "make", "openssl"}
    return pytest.param(page.name, marks=pytest.mark.needs(*programs))


@pytest.mark.loopback_only
@pytest.mark.parametrize(
    "name",
    [with_its_needs(page) for page in PAGES.values() if page.blocks and page.name not in WITH_OWN_TESTS],
)
def test_the_page_does_what_it_shows(name, tmp_path):
    follow(name, tmp_path)


@pytest.mark.loopback_only
def test_the_page_on_the_store(tmp_path, crowd):
    with embedded(store=tmp_path / ".local/share/vicinal/store") as client:
        client.fit("crowd", crowd.frame, labels=crowd.groups)
    follow("store.md", tmp_path)


@pytest.mark.loopback_only
@pytest.mark.needs(modules=["ray"])
def test_the_page_on_shards(tmp_path, ray):
    rays_home = os.environ["HOME"]  # It has Ray's token.
    follow("shards.md", tmp_path, RAY_HEAD=ray.address, HOME=rays_home, XDG_DATA_HOME=str(tmp_path))


def test_no_block_is_left_unrun():
    blocks = [(page.name, block) for page in PAGES.values() for block in page.blocks]
    assert [f"{name}:{block.line}" for name, block in blocks if not block.can_run()] == []


def test_each_stand_in_is_in_use():
    assert STAND_INS.keys() <= {pattern_for(each) for page in PAGES.values() for each in page.commands()}


def test_each_step_of_the_tutorial_adds_what_the_last_one_named():
    steps = [
        step for block in PAGES["tutorial.md"].blocks for step in block.commands() if " tune " in step[0]
    ]
    assert len(steps) == 5
    for (before, shown), (after, _) in pairwise(steps):
        assert all(word in shown for word in set(after.split()) - {*before.split(), "\\", "--plot", "k.png"})


def page_of(tmp_path, text):
    (tmp_path / "page.md").write_text(text)
    return Page(tmp_path / "page.md")


@pytest.mark.parametrize("text", ["```\nls\n```", "```json\n{}\n```", "```console\nls\n```", "    ls\n"])
def test_the_guard_sees_a_block_that_cannot_run(tmp_path, text):
    assert [block.can_run() for block in page_of(tmp_path, text).blocks] == [False]


@pytest.mark.parametrize(
    ("shown", "printed", "same"),
    [
        ('{"a": [1, 2]}', '{\n "a": [\n1,\n2\n]\n}\n', True),
        ("a ... d", "a b\nc d", True),
        ("0.37...", "0.3717", True),
        ("1 2", "12", False),
        ("1", "1\n2", False),
        ("", "a warning", False),
    ],
)
def test_output_is_compared_but_for_spacing(shown, printed, same):
    assert bool(matches(shown, printed)) == same


@pytest.mark.loopback_only
@pytest.mark.parametrize(
    "text",
    [
        "```python\nprint(1)  # 2\n```",
        "```sh\ntrue\nfalse | cat\n```",
        "```console\n$ echo 1\n2\n```",
        "```console\n$ echo Error\nError\n```",
        "```sh\nvicinal serve --no-such-flag\n```",
    ],
)
def test_a_wrong_page_fails(tmp_path, monkeypatch, text):
    monkeypatch.setitem(PAGES, "page.md", page_of(tmp_path, text))
    with pytest.raises(AssertionError, match=r"page\.md:1"):
        follow("page.md", tmp_path)
