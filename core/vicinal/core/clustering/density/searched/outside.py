"""Each row's lightest edge to another group.

A search cannot pass over a query's own group. So the groups are cut into two halves, each half is searched
among the other, and each is cut again. No pair within a group is looked at, but in the last small tables.
"""

from dataclasses import dataclass

import numpy as np

from vicinal.core.clustering.points import Points
from vicinal.core.machine.threads import spans
from vicinal.values.table import Array

_QUERIES_WORTH_AN_INDEX = 48
_PAIRS_WORTH_AN_INDEX = 2**17
_CELLS_AT_ONCE = 2**20
_NEIGHBORS = 4


@dataclass(frozen=True, eq=False)
class Outside:
    """Finds edges lighter than `heights`, and writes them there and in `targets`. All are by position.

    Edges are no lighter than the `cores` of their ends, if those are given. With `one_way`, a row
    may miss the rows of smaller groups, which is enough to show each linked pair of groups from one end.
    """

    points: Points
    groups: Array
    heights: Array
    targets: Array
    cores: Array | None = None
    one_way: bool = False

    def find(self, is_asking: Array, rows: Array) -> None:
        """For those of the rows that are asking, among the rows."""
        groups = self.groups[rows]
        pieces = [rows[np.lexsort((groups, np.bincount(groups)[groups]))]]
        while pieces:
            rows = pieces.pop()
            asking, cuts = rows[is_asking[rows]], np.flatnonzero(np.diff(self.groups[rows])) + 1
            if not len(asking) or not len(cuts):
                continue
            if _suits_table(asking, rows):
                self._by_table(asking, self.points.among(rows), rows)
                continue
            smaller, larger = np.split(rows, [cuts[np.abs(cuts - len(rows) // 2).argmin()]])
            self._across(smaller[is_asking[smaller]], larger)
            if not self.one_way:
                self._across(larger[is_asking[larger]], smaller)
            pieces += smaller, larger

    def _across(self, asking: Array, rows: Array) -> None:
        if not len(asking):
            return
        among = self.points.among(rows)
        if not _suits_table(asking, rows):
            with self.points.job.stage(0, 0):  # How many searches there will be is not known.
                asking = self._by_search(asking, among, rows)
        self._by_table(asking, among, rows)

    def _by_search(self, asking: Array, among: Points, rows: Array) -> Array:
        """Returns those for which a farther row, of lower core distance, may yet give a lighter edge."""
        k, is_unsure = 1 if self.cores is None else min(_NEIGHBORS, len(rows)), np.zeros(len(asking), bool)
        for block, found in among.neighbors(self.points.among(asking), k, self.heights[asking].max()):
            if found.counts.any():
                ours, filled = asking[block], found.filled()
                lengths = np.where(filled, found.distances, np.inf)
                self._offer(ours, lengths, rows[np.where(filled, found.positions, 0)])
                floors = (
                    lengths[:, -1] if self.cores is None else np.maximum(lengths[:, -1], self.cores[ours])
                )
                is_unsure[block] = (found.counts == k) & (floors < self.heights[ours])
        return asking[is_unsure]

    def _by_table(self, asking: Array, among: Points, rows: Array) -> None:
        for block in spans(len(asking), _CELLS_AT_ONCE // (len(rows) + among.columns)):
            ours = asking[block]
            lengths = np.empty((len(ours), len(rows)))
            among.measure(self.points.measured(ours), lengths)
            np.putmask(lengths, self.groups[ours, np.newaxis] == self.groups[rows], np.inf)
            self._offer(ours, lengths, rows)

    def _offer(self, ours: Array, lengths: Array, theirs: Array) -> None:
        edges = lengths if self.cores is None else np.maximum(lengths, self.cores[theirs])
        lightest = np.arange(len(ours)), edges.argmin(axis=1)
        heights = edges[lightest] if self.cores is None else np.maximum(edges[lightest], self.cores[ours])
        is_lighter = heights < self.heights[ours]
        self.heights[ours[is_lighter]] = heights[is_lighter]
        self.targets[ours[is_lighter]] = np.broadcast_to(theirs, edges.shape)[lightest][is_lighter]


def _suits_table(asking: Array, rows: Array) -> bool:
    return len(asking) < _QUERIES_WORTH_AN_INDEX or len(asking) * len(rows) < _PAIRS_WORTH_AN_INDEX
