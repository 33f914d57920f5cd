"""What the text of the manual names exists, and what the product offers is named."""

import importlib.util
import inspect
import pkgutil
import re
import subprocess

import click
import pytest

from tests.docs.pages import PAGES
from tests.programs import ROOT
from tools import pictures
from vicinal import client, core, plots, server
from vicinal.cli import main
from vicinal.core.clustering import kmeans, som
from vicinal.v1 import service_pb2
from vicinal.values.clustering import LEAST_DENSE, METHODS
from vicinal.values.metric import METRIC_NAMES

COMMANDS = {name: main.get_command(None, name) for name in main.list_commands(None)}
OWNERS = {"core": core, "plots": plots, "client": client.Client, "model": client.Model}
SOURCES = [path for folder in ("benchmarks", "client", "core", "examples", "proto", "server", "soak", "tools")
           for path in (ROOT / folder).rglob("*.py")]  # fmt: skip

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


def flags_of(*commands):
    options = [each for command in commands for each in command.get_params(click.Context(command))]
    return {flag for each in options for flag in each.opts + each.secondary_opts if flag.startswith("--")}


def found_in(texts, pattern):
    return {each for text in texts for each in re.findall(pattern, text)}


def in_sources(pattern, *others):
    return found_in((path.read_text("utf-8") for path in [*SOURCES, *others]), pattern)


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = (page.path.parent / path).resolve() if path else page.path
    return target.exists() and (not anchor or anchor in PAGES[target.name].anchors())


@each_page
def test_its_links_lead_somewhere(page):
    local = [link for link in page.links if not link.startswith("https://")]
    assert [link for link in local if not leads_somewhere(page, link)] == []


def test_every_page_is_linked_to():
    linked = found_in((link for page in PAGES.values() for link in page.links), r"[\w-]+\.md")
    assert PAGES.keys() - linked <= {"README.md"}


def test_the_script_draws_the_pictures_that_the_pages_show():
    shown = found_in((link for page in PAGES.values() for link in page.links), r"pictures/(.*)\.png")
    assert shown == {name for name, _ in pictures.figures()}


def test_the_flags_exist():
    known = flags_of(main, *COMMANDS.values()) | in_sources(r'option\(\s*"(--[\w-]+)')
    for page in PAGES.values():
        assert found_in([span for span in page.spans if span[0] == "-"], r"--\w[\w-]*") <= known, page.name


@each_page
def test_its_commands_exist_and_take_their_flags(page):
    for span in page.spans:
        if command := re.match(rf"vicinal ([a-z]+)|({'|'.join(COMMANDS)}) .*--", span):
            assert found_in([span], r"--[\w-]+") <= flags_of(COMMANDS[command[1] or command[2]]), span
        elif module := re.search(r"python -m ([\w.]+)", span):
            assert importlib.util.find_spec(module[1]), span
        elif span.startswith("make "):
            subprocess.run(["make", "--dry-run", *span.split()[1:]], cwd=ROOT, check=True)


def test_the_variables_exist():
    known = {"VICINAL" + flag[1:].replace("-", "_").upper() for flag in flags_of(*COMMANDS.values())}
    known |= in_sources(r'"(VICINAL_\w+)"', ROOT / "tests/store/test_kills.py")
    assert found_in((page.text for page in PAGES.values()), r"VICINAL_\w+") <= known


@each_page
def test_its_paths_and_python_names_exist(page):
    for span in page.spans:
        if re.fullmatch(r"[\w/]+\.py", span):
            assert any(path.match(span) for path in [*SOURCES, *ROOT.glob("tests/**/*.py")]), span
        elif re.fullmatch(r"(benchmarks|docs|examples|proto|tests|tools|\.ci)/[\w./-]*", span):
            assert (ROOT / span).exists(), span
        elif name := re.match(rf"({'|'.join(OWNERS)})\.(\w+)", span):
            assert hasattr(OWNERS[name[1]], name[2]), span
        elif name := re.match(r"vicinal\.(?!v1|metrics|vicinal)[\w.]+", span):
            pkgutil.resolve_name(name[0])


def test_every_flag_of_a_server_is_named():
    spans = (span for page in PAGES.values() for span in page.spans)
    assert flags_of(COMMANDS["serve"]) <= found_in(spans, r"--[\w-]+")


def test_the_defaults_of_a_server():
    rows = PAGES["server.md"].table("flag", "default", "meaning")
    rows += PAGES["monitoring.md"].table("flag", "default", "values")
    stated = {re.match(r"`--([\w-]+)", flag)[1]: default for flag, default, _ in rows if "`" in default}
    assert len(stated) == 4
    assert stated == {flag: f"`{getattr(server.Settings, flag.replace('-', '_'))}`" for flag in stated}


def test_the_methods_of_a_model_and_their_defaults():
    page = PAGES["python.md"]
    named = found_in((row[0] + row[1] for row in page.table("method", "gives")), r"`(\w+)")
    assert {name for name in vars(client.Model) if name[0] != "_"} <= named
    calls = [
        re.fullmatch(r"(?:model\.)?(\w+)\((.*)\)", span) for each in PAGES.values() for span in each.spans
    ]
    for call in filter(lambda call: call and hasattr(client.Model, call[1]), calls):
        if call[0] != "pairwise(a, b=None)":  # That of `core` and of a client.
            parameters = inspect.signature(getattr(client.Model, call[1])).parameters
            for name, default in re.findall(r"(\w+)=(\w+)", call[2]):
                assert repr(parameters[name].default) == default, call[0]


@pytest.mark.parametrize(
    ("function", "header", "others"),
    [
        (client.Client.fit, "option of `fit`", {"self", "name", "rows", "unknown"}),
        (server.embedded, "option", {"limits"}),
    ],
)
def test_the_options_of_a_function(function, header, others):
    named = found_in((row[0] for row in PAGES["python.md"].table(header, "meaning")), r"`(\w+)`")
    assert named - {"memory_limit"} == inspect.signature(function).parameters.keys() - others


def test_the_clustering_methods_and_their_options():
    rows = PAGES["clustering.md"].table("method", "options", "beside `.labels`")
    stated = {method: options for methods, options, _ in rows for method in re.findall(r"`(\w+)`", methods)}
    assert {method: found_in([options], r"`(\w+)") for method, options in stated.items()} == {
        method: {*rules.needs, *rules.takes} for method, rules in METHODS.items()
    }
    assert f"`min_samples={LEAST_DENSE}`" in stated["dbscan"]
    assert f"`min_cluster_size={LEAST_DENSE}`" in stated["hdbscan"]
    assert f"`max_iterations={kmeans._MAX_ITERATIONS}`" in stated["kmeans"]
    assert f"`epochs={som._EPOCHS}`" in stated["som"]


def test_the_metrics():
    rows = PAGES["metrics.md"].table("`metric`", "definition", "notes")
    assert [row[0].split("`")[1] for row in rows] == list(METRIC_NAMES)


def test_the_rpcs_reasons_and_exceptions():
    page, service = PAGES["api.md"], service_pb2.DESCRIPTOR.services_by_name["NeighborService"]
    assert set(service.methods_by_name) <= set(page.spans)
    reasons = {*service_pb2.ErrorReason.keys()} - {"ERROR_REASON_UNSPECIFIED"}
    assert found_in(page.spans, r"ERROR_REASON_\w+") == reasons
    errors = {
        name for name, each in vars(client).items() if client.VicinalError in getattr(each, "__mro__", ())
    }
    assert (
        found_in((row[2] for row in page.table("code", "reason", "in Python", "when")), r"`(\w+)`") == errors
    )
