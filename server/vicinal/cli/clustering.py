"""What `vicinal cluster` checks, says, writes and draws."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from vicinal import plots
from vicinal.cli.console import counted, note
from vicinal.cli.echoing import beside
from vicinal.cli.fitting import is_metric
from vicinal.cli.flags import Inputs
from vicinal.cli.source import Source
from vicinal.cli.writing.output import Output
from vicinal.values.clustering import NOISE, OPTIONS, Clustering, Method
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Grid = tuple[int, int] | None

_OPTION = re.compile(rf"(?<!the )'?\b({'|'.join(OPTIONS)})\b'?")


def check_options(method: str, options: dict[str, Any], inputs: Inputs) -> None:
    """Before any file is read, so one center stands in for those of `--init`."""
    stand_in = {} if inputs.queries is None else {"init": [[0]], "n_clusters": None}
    try:
        Method.checked(method, options | stand_in)
    except InvalidInput as error:
        raise InvalidInput(_OPTION.sub(lambda name: "--" + name[1].replace("_", "-"), str(error))) from None


def summarize(found: Clustering, grid: Grid) -> None:
    groups = int(np.count_nonzero(np.bincount(found.labels + 1)[1:]))
    said = (
        f"Used {groups:,} of the map's {counted(grid[0] * grid[1], 'unit')}"
        if grid
        else f"Found {counted(groups, 'group')}"
    )
    if noise := int(np.count_nonzero(found.labels == NOISE)):
        said += f", and {counted(noise, 'row')} of noise"
    note(said + ("." if found.cost is None else f", at a cost of {found.cost:.7g}."))
    if found.sampled:
        note("The table of all distances would not fit in memory, so the medoids come from samples.")


def write_rows(found: Clustering, source: Source, grid: Grid, output: Output) -> None:
    """A file's rows with their results; a server's rows go by their ids."""
    results: dict[str, Array] = {"cluster": found.labels}
    if found.core is not None:
        results["core"] = found.core
    if found.probabilities is not None:
        results["probability"] = found.probabilities
    if found.medoids is not None:
        results["medoid"] = found.medoids[found.labels]
    if grid:
        results["unit_row"], results["unit_column"] = np.divmod(found.labels, grid[1])
    if (training := source.training) is None:
        output.write(["id", *results], [[source.query_names(), *results.values()]])
        return
    numeric = [] if source.info.metric == "hamming" else training.choice.features
    blocks = beside(
        training.sheet, numeric, training.rows, [(slice(0, len(found.labels)), [*results.values()])]
    )
    output.write([*training.sheet.columns, *results], blocks)


def write_centers(found: Clustering, source: Source, output: Output) -> None:
    assert found.centers is not None
    output.write(
        source.info.feature_names or [f"column_{at + 1}" for at in range(source.info.columns)],
        [[found.centers]],
    )


def draw(found: Clustering, source: Source, grid: Grid, metric: str | None) -> "Figure":
    standardize = source.info.standardize
    if found.merges is not None:
        return plots.dendrogram(found, source.query_names())
    if grid:
        labels = _rows_and_labels(source)[1] if source.info.has_labels else None
        return plots.unit_map(found, grid, labels, standardize=standardize)
    categories = is_metric(metric or source.info.metric, "hamming")
    return plots.scatter(_rows_and_labels(source)[0], found, standardize=standardize, categories=categories)


def _rows_and_labels(source: Source) -> tuple[Table, list[object] | Array | None]:
    if source.training is not None:
        return source.training.rows.table, source.training.rows.labels
    stored = source.model.get()
    source.require_unchanged(stored.version)
    return Table(stored.rows, source.info.feature_names), stored.labels
