"""DBSCAN from a short list of each row's neighbors.

A row whose list is full is *crowded*. Every link with an end that is not crowded is in a list, so only
links between crowded rows of different groups remain to be looked for.
"""

import numpy as np

from vicinal.core.clustering.density.boruvka import UNKNOWN
from vicinal.core.clustering.density.searched.outside import Outside
from vicinal.core.clustering.forest import flatten, unite_pairs
from vicinal.core.clustering.numbering import by_first_appearance
from vicinal.core.clustering.points import Points
from vicinal.core.machine.threads import spans
from vicinal.values.clustering import NOISE
from vicinal.values.table import Array

_LISTED = 16
_SAMPLED_SHARES = (64, 8)
_PROBES = 128
_LEAST_SAMPLE = 256
_TURNS = 6
_LEAST_TURN = 4096  # Each turn builds an index.


def dense_groups(points: Points, radius: float, min_samples: int) -> tuple[Array, Array]:
    """Each row's label, and whether it is core."""
    census, job = _Census(points, radius, min_samples), points.job
    with job.stage(0, 0.1):
        census.ask_samples()
    with job.stage(0.1, 0.8):
        census.ask_in_turns()
    is_core, parents = census.counts >= min_samples, np.arange(points.count)
    ones, others = map(np.concatenate, zip(*census.links, strict=True))
    joins = is_core[ones] & is_core[others]
    unite_pairs(parents, ones[joins], others[joins])
    with job.stage(0.8, 0.9):
        _link_crowded(points, radius, np.flatnonzero(census.is_crowded & is_core), parents)
    labels, first_roots = by_first_appearance(np.where(is_core, parents, NOISE))
    if not len(first_roots):
        return labels, is_core
    offers = np.where(is_core, labels, points.count)
    least, unlisted = offers.copy(), np.flatnonzero(census.is_crowded & ~is_core)
    for taking, giving in ((ones, others), (others, ones)):
        np.minimum.at(least, taking, offers[giving])
    with job.stage(0.9, 1):
        for block, found in points.neighbors(points.among(unlisted), min_samples, radius):
            np.minimum.at(least, unlisted[block].repeat(found.counts), offers[found.flat()[1]])
    return np.where(least < points.count, least, NOISE), is_core


class _Census:
    """Counts each row's neighbors, exactly up to `min_samples`, and lists a few of them as `links`."""

    def __init__(self, points: Points, radius: float, min_samples: int) -> None:
        self._points, self._radius, self._min_samples = points, radius, min_samples
        self.counts, self.is_crowded = np.zeros(points.count, np.int64), np.zeros(points.count, bool)
        self.links: list[tuple[Array, Array]] = []

    def ask_samples(self) -> None:
        """Any neighbors will do. So where rows are dense, a sample shows most of them to be core."""
        count, enough = self._points.count, max(self._min_samples, 4)
        shuffled = np.random.default_rng(0).permutation(count)
        for share in _SAMPLED_SHARES:
            rows, asking = np.sort(shuffled[: count // share]), np.flatnonzero(~self.is_crowded)
            if len(rows) < max(enough, _LEAST_SAMPLE) or not len(asking):
                continue
            sample, probes = self._points.among(rows), asking[:: len(asking) // _PROBES + 1]
            found = sample.search(self._points.measured(probes), enough, self._radius)
            if (found.counts == enough).mean() > 2 / share:
                counts, ones, others = self._ask(asking, sample, enough)
                settled = asking[counts == enough]
                self.counts[settled], self.is_crowded[settled] = enough, True
                self.links.append((ones[self.is_crowded[ones]], rows[others[self.is_crowded[ones]]]))

    def ask_in_turns(self) -> None:
        """A row that has listed all its neighbors adds itself to their counts, and later turns skip it."""
        unsure, is_searched = np.flatnonzero(~self.is_crowded), np.ones(self._points.count, bool)
        for turn in spans(len(unsure), max(_LEAST_TURN, -(-len(unsure) // _TURNS))):
            asking, rows = unsure[turn], np.flatnonzero(is_searched)
            k = min(max(_LISTED, self._min_samples), len(rows))
            with self._points.job.stage(turn.start / len(unsure), turn.stop / len(unsure)):
                counts, ones, others = self._ask(asking, self._points.among(rows), k)
            others = rows[others]
            self.counts[asking] += counts
            self.is_crowded[asking] = is_searched[asking] = counts >= _LISTED
            np.add.at(self.counts, others[~is_searched[ones] & (others > asking[-1])], 1)
            self.links.append((ones, others))

    def _ask(self, asking: Array, among: Points, k: int) -> tuple[Array, Array, Array]:
        """How many each row finds, and the two ends of each listed link. The second is a place in `among`."""
        counts, others = np.empty(len(asking), np.int64), []
        for block, found in among.neighbors(self._points.among(asking), k, self._radius):
            counts[block] = found.counts
            others.append(found.trimmed(_LISTED).flat()[1])
        return counts, asking.repeat(np.minimum(counts, _LISTED)), np.concatenate(others)


def _link_crowded(points: Points, radius: float, rows: Array, parents: Array) -> None:
    """A row that finds no other group need not ask again. The groups of those that do merge."""
    is_asking, one_way = np.ones(points.count, bool), True
    flatten(parents)
    while len(rows) and is_asking.any():
        heights, targets = np.full(points.count, np.nextafter(radius, np.inf)), np.full(points.count, UNKNOWN)
        Outside(points, parents, heights, targets, one_way=one_way).find(is_asking, rows)
        is_asking, one_way = targets != UNKNOWN, False
        unite_pairs(parents, np.flatnonzero(is_asking), targets[is_asking])
        flatten(parents)
