"""The README's examples run as they are written, against a real server."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SNIPPETS = re.findall(r"```\w+\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)


def snippet(start):
    [found] = [each for each in SNIPPETS if each.startswith(start)]
    return found


def output_of(*command):
    return subprocess.run(
        command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True, timeout=300
    ).stdout


@pytest.fixture
def address(tmp_path):
    command = [
        sys.executable,
        "-m",
        "vicinal.cli",
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--admin-listen",
        "off",
    ]
    variables = os.environ | {"VICINAL_STORE": str(tmp_path)}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().removeprefix("ready on ").strip()
        server.terminate()


def run_client_example(address):
    return output_of(sys.executable, "-c", snippet("from vicinal").replace("127.0.0.1:50051", address))


def test_the_client_example_prints_what_its_comments_say(address):
    assert run_client_example(address).splitlines() == re.findall(r"# (.*)", snippet("from vicinal"))


@pytest.mark.needs("grpcurl")
def test_the_grpcurl_call(address):
    run_client_example(address)
    reply = output_of("sh", "-c", snippet("grpcurl").replace("127.0.0.1:50051", address))
    assert json.loads(reply)["distances"] == [5, 10, 13]


def test_the_command_line_example():
    _, *arguments = snippet(".venv/bin/vicinal").split()
    assert (
        output_of(sys.executable, "-m", "vicinal.cli", *arguments).splitlines()[1].startswith("150,45,child")
    )
