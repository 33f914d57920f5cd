"""What the user has said about how a file is written."""

from dataclasses import dataclass

FORMATS = {
    "csv": (".csv", ".tsv", ".tab"),
    "parquet": (".parquet", ".pq"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "npy": (".npy",),
}


@dataclass(frozen=True)
class Layout:
    """None leaves a matter to the file. `prefix` starts the names of this file's flags."""

    input_format: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_lines: int | None = None
    header: bool | None = None
    sheet: str | None = None
    prefix: str = ""

    def flag(self, name: str) -> str:
        return f"--{self.prefix}{name}"
