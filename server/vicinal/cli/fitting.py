"""From a file to a model, saying what was taken and what looks wrong."""

import re
import shlex
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from vicinal.cli.console import counted, listed, note, progress
from vicinal.cli.flags import Fitting
from vicinal.cli.reading.columns import Choice, Roles, choose_for_fit
from vicinal.cli.reading.keys import kind_of_ids, kind_of_tags, read_keys
from vicinal.cli.reading.rows import Rows, read_rows
from vicinal.cli.reading.sheet import Sheet
from vicinal.client import Client
from vicinal.values.changes import StoredRows
from vicinal.values.diagnosis import SWAMPING_SHARE
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.metric import METRIC_NAMES
from vicinal.values.model import Model
from vicinal.values.table import Array

_SAMPLE_CELLS = 2**20
_COUNTING_SHARE = 0.9  # A counter may start again for each group, or lose skipped rows.
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|index|key))$|[a-z]I[dD]$")


@dataclass(frozen=True, eq=False)
class Keys:
    """The rows' ids, labels and tags, in the types that the model gets."""

    ids: list[object] | None
    labels: list[object] | None
    tags: dict[str, list[object]]


@dataclass(frozen=True, eq=False)
class Training:
    """The rows of a file, checked and ready to fit."""

    sheet: Sheet
    choice: Choice
    rows: Rows
    keys: Keys
    fitting: Fitting

    def fit(self, client: Client, name: str, replace: bool = False, shards: int | None = None) -> Model:
        with progress("Fitting") as report:
            model = client.fit(
                name,
                self.rows.table,
                metric=self.fitting.metric,
                p=self.fitting.p,
                labels=self.keys.labels,
                ids=self.rows.positions if self.keys.ids is None else self.keys.ids,
                tags=self.keys.tags,
                targets=self.rows.targets,
                standardize=self.fitting.standardize,
                pca=self.fitting.pca,
                whiten=self.fitting.whiten,
                replace=replace,
                shards=shards,
                progress=report,
            )
        if self.fitting.pca is not None and (info := model.info()).pca is not None:
            note(f"Kept {counted(info.pca, 'component')}, with {info.variance_share:.1%} of the variance.")
        return model


def is_metric(given: str | None, *names: str) -> bool:
    return (given or "").strip().lower() in names


def read_training(sheet: Sheet, fitting: Fitting) -> Training:
    choice = choose_for_fit(sheet, fitting.roles)
    rows, keys = read_stored(sheet, choice, fitting.roles, is_metric(fitting.metric, "hamming"))
    names = [sheet.columns[column] for column in choice.features]
    note(
        f"Took {counted(len(rows.table), 'row')} and {counted(len(names), 'feature')} from {sheet.name}"
        f"{'' if sheet.has_header else ', which has no header'}: {listed(names)}."
    )
    values = rows.table.values
    sample = values[:: values.size // _SAMPLE_CELLS + 1].astype(np.float64)
    if not fitting.roles.columns:
        _warn_of_ids(names, values[:1000].astype(np.float64))
    # Standardizing would ruin a metric of the user's own that reads units, as haversine does.
    is_built_in = is_metric(fitting.metric or "euclidean", *METRIC_NAMES)
    if is_built_in and not fitting.standardize and not is_metric(fitting.metric, "hamming", "canberra"):
        _warn_of_swamping(names, sample)
    _warn_of_respellings(keys.labels or ())
    return Training(sheet, choice, rows, keys, fitting)


def read_stored(
    sheet: Sheet, choice: Choice, roles: Roles, categories: bool, like: StoredRows | None = None
) -> tuple[Rows, Keys]:
    """Rows to store. Their keys take the types of those `like` them, or else the types that they look."""
    rows = read_rows(sheet, choice, roles, categories)
    if not len(rows.table):
        raise InvalidInput(f"{sheet.name} has no {'complete ' if rows.total else ''}rows")

    def typed(column: int, held: Array | None, guess: Callable[[Array], str]) -> list[object]:
        cells = rows.texts[column]
        return read_keys(
            sheet, column, cells, rows.positions, guess(cells) if held is None else held.dtype.kind
        )

    ids, labels = None, rows.labels
    if choice.id is not None:
        ids = typed(choice.id, like.ids if like else None, kind_of_ids)
        _require_distinct_ids(sheet, choice.id, rows.positions, ids)
    if choice.label is not None and like is not None:
        labels = typed(choice.label, like.labels, kind_of_tags)
    tags = {
        name: typed(place, like.tags.get(name) if like else None, kind_of_tags)
        for name, place in choice.tags.items()
    }
    return rows, Keys(ids, labels, tags)


def _require_distinct_ids(sheet: Sheet, column: int, positions: Array, ids: list[object]) -> None:
    seen: dict[object, int] = {}
    for row, id_ in zip(positions.tolist(), ids, strict=True):
        if (first := seen.setdefault(id_, row)) != row:
            raise InvalidInput(
                f"{sheet.name_cell(row, column)} repeats the id {quoted(id_)} of {sheet.place(first)}: "
                "--id needs a column with a different value in each row"
            )


def _warn_of_ids(names: list[str], head: Array) -> None:
    is_whole = (head == np.round(head)).all(axis=0)
    steps = np.count_nonzero(head[1:] == head[:-1] + 1, axis=0)
    counts_up = steps >= max(_COUNTING_SHARE * (len(head) - 1), 4)
    for place in np.flatnonzero(is_whole):
        if counts_up[place] or _ID_NAME.search(names[place]):
            name = shlex.quote(names[place])
            as_id = f"--id {name} or " if len(np.unique(head[:, place])) == len(head) else ""
            note(f"Warning: {quoted(names[place])} looks like an id. Use {as_id}--ignore {name}.")


def _warn_of_swamping(names: list[str], sample: Array) -> None:
    spreads = (sample / (np.abs(sample).max() or 1)).var(axis=0)
    if np.count_nonzero(spreads) > 1 and (share := spreads.max() / spreads.sum()) > SWAMPING_SHARE:
        note(
            f"Warning: {quoted(names[spreads.argmax()])} has {share:.1%} of the variance, so it swamps "
            "the other features. --standardize gives each the same weight."
        )


def _warn_of_respellings(labels: Iterable[object]) -> None:
    seen: dict[str, str] = {}
    for label in sorted(label for label in set(labels) if isinstance(label, str) and len(label) > 1):
        first = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip(".\0"), label)
        if first != label:
            note(f"Warning: the labels {quoted(first)} and {quoted(label)} count as two classes.")
            return
