"""Lining up a file of queries with a model's features."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from vicinal.cli.console import listed, note
from vicinal.cli.echoing import beside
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
        return beside(self.sheet, [] if self.has_categories else self.features, self.rows, results)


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
