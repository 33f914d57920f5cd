"""A file's own rows, written back with a result beside each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from vicinal.cli.reading.rows import Rows
from vicinal.cli.reading.sheet import Sheet
from vicinal.cli.writing.formats import Block
from vicinal.values.table import Array


def beside(
    sheet: Sheet, numeric: Sequence[int], rows: Rows, results: Iterable[tuple[slice, Block]]
) -> Iterator[Block]:
    """Each row of the file, followed by its result. A skipped row keeps its place and has gaps.

    `numeric` are the columns of `rows.table`, or none if it holds categories.
    """
    own, positions, start = list(_own_columns(sheet, numeric, rows)), rows.positions, 0
    for span, parts in results:
        stop = rows.total if span.stop == len(positions) else int(positions[span.stop])
        spread = [_spread(part, positions[span] - start, stop - start) for part in parts]
        yield [*(part[start:stop] for part in own), *spread]
        start = stop


def _own_columns(sheet: Sheet, numeric: Sequence[int], rows: Rows) -> Iterator[Array]:
    """The features as numbers, and the other columns as typed. Only what `rows` lacks is read again."""
    codes = sheet.codes()
    features = {column: place for place, column in enumerate(numeric) if column not in codes}
    numbers, texts = rows.table.values, rows.verbatim
    lacking = [
        column for column in range(len(sheet.columns)) if column not in features and column not in texts
    ]
    if len(numbers) < rows.total and numeric:
        numbers = sheet.read(numeric, [])[0]
    if lacking:
        texts = texts | dict(zip(lacking, sheet.read([], lacking)[1], strict=True))
    is_whole = _are_whole(numbers) if numeric else np.empty(0, bool)

    def run(column: int) -> tuple[int, bool] | None:
        """Alike for neighbors that can be written as one slice of `numbers`, which is far quicker."""
        return (column - features[column], is_whole[features[column]]) if column in features else None

    for kind, members in groupby(range(len(sheet.columns)), run):
        columns = list(members)
        if kind is None:
            yield from (texts[column] for column in columns)
        else:
            part = numbers[:, features[columns[0]] : features[columns[-1]] + 1]
            yield from _as_integers(part) if kind[1] else [part]


def _are_whole(numbers: Array) -> Array:
    """For each column of floats, whether it can be written as integers, so that 150 does not become 150.0."""
    whole = np.full(numbers.shape[1], numbers.dtype.kind == "f")
    for start in range(0, len(numbers), 1024):
        if whole.any():
            block = numbers[start : start + 1024]
            whole &= (np.isnan(block) | ((np.abs(block) < 2**53) & (block == block.round()))).all(axis=0)
    return whole


def _as_integers(numbers: Array) -> Iterable[Array]:
    if not (gaps := np.isnan(numbers)).any():
        return [numbers.astype(np.int64)]
    return list(np.where(gaps, np.array(None), np.where(gaps, 0, numbers).astype(np.int64)).T)


def _spread(part: Array, places: Array, rows: int) -> Array:
    if len(part) == rows:
        return part
    spread = np.full((rows, *part.shape[1:]), np.nan if part.dtype.kind == "f" else None)
    spread[places] = part
    return spread
