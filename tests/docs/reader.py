"""Follows a page as its reader would: block by block, in a copy of the repository, with loopback alone.

docs/testing.md has the rules for each kind of block.
"""

import contextlib
import io
import os
import pty
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.docs.pages import PAGES
from tests.docs.stand_ins import runnable
from tests.programs import ISOLATED, ROOT, eventually, running
from vicinal import core
from vicinal.client.endpoint import DEFAULT_ADDRESS

_PROGRAMS = Path(sys.executable).parent
_INHERITED = ("TMPDIR", "VICINAL_CACHE_DIR", "VICINAL_CPU", "XDG_CACHE_HOME")
_STARTS_A_SERVER = re.compile(r"(\S+=\S+ )*(\S*vicinal|make) serve\b")


def follow(name, home, **variables):
    """`variables` point at any servers that the page takes as given."""
    assert ISOLATED, "mark this test `loopback_only`"
    core.warm_up()  # A command would otherwise say that it compiles.
    page, folder = PAGES[name], home / "vicinal"
    _copy_repository(folder)
    with contextlib.chdir(folder), contextlib.ExitStack() as server:
        reader = _Reader(home, variables, server)
        for block in page.blocks:
            try:
                reader.run(block)
            except Exception as error:
                error.add_note(f"in the block at {page.path}:{block.line}")
                raise
            for picture in re.findall(r"[\w-]+\.png", block.text):
                assert Path(picture).read_bytes().startswith(b"\x89PNG")


def matches(shown, printed):
    def spaced(text):
        return "".join(f"{word} " for word in re.findall(r"\w+…?|\S", text))

    parts = spaced(shown.replace("...", "…")).split("… ")
    return re.fullmatch(".*".join(map(re.escape, parts)), spaced(printed))


class _Reader:
    def __init__(self, home, variables, server):
        self._home, self._server, self._serving, self._namespace = home, server, False, {}
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        path = f"{_PROGRAMS}:{os.environ['PATH']}"
        self._variables = inherited | {"HOME": str(home), "PATH": path, "PWD": str(Path.cwd())} | variables

    def run(self, block):
        if block.title:
            Path(block.title).parent.mkdir(parents=True, exist_ok=True)
            Path(block.title).write_text(block.text, "utf-8")
        elif block.language == "python":
            self._python(block.text)
        else:
            for command, shown in block.commands():
                self._shell(runnable(command), shown)

    def _python(self, code):
        self._serve_if_called(code)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, self._namespace)
        comments = re.findall(r"(?m)print\(.*?(?:  # (.*))?$", code)
        _compare(" ".join(each or "..." for each in comments), printed.getvalue())

    def _shell(self, command, shown):
        if _STARTS_A_SERVER.match(command):
            printed = self._serve(command)
        else:
            self._serve_if_called(command)
            status, printed = self._on_a_terminal(command)
            assert (status != 0) == (shown or "").lower().startswith("error"), f"{command}\n{printed}"
        if shown is not None:
            _compare(shown, printed)

    def _serve_if_called(self, code):
        if DEFAULT_ADDRESS in code and not self._serving:
            self._serve("vicinal serve")

    def _serve(self, command):
        self._server.close()
        log = self._home / "server-output"
        log.write_text("")
        process = self._server.enter_context(running("bash", "-c", command, log=log, **self._place()))
        self._serving = True
        eventually(lambda: process.poll() is not None or "ready on" in log.read_text())
        assert process.poll() is None, f"{command}\n{log.read_text()}"
        return log.read_text()

    def _on_a_terminal(self, command):
        """Keeps the variables and the directory that the command leaves, for the next one."""
        state, printed = self._home / "variables", b""
        shell = ["timeout", "300", "bash", "-eo", "pipefail", "-c", f'trap "env -0 >{state}" EXIT\n{command}']
        screen, terminal = pty.openpty()
        with (
            open(screen, "rb", buffering=0) as screen,  # noqa: PTH123
            subprocess.Popen(
                shell, stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal, **self._place()
            ) as process,
        ):
            os.close(terminal)
            with contextlib.suppress(OSError):  # A terminal has no other end of file.
                while more := screen.read(2**16):
                    printed += more
        self._variables = dict(each.split("=", 1) for each in state.read_text().split("\0")[:-1])
        erased = r"[^\n]*\r(?!\n)"  # As progress bars are.
        return process.returncode, re.sub(erased, "", printed.decode())

    def _place(self):
        return {"cwd": self._variables["PWD"], "env": self._variables}


def _compare(shown, printed):
    assert matches(shown, printed), f"the page shows\n{shown}\nbut the output is\n{printed}"


def _copy_repository(folder):
    """As it is once `make` has installed everything."""
    left_out = shutil.ignore_patterns(".*", "__pycache__", "build", "node_modules", "tests")
    shutil.copytree(ROOT, folder, ignore=left_out)
    (folder / "examples/node/node_modules").symlink_to(ROOT / "examples/node/node_modules")
    (folder / ".venv").mkdir()
    (folder / ".venv/bin").symlink_to(_PROGRAMS)
    (folder / ".venv/.has-base").touch()
