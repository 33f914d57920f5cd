"""Lining up a file of queries with a model's features."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vicinal.cli.console import listed, note
from vicinal.cli.fitting import Training
from vicinal.cli.flags import Inputs
from vicinal.cli.reading.columns import Choice, Finder, match_by_name, unclaimed
from vicinal.cli.reading.rows import Rows, read_rows
from vicinal.cli.reading.sheet import Sheet
from vicinal.cli.writing.formats import Block
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array


@dataclass(frozen=True, eq=False)
class Queries:
    """The queries, with their features in the model's order."""

    sheet: Sheet
    features: Sequence[int]
    feature_names: Sequence[str] | None
    rows: Rows
    has_categories: bool

    def batch(self, span: slice) -> Array:
        return self.rows.table.values[span]

    def column_names(self) -> list[str]:
        """The file's own names, or without a header the model's."""
        known = (
            {} if self.sheet.has_header else dict(zip(self.features, self.feature_names or (), strict=False))
        )
        return [known.get(place, name) for place, name in enumerate(self.sheet.columns)]

    def beside(self, results: Iterable[tuple[slice, Block]]) -> Iterator[Block]:
        """Each row of the file, followed by its result. A skipped row keeps its place and has gaps."""
        columns, positions, start = self._own_columns(), self.rows.positions, 0
        for span, parts in results:
            stop = self.rows.total if span.stop == len(positions) else int(positions[span.stop])
            spread = [_spread(part, positions[span] - start, stop - start) for part in parts]
            yield [*(column[start:stop] for column in columns), *spread]
            start = stop

    def _own_columns(self) -> list[Array]:
        """The features as numbers, and the other columns as typed."""
        numeric = [] if self.has_categories else self.features
        others = sorted(set(range(len(self.sheet.columns))) - set(numeric))
        if not others and len(self.rows.table) == self.rows.total:
            numbers, texts = self.rows.table.values, list[Array]()
        else:
            numbers, texts = self.sheet.read(numeric, others)
        columns = dict(zip([*numeric, *others], [*map(_without_fractions, numbers.T), *texts], strict=True))
        return [columns[place] for place in sorted(columns)]


def read_queries(
    sheet: Sheet,
    inputs: Inputs,
    names: Sequence[str] | None,
    categories: bool,
    training: Training | None = None,
) -> Queries:
    """Match the features by their `names` if both sides have them, and otherwise by position."""
    roles, id_column = inputs.fitting.roles, None
    if inputs.row or (
        training and not sheet.has_header and len(sheet.columns) != len(training.sheet.columns)
    ):
        features: Sequence[int] = range(len(sheet.columns))
    elif training and not sheet.has_header:
        features, id_column = training.choice.features, training.choice.id
    else:
        features = match_by_name(sheet, names) if names and sheet.has_header else unclaimed(sheet, roles)
        id_column = next(iter(Finder(sheet).present([roles.id])), None)
        spare = set(unclaimed(sheet, roles)) - set(features)
        _leave_out([sheet.columns[column] for column in sorted(spare)], sheet, training)
    if not features:
        raise InvalidInput(f"no column of {sheet.name} is left to be a feature")
    rows = read_rows(sheet, Choice(features, id=id_column, is_fixed=True), roles, categories)
    return Queries(sheet, features, names, rows, categories)


def _leave_out(extra: Sequence[str], sheet: Sheet, training: Training | None) -> None:
    """A server does not know what its label or ignored columns were called, so any extra may be one."""
    if extra and training:
        raise InvalidInput(
            f"{sheet.name} has the columns {listed(extra)}, which {training.sheet.name} lacks: "
            f"leave them out with --ignore {shlex.quote(','.join(extra[:12]))}"
        )
    if extra:
        note(f"Not features of the model, so not compared: {listed(extra)}.")


def _without_fractions(numbers: Array) -> Array:
    """Whole numbers as integers, so that 150 is not written back as 150.0."""
    if numbers.dtype.kind != "f":
        return numbers
    gaps = np.isnan(numbers)
    known = np.where(gaps, 0, numbers)
    if (np.abs(known) >= 2**53).any() or (known != np.round(known)).any():
        return numbers
    return np.where(gaps, np.array(None), known.astype(np.int64)) if gaps.any() else known.astype(np.int64)


def _spread(part: Array, places: Array, rows: int) -> Array:
    if len(part) == rows:
        return part
    spread = np.full((rows, *part.shape[1:]), np.nan if part.dtype.kind == "f" else None)
    spread[places] = part
    return spread
