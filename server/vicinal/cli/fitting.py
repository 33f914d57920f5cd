"""From a file to a model, saying what was taken."""

from dataclasses import dataclass

from vicinal.cli import advice
from vicinal.cli.console import counted, listed, note, progress
from vicinal.cli.flags import Fitting
from vicinal.cli.reading.columns import Choice, choose_for_fit
from vicinal.cli.reading.keys import Keys, read_stored
from vicinal.cli.reading.rows import Rows
from vicinal.cli.reading.sheet import Sheet
from vicinal.client import Client
from vicinal.values.metric import METRIC_NAMES
from vicinal.values.model import Model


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
                replace=replace,
                shards=shards,
                progress=report,
                **vars(self.fitting.options),
            )
        if self.fitting.options.pca is not None and (info := model.info()).pca is not None:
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
    values, codes = rows.table.values, sheet.codes()
    are_codes = [column in codes for column in choice.features]
    if not fitting.roles.columns:
        advice.warn_of_ids(names, values, are_codes)
    # Standardizing would ruin a metric of the user's own that reads units, as haversine does.
    is_built_in = is_metric(fitting.metric or "euclidean", *METRIC_NAMES)
    if (
        is_built_in
        and not fitting.options.standardize
        and not is_metric(fitting.metric, "hamming", "canberra")
    ):
        advice.warn_of_swamping(names, values, are_codes)
    advice.warn_of_respellings(keys.labels or ())
    return Training(sheet, choice, rows, keys, fitting)
