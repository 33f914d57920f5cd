"""From a file to a model, saying what was taken and what looks wrong."""

import re
import shlex
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vicinal.cli.console import counted, listed, note, progress
from vicinal.cli.flags import Fitting
from vicinal.cli.reading.columns import Choice, choose_for_fit
from vicinal.cli.reading.rows import Rows, name_cell, read_rows
from vicinal.cli.reading.sheet import Sheet
from vicinal.client import Client
from vicinal.values.diagnosis import SWAMPING_SHARE
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.metric import METRIC_NAMES
from vicinal.values.model import Model
from vicinal.values.table import Array

_SAMPLE_CELLS = 2**20
_COUNTING_SHARE = 0.9  # A counter may start again for each group, or lose skipped rows.
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|index|key))$|[a-z]I[dD]$")


@dataclass(frozen=True, eq=False)
class Training:
    """The rows of a file, checked and ready to fit."""

    sheet: Sheet
    choice: Choice
    rows: Rows
    fitting: Fitting

    def fit(self, client: Client, name: str, replace: bool = False) -> Model:
        with progress("Fitting") as report:
            model = client.fit(
                name,
                self.rows.table,
                metric=self.fitting.metric,
                p=self.fitting.p,
                labels=self.rows.labels,
                targets=self.rows.targets,
                standardize=self.fitting.standardize,
                pca=self.fitting.pca,
                whiten=self.fitting.whiten,
                replace=replace,
                progress=report,
            )
        if self.fitting.pca is not None and (info := model.info()).pca is not None:
            note(f"Kept {counted(info.pca, 'component')}, with {info.variance_share:.1%} of the variance.")
        return model


def is_metric(given: str | None, *names: str) -> bool:
    return (given or "").strip().lower() in names


def read_training(sheet: Sheet, fitting: Fitting) -> Training:
    choice = choose_for_fit(sheet, fitting.roles)
    rows = read_rows(sheet, choice, fitting.roles, categories=is_metric(fitting.metric, "hamming"))
    if not len(rows.table):
        raise InvalidInput(f"{sheet.name} has no {'complete ' if rows.total else ''}rows")
    if choice.id is not None:
        _require_distinct_ids(sheet, choice.id, rows)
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
    _warn_of_respellings(rows.labels or ())
    return Training(sheet, choice, rows, fitting)


def _require_distinct_ids(sheet: Sheet, column: int, rows: Rows) -> None:
    seen: dict[object, int] = {}
    for row, id_ in zip(rows.positions.tolist(), rows.ids, strict=True):
        if (first := seen.setdefault(id_, row)) != row:
            raise InvalidInput(
                f"{name_cell(sheet, row, column)} repeats the id {quoted(id_)} of {sheet.place(first)}: "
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
