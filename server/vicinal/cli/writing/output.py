"""Where results go."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from vicinal.cli.console import erase_bars
from vicinal.cli.reading import layout
from vicinal.cli.writing.files import replacing, require_directory
from vicinal.cli.writing.formats import FORMATS, Block, distinct
from vicinal.values.errors import InvalidInput


@dataclass(frozen=True)
class Output:
    """The `--format` and `--output` flags. A path that cannot work is refused before any work is done."""

    format: str | None = None
    path: Path | None = None

    def __post_init__(self) -> None:
        if self.path is None:
            return
        require_directory(self.path)
        suffix = self.path.suffix.lower()
        is_known = suffix == ".gz" or any(suffix in suffixes for suffixes in layout.FORMATS.values())
        if self.format is None and is_known and suffix not in (".csv", ".json"):
            raise InvalidInput(
                f"results are not written as {suffix}: name a .csv or .json file, or give --format"
            )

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
        if self.path is None:
            return self.format or ("table" if sys.stdout.isatty() else "csv")
        return self.format or ("json" if self.path.suffix.lower() == ".json" else "csv")

    @contextmanager
    def _stream(self) -> Iterator[BinaryIO]:
        if self.path is None:
            yield sys.stdout.buffer
        elif self.path.exists() and not self.path.is_file():  # A pipe or device cannot be replaced.
            with self.path.open("wb") as stream:
                yield stream
        else:
            with replacing(self.path) as stream:
                yield stream
