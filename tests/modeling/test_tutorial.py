"""The tutorial's commands run as they are written, and print what it shows."""

import re
import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

from click.testing import CliRunner

from tools import pictures
from vicinal.cli import main

DOCS = Path(__file__).parents[2] / "docs"


def steps():
    for block in re.findall(r"```console\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"), re.DOTALL):
        for step in block.replace("\\\n", "").split("$ ")[1:]:
            command, _, shown = step.partition("\n")
            yield shlex.split(command), shown


def test_the_messages_lead_to_a_tuned_classifier(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (fetch, _), *walk = steps()
    subprocess.run([sys.executable, *fetch[1:]], check=True)
    tunes = []
    for (_, *arguments), shown in walk:
        result = CliRunner().invoke(main, [*arguments, "--format", "table"])
        assert result.exit_code == (2 if shown.startswith("Error") else 0), result.output
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
        assert re.search(pattern, " ".join(result.output.split())), result.output
        if arguments[0] == "tune":
            tunes.append((arguments, result.output))
    for (before, said), (after, _) in pairwise(tunes):
        assert all(word in said for word in set(after) - {*before, "--plot", "k.png"})
    assert float(re.search(r"on standardized rows .* accuracy of ([0-9.]+)%", tunes[-1][1])[1]) > 97
    for name in ("k.png", "report.png"):
        assert Path(name).read_bytes().startswith(b"\x89PNG")


def test_the_script_draws_the_pictures_that_the_pages_show():
    pages = "".join((DOCS / page).read_text("utf-8") for page in ("tutorial.md", "choosing-a-metric.md"))
    shown = set(re.findall(r"\(pictures/(.*?)\.png\)", pages))
    assert shown == {name for name, _ in pictures.figures()}
    assert all((pictures.PICTURES / f"{name}.png").is_file() for name in shown)
