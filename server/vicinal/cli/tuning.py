"""The comparison behind `vicinal tune`, and what it says of the winner."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import click
import numpy as np
from click.core import ParameterSource

from vicinal.cli.commands.predict import predict
from vicinal.cli.console import counted, listed, note, progress
from vicinal.cli.fitting import is_metric
from vicinal.cli.flags import Fitting, Inputs
from vicinal.cli.reading.files import open_sheet
from vicinal.cli.source import Source
from vicinal.cli.writing.formats import Block
from vicinal.values.errors import InvalidInput
from vicinal.values.tuning import LEAVE_ONE_OUT, Tuning, best_of

_Table: TypeAlias = tuple[list[str], list[Block]]

_USUAL_METRICS = ("euclidean", "manhattan", "cosine")
_NOT_CARRIED_OVER = {"source", "metric", "p", "standardize", "format", "path"}


def require_outcomes(inputs: Inputs) -> None:
    fitting = inputs.fitting
    if inputs.server is None and fitting.roles.label is None and not fitting.roles.target:
        with open_sheet(inputs.source, fitting.layout) as sheet:
            raise InvalidInput(
                "name what to predict: --label COLUMN for classes, or --target COLUMN for numbers. "
                f"The columns of {sheet.name} are {listed(sheet.columns)}"
            )


def compare(
    source: Source, fitting: Fitting, metrics: Sequence[str], options: dict[str, Any]
) -> list[Tuning]:
    """A tuning for each scaling that is still open, raw first."""
    if not metrics:
        is_open = fitting.metric is None and source.info.metric == _USUAL_METRICS[0]
        metrics = _USUAL_METRICS if is_open else [fitting.metric or source.info.metric]
    scalings = [True] if fitting.options.standardize else [False, True]
    if len(scalings) > 1 and all(is_metric(metric, "hamming") for metric in metrics):
        scalings = [False]
    if len(scalings) > 1 and options["folds"] == LEAVE_ONE_OUT:
        note(
            "Only raw rows are tried: --folds loo would leak into the standardizing, which a count does not."
        )
        scalings = [False]
    tunings = []
    for standardize in scalings:
        with progress(f"Tuning on {_scaling(standardize)} rows") as report:
            tunings.append(
                source.model.tune(
                    metrics=metrics, p=fitting.p, standardize=standardize, progress=report, **options
                )
            )
    return tunings


def _scores(tunings: Sequence[Tuning]) -> _Table:
    blocks: list[Block] = [
        [_repeated(_scaling(each.standardize), each), _repeated(metric, each), each.ks, scores]
        for each in tunings
        for metric, scores in zip(each.metrics, each.scores, strict=True)
    ]
    return ["scaling", "metric", "k", tunings[0].measure.replace(" ", "_").lower()], [_joined(blocks)]


def _best(tunings: Sequence[Tuning]) -> _Table:
    """The best line of each curve, best first."""
    names, [lines] = _scores(tunings)
    losses = np.reshape(-lines[-1] if tunings[0].higher_is_better else lines[-1], (-1, len(tunings[0].ks)))
    places = losses.argmin(axis=1) + losses.shape[1] * np.arange(len(losses))
    return names, [[column[places[np.argsort(losses.min(axis=1), kind="stable")]] for column in lines]]


def _suspects(tunings: Sequence[Tuning]) -> _Table:
    return ["id"], [[best_of(tunings).suspects]]


TABLES: dict[str, Callable[[Sequence[Tuning]], _Table]] = {
    "best": _best,
    "scores": _scores,
    "suspects": _suspects,
}


def announce(tunings: Sequence[Tuning], source: Source, inputs: Inputs) -> None:
    best = best_of(tunings)
    note(
        f"Best: {best.best_metric} on {_scaling(best.standardize)} rows at k = {best.best_k}, with a "
        f"cross-validated {best.measure} of {best.shown_score}. The elbow is at k = {best.elbow_k}."
    )
    most = len(best.folds) - np.bincount(best.folds).max()
    if best.ks[0] < best.best_k == best.ks[-1] < most:
        note("That is the largest k tried: --ks can try larger ones.")
    if suspects := best.suspects.tolist():
        note(f"Neighbors contradict {counted(len(suspects), 'row')}, worst first: {listed(suspects)}.")
    if inputs.server is not None and best.standardize != source.info.standardize:
        way = "with" if best.standardize else "without"
        note(f"The server's model is scaled otherwise: `vicinal fit --replace` it {way} --standardize first.")
    choice = ["-k", str(best.best_k), "--metric", best.best_metric]
    choice += ["--p", repr(best.p)] * (best.best_metric == "minkowski")
    choice += ["--standardize"] * (best.standardize and inputs.server is None)
    note("To predict with it, put a file of new rows in place of QUERIES:")
    note("  " + shlex.join(["vicinal", "predict", inputs.source, "QUERIES", *choice, *_flags_for_predict()]))


def _flags_for_predict() -> Iterator[str]:
    """The flags that were typed, and that mean the same to `predict`."""
    context = click.get_current_context()
    for flag in predict.params:
        name = flag.name or ""
        if name in _NOT_CARRIED_OVER or context.get_parameter_source(name) != ParameterSource.COMMANDLINE:
            continue
        value = context.params[name]
        if isinstance(value, bool):
            yield flag.opts[-1] if value else flag.secondary_opts[-1]
        else:
            for each in value if isinstance(value, tuple) else [value]:
                yield from (flag.opts[-1], "tab" if each == "\t" else str(each))


def _scaling(standardize: bool) -> str:
    return "standardized" if standardize else "raw"


def _repeated(text: str, tuning: Tuning) -> Any:
    return np.full(len(tuning.ks), text, object)


def _joined(blocks: Sequence[Block]) -> Block:
    return [np.concatenate(column) for column in zip(*blocks, strict=True)]
