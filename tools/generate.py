"""Writes the files that are made from others: the gRPC stubs and the client's async twin."""

import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.async_twin import async_twin

ROOT = Path(__file__).resolve().parent.parent
TWIN = ROOT / "client/vicinal/client/async_twin.py"


def generated_files() -> dict[Path, str]:
    return {**_stubs(), TWIN: _tidied(async_twin(ROOT), TWIN)}


def _stubs() -> dict[Path, str]:
    protos, scripts = ROOT / "proto", Path(sysconfig.get_path("scripts"))
    plugins = [f"--plugin={scripts / name}" for name in ("protoc-gen-mypy", "protoc-gen-mypy_grpc")]
    with TemporaryDirectory() as out:
        outputs = [f"--{kind}_out={out}" for kind in ("python", "grpc_python")]
        outputs += [f"--{kind}_out=quiet:{out}" for kind in ("mypy", "mypy_grpc")]
        sources = sorted(protos.rglob("*.proto"))
        _run("grpc_tools.protoc", f"--proto_path={protos}", *plugins, *outputs, *sources)
        texts = {protos / path.relative_to(out): path.read_text("utf-8") for path in Path(out).rglob("*.py*")}
    # A file of messages alone has no use for service stubs.
    return {path: text for path, text in texts.items() if "_grpc" not in path.name or "Servicer" in text}


def _tidied(source: str, path: Path) -> str:
    fix_imports = ("check", "--quiet", "--fix-only", "--select=F401,F811,I")
    for command in (("format",), fix_imports, ("format",)):
        source = _run("ruff", *command, f"--stdin-filename={path}", given=source)
    return source


def _run(module: str, *arguments: str | Path, given: str = "") -> str:
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.check_output(command, input=given, cwd=ROOT, encoding="utf-8")


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, "utf-8")
