"""DBSCAN's three questions: which rows are core, which of those connect, and what the others border on."""

from typing import NamedTuple

import numpy as np

from vicinal.core.clustering.density.walked.folds import Fold, count_down, fold_rows, least_number
from vicinal.core.clustering.density.walked.walk import (
    DONE,
    MIXED,
    PAUSE_NANOSECONDS,
    Party,
    Walk,
    descend,
    each_leaf,
    gather,
    is_near,
    measure_leaf,
    next_node,
)
from vicinal.core.clustering.forest import flatten, root_of, unite
from vicinal.core.clustering.numbering import by_first_appearance
from vicinal.core.clustering.points import Points
from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, inner, kernel, lowest_bit
from vicinal.core.machine.lanes import Value, where
from vicinal.core.machine.routines import Doubles, Int, Longs, routine
from vicinal.core.rows.panels import LANES
from vicinal.values.clustering import NOISE
from vicinal.values.table import Array

_NO_CORE = -2


class _Links(NamedTuple):
    """`delegates` has, for each node, a core row that all the others under it are joined to.

    Or it has `_NO_CORE`, or `MIXED`. Such facts stay true, so threads may share them without a lock.
    """

    radius: float
    is_core: Array
    parents: Array
    delegates: Array
    first_leaves: Array
    lanes_to_join: int
    rename: int


def dense_groups(points: Points, walk: Walk, radius: float, min_samples: int) -> tuple[Array, Array]:
    """Each row's label, and whether it is core."""
    cpu, job = points.paths.cpu, points.job
    with job.stage(0.2, 0.5):
        wanted = np.full(points.count, float(min_samples))
        fold_rows(walk, Fold(routine(count_down, cpu)), radius, wanted, job)
        is_core = wanted <= 0
    with job.stage(0.5, 0.8):
        roots = _connect(points, walk, radius, is_core)
    groups = np.empty(points.count, np.int64)
    groups[walk.order] = np.where(is_core, roots, NOISE)
    labels, first_roots = by_first_appearance(groups)
    core = labels != NOISE
    has_company = ~is_core & (wanted < min_samples - 1)
    if len(first_roots) and len(edge := np.flatnonzero(has_company)):
        label_of = np.full(points.count, np.inf)  # A row that is not core is its own root.
        label_of[first_roots] = np.arange(len(first_roots))
        least = np.where(has_company, np.inf, np.nan)
        with job.stage(0.8, 1):
            fold_rows(walk, Fold(routine(least_number, cpu), numbers=label_of[roots]), radius, least, job)
        border = edge[least[edge] < np.inf]
        labels[walk.order[border]] = least[border]
    return labels, core


def _connect(points: Points, walk: Walk, radius: float, is_core: Array) -> Array:
    """Each slot's root."""
    leaves, children = len(walk.tree.starts) - 1, walk.tree.children
    first_leaves = np.arange(children[-1] + 1)
    for _ in range(walk.tree.levels):
        first_leaves[leaves:] = first_leaves[children[:-1]]
    addresses = routine(lanes_to_join, points.paths.cpu), routine(rename, points.paths.cpu)
    delegates = np.full(len(first_leaves), MIXED)
    links = _Links(radius, is_core, np.arange(points.count), delegates, first_leaves, *addresses)
    each_leaf(walk, lambda party, start, stop: _link_leaves(walk, links, party, start, stop), points.job)
    flatten(links.parents)
    return links.parents


@kernel
def _link_leaves(walk: Walk, links: _Links, party: Party, start: int, stop: int) -> int:
    """Join each leaf's core rows to those within the radius, in the same leaf or an earlier one."""
    starts, spent = walk.tree.starts, 0.0
    for leaf in range(start, stop):
        first, has_core = starts[leaf], False
        for lane in range(starts[leaf + 1] - first):
            has_core |= links.is_core[first + lane]
            party.limits[lane] = links.radius if links.is_core[first + lane] else DONE
            party.groups[lane] = links.parents[first + lane]
        if not has_core:
            continue
        gather(walk, party, first, starts[leaf + 1])
        node, depth = leaf, -1
        while node >= 0:
            if node < len(starts) - 1:
                spent += measure_leaf(walk, party, starts[node], starts[node + 1])
                _join_leaf(links, party, starts[node], starts[node + 1])
            if node == leaf or node >= len(starts) - 1:
                depth = descend(walk, party, walk.tree.children[-1] if node == leaf else node, depth)
            while True:
                node, depth = next_node(walk, party, depth, links.radius)
                if depth < 0:
                    break
                if links.first_leaves[node] < leaf:
                    group = _group_of(walk, links, node)
                    if group != _NO_CORE and is_near(walk, party, node, depth, group):
                        break
        if spent > PAUSE_NANOSECONDS:
            return leaf + 1
    return stop


@inner
def _join_leaf(links: _Links, party: Party, first: int, stop: int) -> None:
    for row in range(first, stop):
        if links.is_core[row]:
            root = root_of(links.parents, row)
            while True:
                lanes = call(
                    links.lanes_to_join, (party.table[row - first], party.limits, party.groups, root)
                )
                if not lanes:
                    break
                ours, theirs = party.groups[lowest_bit(lanes)], root
                root = unite(links.parents, ours, theirs)
                call(links.rename, (party.groups, ours, theirs, root))


@inner
def _group_of(walk: Walk, links: _Links, node: int) -> int:
    """The root of every core row under a node, or `_NO_CORE`, or `MIXED`."""
    group = links.delegates[node]
    if group != MIXED:
        return group if group == _NO_CORE else root_of(links.parents, group)
    group, place = _NO_CORE, node - (len(walk.tree.starts) - 1)
    below = walk.tree.starts[node:] if place < 0 else walk.tree.children[place:]
    for member in range(below[1] - 1, below[0] - 1, -1):  # The last is the likeliest to be unjoined.
        row = links.delegates[member] if place >= 0 else member if links.is_core[member] else _NO_CORE
        if row == MIXED:
            return MIXED
        if row != _NO_CORE:
            root = root_of(links.parents, row)
            if group != _NO_CORE and group != root:
                return MIXED
            group = root
    links.delegates[node] = group
    return group


def lanes_to_join(cpu: Cpu, distances: Doubles, limits: Doubles, groups: Longs, group: Int) -> Value:
    return ((distances.load(LANES) <= limits.load(LANES)) & groups.load(LANES).differs(group)).mask()


def rename(cpu: Cpu, groups: Longs, one: Int, other: Int, both: Int) -> None:
    names = groups.load(LANES)
    groups.store(where(names.equals(one) | names.equals(other), both, names))
