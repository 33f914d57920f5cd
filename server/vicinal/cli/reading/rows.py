"""Fetching the chosen columns of a sheet, and checking each cell."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from vicinal.cli.formulas import unguarded
from vicinal.cli.reading.categories import with_categories
from vicinal.cli.reading.columns import Choice, Roles
from vicinal.cli.reading.faults import complete_rows, require_exact, require_numbers
from vicinal.cli.reading.sheet import MISSING, Sheet, composed
from vicinal.values.table import Array, Table


@dataclass(frozen=True, eq=False)
class Rows:
    """The complete rows of a file. `positions` are their numbers among its `total` rows.

    `texts` has their cells in the label, id and tag columns, and `verbatim` those of every row, as typed.
    """

    table: Table
    positions: Array
    total: int
    ids: Array
    labels: list[object] | None
    targets: Array | None
    texts: dict[int, Array]
    verbatim: dict[int, Array]


def read_rows(sheet: Sheet, choice: Choice, roles: Roles, categories: bool = False) -> Rows:
    """With `categories`, a feature's text is given a number of its own instead of being refused."""
    numeric, width = [*choice.features, *choice.targets], len(choice.features)
    named = sorted({each for each in (choice.label, choice.id, *choice.tags.values()) if each is not None})
    values, fetched = sheet.read(numeric, named)
    verbatim = dict(zip(named, fetched, strict=True))
    blanks = {None, ""} if roles.keep_na else {None, *MISSING}
    gaps = {column: np.fromiter(map(blanks.__contains__, cells), bool) for column, cells in verbatim.items()}
    # One pass clears a sound table: the comparison fails for NaN too.
    if values.size and values.dtype.kind == "f" and not max(values.max(), -values.min()) < 2**53:
        require_exact(sheet, values, numeric)
        if categories:
            values = with_categories(sheet, values, choice.features, blanks)
        require_numbers(sheet, values, choice)
        missing = np.isnan(values)
        gaps |= {numeric[place]: missing[:, place] for place in np.flatnonzero(missing.any(axis=0))}
    positions = complete_rows(sheet, gaps, len(values), roles)
    kept = positions if len(positions) < len(values) else slice(None)
    names = tuple(sheet.columns[column] for column in choice.features) if sheet.has_header else None
    targets = values[kept, width:]
    texts = {column: _as_meant(cells[kept], sheet, column == choice.id) for column, cells in verbatim.items()}
    return Rows(
        Table(np.ascontiguousarray(values[kept, :width]), names),
        positions,
        len(values),
        ids=positions if choice.id is None else texts[choice.id],
        labels=None if choice.label is None else texts[choice.label].tolist(),
        targets=None if not choice.targets else targets[:, 0] if len(choice.targets) == 1 else targets,
        texts=texts,
        verbatim=verbatim,
    )


def _as_meant(cells: Array, sheet: Sheet, are_ids: bool) -> Array:
    def meant(text: str) -> str:
        plain = unguarded(text) if sheet.guards_formulas else text
        return plain if are_ids else composed(plain)

    if not len(cells) or not isinstance(cells[0], str):
        return cells
    if "'" not in (letters := "".join(cells.tolist())) and (are_ids or letters.isascii()):
        return cells
    return np.fromiter(map(meant if are_ids else cache(meant), cells), object, len(cells))
