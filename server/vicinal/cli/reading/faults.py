"""Finding the cell that cannot be used, and saying what would mend it."""

import re
import shlex
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from vicinal.cli.console import counted, listed, note
from vicinal.cli.reading.columns import Choice, Roles
from vicinal.cli.reading.sheet import Sheet
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import Array, inexact_integer

_MOST_SPELLED_OUT = 30


def require_exact(sheet: Sheet, values: Array, columns: Sequence[int]) -> None:
    """Refuse an integer that was rounded as it was read."""
    large = np.isfinite(values) & ((values >= 2**53) | (values <= -(2**53)))
    if not (places := np.flatnonzero(large.any(axis=0)).tolist()):
        return
    for place, cells in zip(places, sheet.read([], [columns[place] for place in places])[1], strict=True):
        for row in np.flatnonzero(large[:, place]).tolist():
            text = str(cells[row])
            if re.fullmatch(r"[-+]?[0-9]+", text) and Decimal(text) != Decimal(float(values[row, place])):
                raise inexact_integer(sheet.name_cell(row, columns[place]), int(text))


def require_numbers(sheet: Sheet, values: Array, choice: Choice) -> None:
    columns, unread = [*choice.features, *choice.targets], np.isinf(values)
    if not unread.any():
        return
    row, place = divmod(int(unread.argmax()), len(columns))
    cell = sheet.read([], [columns[place]])[1][0][row]
    where = f"{sheet.name_cell(row, columns[place])} is {quoted(cell)}, not a finite number"
    if advice := sheet.advice(row, str(cell)):
        raise InvalidInput(f"{where}: {advice}")
    is_text = unread.sum(axis=0) > np.isfinite(values).sum(axis=0)
    if choice.is_fixed or not is_text[place] or not isinstance(cell, str):
        raise InvalidInput(f"{where}: correct it, or empty it and use --drop-incomplete")
    if place >= len(choice.features):
        raise InvalidInput(f"{where}: --target takes numbers, and --label takes classes")
    raise InvalidInput(f"{where}: {_ways_with_text(sheet, choice, place, is_text)}")


def _ways_with_text(sheet: Sheet, choice: Choice, place: int, is_text: Array) -> str:
    """The flags that would settle the feature at `place`, and one that would settle every text column."""
    names = [sheet.columns[column] for column in choice.features]
    name, texts = (
        shlex.quote(names[place]),
        [each for each, text in zip(names, is_text, strict=False) if text],
    )
    ways = (
        f"use this column with --label {name} or --id {name} or --tag {name}, "
        f"leave it out with --ignore {name}, or compare it as a category with --metric hamming"
    )
    if len(texts) == 1:
        return ways
    if len(texts) > _MOST_SPELLED_OUT or any("," in each for each in texts):
        others = [each for each in texts if each != names[place]]
        return f"{ways}. There is also text in {listed(others)}; --columns names the features instead"
    return (
        f"{ways}. There is text in {len(texts)} columns: name the features with --columns, "
        f"or leave all these out with --ignore {shlex.quote(','.join(texts))}"
    )


def complete_rows(sheet: Sheet, gaps: dict[int, Array], total: int, roles: Roles) -> Array:
    gaps = {column: rows for column, rows in gaps.items() if rows.any()}
    if not gaps:
        return np.arange(total)
    incomplete = np.logical_or.reduce(list(gaps.values()))
    row, count = int(incomplete.argmax()), int(incomplete.sum())
    if empty := [sheet.columns[column] for column, rows in gaps.items() if rows.all() and total > 1]:
        raise InvalidInput(f"{sheet.name} has no values in {listed(empty)}: fill them in, or use --ignore")
    if not roles.drop_incomplete:
        column = min(column for column, rows in gaps.items() if rows[row])
        raise InvalidInput(
            f"{sheet.name_cell(row, column)} is empty or NA: fill it in, or use --drop-incomplete to "
            f"skip {counted(count, 'row')} with gaps (if NA is a real label, id or category, use --keep-na)"
        )
    names = listed([sheet.columns[column] for column in sorted(gaps)])
    note(f"Skipped {count:,} of {counted(total, 'row')} of {sheet.name}, for gaps in {names}.")
    return np.flatnonzero(~incomplete)
