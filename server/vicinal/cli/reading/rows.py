"""Fetching the chosen columns of a sheet, and checking each cell."""

import hashlib
import re
import shlex
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

import numpy as np

from vicinal.cli.console import counted, listed, note
from vicinal.cli.reading.columns import Choice, Roles
from vicinal.cli.reading.sheet import MISSING, Sheet
from vicinal.cli.writing.formats import unguarded
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import Array, Table, inexact_integer

_MOST_SPELLED_OUT = 30


@dataclass(frozen=True, eq=False)
class Rows:
    """The complete rows of a file. `positions` are their numbers among its `total` rows.

    `texts` has the cells of the label, id and tag columns.
    """

    table: Table
    positions: Array
    total: int
    ids: Array
    labels: list[object] | None
    targets: Array | None
    texts: dict[int, Array]


def read_rows(sheet: Sheet, choice: Choice, roles: Roles, categories: bool = False) -> Rows:
    """With `categories`, a feature's text is given a number of its own instead of being refused."""
    numeric, width = [*choice.features, *choice.targets], len(choice.features)
    named = sorted({each for each in (choice.label, choice.id, *choice.tags.values()) if each is not None})
    values, fetched = sheet.read(numeric, named)
    texts = dict(zip(named, fetched, strict=True))
    blanks = {None, ""} if roles.keep_na else {None, *MISSING}
    gaps = {column: _are_blank(cells, blanks) for column, cells in texts.items()}
    # One pass clears a sound table: the comparison fails for NaN too.
    if values.size and values.dtype.kind == "f" and not max(values.max(), -values.min()) < 2**53:
        _require_exact(sheet, values, numeric)
        if categories:
            values = _with_categories(sheet, values, choice.features, blanks)
        _require_numbers(sheet, values, choice)
        missing = np.isnan(values)
        gaps |= {numeric[place]: missing[:, place] for place in np.flatnonzero(missing.any(axis=0))}
    positions = _complete_rows(sheet, gaps, len(values), roles)
    kept = positions if len(positions) < len(values) else slice(None)
    names = tuple(sheet.columns[column] for column in choice.features) if sheet.has_header else None
    targets = values[kept, width:]
    texts = {column: _as_meant(cells[kept], sheet, column == choice.id) for column, cells in texts.items()}
    return Rows(
        Table(np.ascontiguousarray(values[kept, :width]), names),
        positions,
        len(values),
        ids=positions if choice.id is None else texts[choice.id],
        labels=None if choice.label is None else texts[choice.label].tolist(),
        targets=None if not choice.targets else targets[:, 0] if len(choice.targets) == 1 else targets,
        texts=texts,
    )


def _are_blank(cells: Array, blanks: set[str | None]) -> Array:
    found = {cell for cell in set(cells) if cell in blanks or cell != cell}
    return np.fromiter(map(found.__contains__, cells), bool) if found else np.zeros(len(cells), bool)


def _as_meant(cells: Array, sheet: Sheet, are_ids: bool) -> Array:
    def meant(cell: object) -> object:
        plain = unguarded(cell) if sheet.guards_formulas and isinstance(cell, str) else cell
        return plain if are_ids else _composed(plain)

    return np.fromiter(map(meant if are_ids else cache(meant), cells), object, len(cells))


def _composed(cell: object) -> object:
    """An accented letter is the same whether it is stored as one character or two."""
    return unicodedata.normalize("NFC", cell) if isinstance(cell, str) else cell


def _require_exact(sheet: Sheet, values: Array, columns: Sequence[int]) -> None:
    """Refuse an integer that was rounded as it was read."""
    large = np.isfinite(values) & ((values >= 2**53) | (values <= -(2**53)))
    if not (places := np.flatnonzero(large.any(axis=0)).tolist()):
        return
    for place, cells in zip(places, sheet.read([], [columns[place] for place in places])[1], strict=True):
        for row in np.flatnonzero(large[:, place]).tolist():
            text = str(cells[row])
            if re.fullmatch(r"[-+]?[0-9]+", text) and Decimal(text) != Decimal(float(values[row, place])):
                raise inexact_integer(sheet.name_cell(row, columns[place]), int(text))


def _with_categories(sheet: Sheet, values: Array, features: Sequence[int], blanks: set[str | None]) -> Array:
    unread = ~np.isfinite(values[:, : len(features)])
    if not (places := np.flatnonzero(unread.any(axis=0)).tolist()):
        return values
    coded, code = values.astype(np.float64), cache(_category_code)
    for place, cells in zip(places, sheet.read([], [features[place] for place in places])[1], strict=True):
        rows = np.flatnonzero(unread[:, place])
        rows = rows[np.array([isinstance(cell, str) and cell not in blanks for cell in cells[rows]], bool)]
        coded[rows, place] = list(map(code, cells[rows]))
    return coded


def _category_code(text: str) -> float:
    """A float above 2²⁵⁶ made of 61 bits of a hash, so that any two files agree on it."""
    bits = int.from_bytes(hashlib.blake2b(str(_composed(text)).encode(), digest_size=8).digest()) >> 3
    return float(np.uint64(bits + (0x500 << 52)).view(np.float64))


def _require_numbers(sheet: Sheet, values: Array, choice: Choice) -> None:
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


def _complete_rows(sheet: Sheet, gaps: dict[int, Array], total: int, roles: Roles) -> Array:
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
