"""Writing a file without losing what was there."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vicinal.values.errors import InvalidInput


def require_directory(path: Path) -> None:
    if not path.parent.is_dir():
        raise InvalidInput(f"cannot write {path}: there is no directory {path.parent}")


def refuse_overwriting(inputs: Iterable[str], outputs: Mapping[str, Path]) -> None:
    """`outputs` has each flag's path."""
    uses = {Path(file): "an input" for file in inputs if Path(file).is_file()}
    for flag, path in outputs.items():
        for used, use in uses.items():
            if path.samefile(used) if path.exists() and used.exists() else path.resolve() == used.resolve():
                raise InvalidInput(f"--{flag} would replace {used}, which is {use}: name another file")
        uses[path] = f"the file of --{flag}"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is whole."""
    path = path.resolve()
    draft = path.with_name(f".vicinal-{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
