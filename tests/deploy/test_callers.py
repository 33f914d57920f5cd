"""Callers that have none of the engine: the thin distribution, and Node."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.deploy.sandbox import OFFLINE, WHEELS
from tests.programs import ROOT
from vicinal.server import embedded

SCRIPT = """
import importlib.util, sys
import vicinal.plots
from vicinal.client import Client
assert not any(map(importlib.util.find_spec, ["numba", "matplotlib", "vicinal.core", "vicinal.server"]))
with Client(sys.argv[1]) as client:
    print(client.fit("points", [[0, 0], [3, 4]]).query([0, 0], k=2).distances.tolist())
"""


def test_the_thin_client_has_the_same_version_and_bounds():
    whole, thin = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "client")
    )
    assert (thin["version"], thin["requires-python"]) == (whole["version"], whole["requires-python"])
    assert {*thin["dependencies"], *thin["optional-dependencies"]["plots"]} <= set(whole["dependencies"])


@pytest.mark.needs("git", made=[WHEELS])
def test_the_thin_client_installs_from_a_git_url_and_works_without_numba(tmp_path):
    repository, python = tmp_path / "repository", tmp_path / "venv" / "bin" / "python"
    for folder in ("client", "core", "proto", "server"):
        shutil.copytree(ROOT / folder, repository / folder, ignore=shutil.ignore_patterns("__pycache__"))
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | OFFLINE

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)

    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "."], ["commit", "--message=Add the sources"]):
        run(*git, *arguments)
    run(sys.executable, "-m", "venv", "venv")
    url = f"vicinal-client @ git+file://localhost{repository}#subdirectory=client"
    run(python, "-m", "pip", "install", "--no-compile", url)
    with embedded() as client:
        assert run(python, "-c", SCRIPT, client.address) == "[[0.0, 5.0]]\n"


@pytest.mark.needs("node", made=["examples/node/node_modules"])
def test_the_node_example(serve):
    token = {"VICINAL_TOKEN": "a-token-for-the-node-example-0123"}
    command = ["node", ROOT / "examples" / "node" / "crowd.js", serve(**token).address]
    variables = {"PATH": os.environ["PATH"]}
    printed = subprocess.check_output(command, env=variables | token)
    assert json.loads(printed) == {"distances": [5, 10, 13], "ids": ["0", "1", "2"], "group": "child"}
    refused = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (refused.returncode, "needs a token" in refused.stderr) == (1, True)
