"""The command as a shell runs it: pipes, signals, and a server in another process."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

VICINAL = [sys.executable, "-m", "vicinal.cli"]
CROWD = str(Path(__file__).parents[2] / "examples" / "crowd.csv")
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def run(*arguments, **settings):
    return subprocess.run([*VICINAL, *arguments], timeout=120, **PIPES, **settings)


@pytest.fixture
def many_rows(tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).random((20_000, 2)))
    return str(tmp_path / "rows.npy")


@pytest.fixture
def server():
    settings = os.environ | {"VICINAL_LISTEN": "127.0.0.1:0"}
    command = [*VICINAL, "serve", "--admin-listen", "off", "--threads", "1"]
    with subprocess.Popen(command, env=settings, **PIPES) as process:
        try:
            yield f"--server={process.stdout.readline().removeprefix('ready on ').strip()}"
        finally:
            process.terminate()
        assert process.wait(60) == 0


def test_a_model_lives_on_a_server(server):
    assert not server.endswith(":50051")
    assert run("fit", "crowd", CROWD, "--label", "group", server).returncode == 0
    again = run("fit", "crowd", CROWD, "--label", "group", server)
    assert (again.returncode, "--replace" in again.stderr) == (2, True)
    assert (
        run("fit", "crowd", CROWD, "--label=group", "--metric=manhattan", "--replace", server).returncode == 0
    )
    assert (
        run("models", server).stdout.splitlines()[1].startswith("crowd,11,2,manhattan,,false,,true,false,2,")
    )
    found = run("query", "crowd", "--row=150,45", "-k1", "--metric=chebyshev", "--include=labels", server)
    assert found.stdout.splitlines()[1] == "0,1,0,4.0,child"
    predicted = run("predict", "crowd", CROWD, "-k1", server)
    assert predicted.stdout.splitlines()[:2] == ["height,weight,group,prediction", "147,41,child,child"]
    assert run("drop", "crowd", server).returncode == 0
    assert run("pairwise", "crowd", server).returncode == 2


def test_no_server_exits_with_1():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        result = run("models", "--server", address)
    assert (result.returncode, address in result.stderr, "Traceback" in result.stderr) == (1, True, False)


def test_standard_input_can_be_a_file():
    result = run("predict", CROWD, "-", "-k3", "--label=group", input="weight;height\n45,5;150\n")
    assert result.stdout == "weight,height,prediction\n45.5,150,child\n"


@pytest.mark.parametrize("command", ["cluster --method=ward --n-clusters=2", "tune", "diagnose"])
def test_a_closed_pipe_does_not_lose_the_plot(command, tmp_path):
    arguments = [*command.split(), CROWD, "--label=group", "--plot", tmp_path / "plot.png"]
    with subprocess.Popen([*VICINAL, *arguments], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_closed_pipe_ends_the_command_quietly(many_rows):
    with subprocess.Popen([*VICINAL, "pairwise", many_rows], **PIPES) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read().splitlines()[-1].startswith("Took 20,000 rows")
    assert process.returncode == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_leaves_nothing_behind(many_rows, tmp_path, stop):
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "table.csv").write_text("before")
    command = [*VICINAL, "pairwise", many_rows, "-o", folder / "table.csv"]
    settings = {
        "env": os.environ | {"TMPDIR": str(folder)},
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    }
    with subprocess.Popen(command, **settings, **PIPES) as process:
        while process.poll() is None and not list(folder.glob(".*.part")):
            time.sleep(0.01)
        process.send_signal(stop)
        said = process.stderr.read()
    assert (process.returncode, said.splitlines()[-1], "Traceback" in said) == (1, "Aborted!", False)
    assert [file.read_text() for file in folder.iterdir()] == ["before"]


def test_help_loads_nothing_slow():
    result = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "pairwise" in result.stdout
    assert loaded & {"click", "duckdb", "grpc", "numba", "tqdm"} == {"click"}


def test_the_first_run_says_that_it_compiles_and_can_be_stopped(tmp_path):
    settings = os.environ | {"VICINAL_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen([*VICINAL, "query", CROWD, "--label=group"], env=settings, **PIPES) as process:
        assert any("Compiling" in line for line in process.stderr)
        time.sleep(1)
        process.terminate()
        assert process.stderr.read().strip() == "Aborted!"
    assert process.returncode == 1


def test_a_command_says_nothing_of_compiling_once_its_code_is_kept():
    command = ("pairwise", CROWD, "--label=group")
    assert run(*command).returncode == 0
    assert "Compiling" not in run(*command).stderr
