"""What SOURCE and QUERIES stand for: a model to ask, and the rows to ask it about."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from time import monotonic
from typing import TypeVar

from vicinal.cli.console import progress
from vicinal.cli.engine import start_engine
from vicinal.cli.fitting import Training, is_metric, read_training
from vicinal.cli.flags import Inputs
from vicinal.cli.queries import Queries, read_queries
from vicinal.cli.reading.columns import Finder
from vicinal.cli.reading.files import STANDARD_INPUT, open_lines, open_sheet
from vicinal.cli.reading.layout import Layout
from vicinal.cli.reading.sheet import Sheet
from vicinal.client import Client
from vicinal.values.errors import InvalidInput, Unavailable
from vicinal.values.model import Model
from vicinal.values.results import ModelInfo, Neighbors, Prediction
from vicinal.values.table import Array
from vicinal.wire.limits import flag_of

_Answer = TypeVar("_Answer", Neighbors, Prediction)

_FIRST_BATCH = 256
_BATCH_SECONDS = 0.5
_LARGEST_BATCH = 2**16


@dataclass(frozen=True, eq=False)
class Source:
    """A model, with the file that it was fitted on if this command fitted it."""

    client: Client
    model: Model
    info: ModelInfo
    queries: Queries | None
    training: Training | None = None

    @cached_property
    def ids(self) -> Array:
        """Those of the stored rows, in order."""
        stored = self.model.get(ids_only=True)
        self.require_unchanged(stored.version)
        return stored.ids

    def query_names(self) -> Array:
        """What the user calls each query. Without queries, the stored rows are asked about."""
        return self.ids if self.queries is None else self.queries.rows.ids

    def outcome_names(self, stem: str, outcomes: Array) -> list[str]:
        """Column names for a label or for targets: several go by their own names, where these are known."""
        if outcomes.ndim == 1:
            return [stem]
        if self.training is None:
            return [f"{stem}_{place + 1}" for place in range(outcomes.shape[1])]
        return [f"{stem}_{self.training.sheet.columns[column]}" for column in self.training.choice.targets]

    def require_unchanged(self, version: int, since: int = 0) -> None:
        if version != (since or self.info.version):
            raise Unavailable("the model changed while it was being asked: run the command again")

    def in_batches(self, title: str, ask: Callable[[slice], _Answer]) -> Iterator[tuple[slice, _Answer]]:
        """Ask a moment's worth of queries at a time, and at least once, so that options are checked."""
        total, start, size = len(self.query_names()), 0, _FIRST_BATCH
        version = 0 if self.queries else self.info.version
        with progress(title) as report:
            while True:
                span, began = slice(start, min(start + size, total)), monotonic()
                answer = ask(span)
                version = version or answer.version
                self.require_unchanged(answer.version, version)
                yield span, answer
                if (start := span.stop) == total:
                    return
                report(start, total)
                if monotonic() - began < _BATCH_SECONDS:
                    size = min(2 * size, _LARGEST_BATCH)


@contextmanager
def open_source(inputs: Inputs) -> Iterator[Source]:
    if inputs.queries is not None and inputs.row:
        raise InvalidInput("give QUERIES or --row, not both")
    if inputs.source == inputs.queries == STANDARD_INPUT:
        raise InvalidInput("only one of SOURCE and QUERIES can be standard input")
    with ExitStack() as stack:
        sheet = None
        if inputs.row:
            sheet = stack.enter_context(open_lines(inputs.row, "--row", inputs.queries_layout))
        elif inputs.queries is not None:
            sheet = stack.enter_context(open_sheet(inputs.queries, inputs.queries_layout, "queries"))
        if inputs.server is None:
            yield _from_file(inputs, sheet, stack)
        else:
            yield _from_server(inputs, sheet, stack.enter_context(inputs.server.connect()))


def for_comparing(inputs: Inputs, metrics: Sequence[str]) -> Inputs:
    """The inputs for a fit that several metrics will search, where `--p` may be meant for any of them."""
    if is_metric(inputs.fitting.metric, "hamming") and not all(
        is_metric(each, "hamming") for each in metrics
    ):
        raise InvalidInput(
            "--metric hamming reads text as categories, which no other metric can measure: "
            "to compare metrics on numbers, name hamming in --metrics alone"
        )
    if is_metric(inputs.fitting.metric, "minkowski"):
        return inputs
    return replace(inputs, fitting=replace(inputs.fitting, p=None))


def refuse_plugins(plugins: Sequence[str]) -> None:
    if plugins:
        raise InvalidInput("a request carries no code: give --metric-plugin to `vicinal serve`")


def _from_server(inputs: Inputs, sheet: Sheet | None, client: Client) -> Source:
    fitting = inputs.fitting
    refuse_plugins(fitting.metric_plugin)
    for name, value in vars(fitting.options).items():
        if value:
            raise InvalidInput(f"{flag_of(name)} is fixed when a model is fitted: give it to `vicinal fit`")
    if fitting.layout != Layout():
        raise InvalidInput(
            "with --server, QUERIES is the only file: use its flags, such as --queries-delimiter"
        )
    model = client.model(inputs.source)
    info = model.info()
    categories = is_metric(fitting.metric or info.metric, "hamming")
    return Source(
        client, model, info, read_queries(sheet, inputs, info.feature_names, categories) if sheet else None
    )


def _from_file(inputs: Inputs, sheet: Sheet | None, stack: ExitStack) -> Source:
    fitted = stack.enter_context(open_sheet(inputs.source, inputs.fitting.layout))
    roles = replace(inputs.fitting.roles, ignore=_ignored_in(fitted, sheet, inputs.fitting.roles.ignore))
    training = read_training(fitted, replace(inputs.fitting, roles=roles))
    categories = is_metric(inputs.fitting.metric, "hamming")
    queries = read_queries(sheet, inputs, training.rows.table.names, categories, training) if sheet else None

    client = start_engine(stack, inputs.fitting.metric_plugin)
    model = training.fit(client, "source")
    return Source(client, model, model.info(), queries, training)


def _ignored_in(fitted: Sheet, queries: Sheet | None, ignore: Sequence[str]) -> tuple[str, ...]:
    """`--ignore`, less the columns that only the queries have."""
    here, there = Finder(fitted), Finder(queries or fitted)
    return tuple(name for name in here.split(ignore) if here.find(name) or not there.present([name]))
