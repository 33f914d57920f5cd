"""Parquet and JSON Lines, whose columns have names and types."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vicinal.cli.reading.database import Database, Field, Source
from vicinal.cli.reading.sheet import Cells, Sheet


def open_parquet(path: Path, name: str) -> Sheet:
    database = Database(path.parent, name)
    source = Source("read_parquet($path, hive_partitioning = false)", path)
    return _open(database, source, _column_types(database, source))


def open_json(path: Path, name: str) -> Sheet:
    database = Database(path.parent, name)
    reader = "read_json($path, records = true, hive_partitioning = false, {})"
    every_key = "sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0"
    found = _column_types(database, Source(reader.format(every_key), path))
    # DuckDB would respell text that looks like a date or a time.
    types = {
        title: kind if Field("", kind.removesuffix("[]")).is_number else "VARCHAR"
        for title, kind in found.items()
    }
    return _open(database, Source(reader.format("columns = $types"), path, {"types": types}), types)


def _column_types(database: Database, source: Source) -> dict[str, str]:
    titles, types, *_ = database.fetch("DESCRIBE", source)
    return dict(zip(titles, types, strict=True))


def _open(database: Database, source: Source, types: dict[str, str]) -> Sheet:
    """A column of equally long vectors becomes a column for each item."""
    aliases = [f"c{place}" for place in range(len(types))]
    source = replace(source, sql=f"{source.sql} AS file({', '.join(aliases)})")
    header, fields = [], []
    for alias, (title, kind) in zip(aliases, types.items(), strict=True):
        vector = re.fullmatch(r"(\w+)\[\d*\]", kind)
        if vector and Field(alias, vector[1]).is_number:
            [[least], [most]] = database.fetch(f"SELECT min(len({alias})), max(len({alias}))", source)
            if least and least == most:
                header += [f"{title}[{item}]" for item in range(least)]
                fields += [Field(f"{alias}[{item + 1}]", vector[1]) for item in range(least)]
                continue
        header.append(title)
        fields.append(Field(alias, kind))
    return _TypedSheet(database, source, header, fields)


class _TypedSheet(Sheet):
    def __init__(self, database: Database, source: Source, header: list[str], fields: list[Field]) -> None:
        super().__init__(database.name, header, len(fields))
        self._database, self._source, self._fields = database, source, fields

    def read(self, numbers: Sequence[int], verbatim: Sequence[int]) -> Cells:
        field = self._fields.__getitem__
        return self._database.cells(self._source, list(map(field, numbers)), list(map(field, verbatim)))
