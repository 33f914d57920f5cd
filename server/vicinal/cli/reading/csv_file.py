"""How DuckDB is asked to read a delimited file whose layout is known."""

import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vicinal.cli.reading.database import Source
from vicinal.cli.reading.sheet import MISSING, SPACES

LONGEST_LINE = 2_000_000  # As DuckDB has it.

_BYTES_AT_ONCE = 2**18


@dataclass(frozen=True)
class CsvFile:
    """A table that starts on the first line. Its columns are c0, c1 and so on."""

    path: Path
    width: int
    delimiter: str = ","
    has_header: bool = True

    def as_text(self) -> Source:
        """The rows that are not empty."""
        cells = ", ".join(f"c{place}" for place in range(self.width))
        is_filled = f"if(trim(c0, '{SPACES}') <> '', true, trim(concat({cells}), '{SPACES}') <> '')"
        return self._source((), f" WHERE {is_filled}")

    def with_numbers(self, numbers: Collection[int], decimal: str) -> Source:
        """Every row, with the columns `numbers` parsed as they are scanned, which is faster."""
        texts = [f"c{place}" for place in range(self.width) if place not in numbers]
        options = {"force_not_null": texts} if texts else {}
        return self._source(numbers, "", nullstr=list(MISSING), decimal_separator=decimal, **options)

    def joins_digits(self) -> bool:
        """Whether a row may hold a code such as 1_2, which DuckDB's scanner would take for twelve."""
        with self.path.open("rb") as file:
            header = re.match(rb"[^\r\n]*", file.readline(LONGEST_LINE)) if self.has_header else None
            for start in range(header.end() if header else 0, self.path.stat().st_size, _BYTES_AT_ONCE):
                file.seek(start)
                if b"_" in (block := file.read(_BYTES_AT_ONCE + 2)):  # A code may lie across two blocks.
                    data = np.frombuffer(block, np.uint8)
                    places = np.flatnonzero(data[1:-1] == ord("_"))
                    if ((data[places] - ord("0") < 10) & (data[places + 2] - ord("0") < 10)).any():
                        return True
        return False

    def _source(self, numbers: Collection[int], condition: str, **more: object) -> Source:
        columns = {f"c{place}": "DOUBLE" if place in numbers else "VARCHAR" for place in range(self.width)}
        options = {"columns": columns, "delim": self.delimiter, "header": self.has_header, **more}
        sql = f"""
            read_csv($path, {", ".join(f"{name} = ${name}" for name in options)}, quote = '"', escape = '"',
                     auto_detect = false, strict_mode = true, hive_partitioning = false)
        """
        return Source(sql + condition, self.path, options)


def from_line(path: Path, line: int) -> Path:
    """The text from `line` on. DuckDB's own skipping counts records, and could pass over data."""
    if line == 1:
        return path
    rest = path.with_name("rest")
    # Latin-1 passes every byte through.
    with (
        path.open(encoding="latin-1", newline="") as whole,
        rest.open("w", encoding="latin-1", newline="") as copy,
    ):
        for _ in range(line - 1):
            whole.readline()
        shutil.copyfileobj(whole, copy)
    return rest
