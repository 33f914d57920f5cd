"""A linkage's merges, as a tree."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from vicinal.plots.figures import color_of, literal, new_figure
from vicinal.values.clustering import Clustering
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LEAVES = 50


def dendrogram(found: Clustering, names: Sequence[Any] | Array | None = None) -> "Figure":
    """The highest merges, colored by group, with the cut dashed. `names` has one for each row."""
    merges, count = found.merges, len(found.labels)
    if merges is None:
        raise InvalidInput("a dendrogram needs merges: use single, complete, average or ward")
    called = list(range(count) if names is None else names)
    if len(called) != count:
        raise InvalidInput(f"there are {len(called)} names for {count} rows: give one a row")
    groups, hidden = int(found.labels.max()) + 1, max(count - _MOST_LEAVES, 0)
    leaves = _leaves(merges, 2 * count - 2, count + hidden)

    figure = new_figure(8, 1.6 + 0.17 * max(len(leaves), 10))
    axes = figure.subplots()
    tips = {leaf: (0.0, float(place)) for place, leaf in enumerate(leaves)}
    colors = {leaf: color_of(found.labels[_some_row(merges, leaf)]) for leaf in leaves}
    for step in range(hidden, count - 1):
        node, height, children = count + step, merges[step, 2], merges[step, :2].astype(int)
        for child in children:
            color = colors[child] if child < 2 * count - groups else "0.3"
            axes.plot([tips[child][0], height], [tips[child][1]] * 2, color=color)
        ends = [tips[child][1] for child in children]
        tips[node], colors[node] = (height, sum(ends) / 2), colors[children[0]]
        axes.plot([height] * 2, ends, color=colors[node] if step < count - groups else "0.3")
    if 1 < groups < count:
        axes.axvline((merges[count - groups - 1 :, 2][:2] / 2).sum(), color="black", ls="--", lw=0.8)
    texts = [
        literal(called[leaf]) if leaf < count else f"({merges[leaf - count, 3]:,.0f} rows)" for leaf in leaves
    ]
    axes.set_yticks(np.arange(len(leaves)), texts, fontsize="small")
    title = f"{count:,} rows, cut into {groups:,} group{'s' * (groups != 1)}"
    axes.set(xlabel="height of the merge", xlim=0, ylim=(len(leaves) - 0.5, -0.5))
    axes.set_title(title + (f": the last {len(leaves) - 1} merges" if hidden else ""))
    return figure


def _leaves(merges: Array, node: int, first_shown: int) -> list[int]:
    if node < first_shown:
        return [node]
    children = merges[node - len(merges) - 1, :2]
    return [leaf for child in children for leaf in _leaves(merges, int(child), first_shown)]


def _some_row(merges: Array, node: int) -> int:
    while node > len(merges):
        node = int(merges[node - len(merges) - 1, 0])
    return node
