"""Where results go."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from vicinal.cli.console import erase_bars
from vicinal.cli.reading import layout
from vicinal.cli.writing.formats import FORMATS, Block, distinct
from vicinal.values.errors import InvalidInput


@dataclass(frozen=True)
class Output:
    """The `--format` and `--output` flags. A path that cannot work is refused before any work is done."""

    format: str | None = None
    output: Path | None = None

    def __post_init__(self) -> None:
        if self.output is None:
            return
        if not self.output.parent.is_dir():
            raise InvalidInput(f"cannot write {self.output}: there is no directory {self.output.parent}")
        suffix = self.output.suffix.lower()
        is_known = suffix == ".gz" or any(suffix in suffixes for suffixes in layout.FORMATS.values())
        if self.format is None and is_known and suffix not in (".csv", ".json"):
            raise InvalidInput(
                f"results are not written as {suffix}: name a .csv or .json file, or give --format"
            )

    def spare(self, *files: str | None) -> None:
        """Refuse to write over a file that is being read."""
        for file in filter(None, files):
            if self.output and self.output.is_file() and Path(file).exists() and self.output.samefile(file):
                raise InvalidInput(f"--output would replace {file}, which is an input: name another file")

    def write(self, names: Sequence[str], blocks: Iterable[Block]) -> None:
        blocks = iter(blocks)
        first = list(islice(blocks, 1))  # A refused request prints nothing, not even a header.
        with self._stream() as stream:
            for text in FORMATS[self._format()](distinct(names), chain(first, blocks)):
                if stream.isatty():
                    erase_bars()
                stream.write(text.encode())
                stream.flush()

    def _format(self) -> str:
        if self.output is None:
            return self.format or ("table" if sys.stdout.isatty() else "csv")
        return self.format or ("json" if self.output.suffix.lower() == ".json" else "csv")

    @contextmanager
    def _stream(self) -> Iterator[BinaryIO]:
        if self.output is None:
            yield sys.stdout.buffer
        elif self.output.exists() and not self.output.is_file():  # A pipe or device cannot be replaced.
            with self.output.open("wb") as stream:
                yield stream
        else:
            with replacing(self.output.resolve()) as stream:
                yield stream


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is whole."""
    draft = path.with_name(f".vicinal-{secrets.token_hex(8)}.part")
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
