"""Numbering groups by first appearance."""

import numpy as np

from vicinal.core.machine.kernels import kernel
from vicinal.values.clustering import NOISE
from vicinal.values.table import Array


def by_first_appearance(groups: Array) -> tuple[Array, Array]:
    """Each row's label, and each label's group. Groups are small integers; negative ones are noise."""
    labels = groups.astype(np.int64)
    label_of = np.full(labels.max(initial=0) + 1, NOISE)
    group_of = np.empty_like(label_of)
    return labels, group_of[: _renumber(labels, label_of, group_of)]


@kernel
def _renumber(labels: Array, label_of: Array, group_of: Array) -> int:
    count = 0
    for row in range(len(labels)):
        group = labels[row]
        if group >= 0:
            if label_of[group] == NOISE:
                label_of[group], group_of[count] = count, group
                count += 1
            labels[row] = label_of[group]
    return count
