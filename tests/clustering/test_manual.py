import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "clustering.md"


def test_the_examples_print_what_their_comments_say(tmp_path, monkeypatch, capsys):
    code = "".join(re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL))
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"# (.*)", code)
    assert (tmp_path / "groups.png").read_bytes().startswith(b"\x89PNG")
