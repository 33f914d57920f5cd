"""Choosing the rows that k-means and k-medoids start from."""

import math

import numpy as np

from vicinal.core.clustering.points import Points
from vicinal.core.machine.threads import spans
from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array

_CELLS_AT_ONCE = 2**16


def require_distinct(points: Points, groups: int) -> None:
    """It reads only as many rows as it takes to find enough."""
    seen: set[bytes] = set()
    for block in spans(points.count, _CELLS_AT_ONCE // points.columns):
        points.job.check()
        rows = points.measured(block) + 0.0  # This turns −0.0 into 0.0.
        seen.update(rows.view(f"V{rows[0].nbytes}").ravel().tolist())
        if len(seen) >= groups:
            return
    raise InvalidInput(
        f"n_clusters is {groups}, but only {len(seen)} of the {points.count} rows are distinct: "
        "ask for fewer groups"
    )


def seeding_bytes(groups: int) -> int:
    """For each row: this table of trials, the last one, and a few vectors."""
    return 8 * (2 * _trials(groups) + 6)


def _trials(groups: int) -> int:
    return 2 + int(math.log(groups))


def spread_out(points: Points, groups: int, power: int, random: np.random.Generator) -> Array:
    """Greedy k-means++, for a cost that sums distances to that `power`.

    A few rows are drawn, each as likely as its present cost, and the one that leaves the least cost is taken.
    """
    chosen, trials = [int(random.integers(points.count))], _trials(groups)
    gaps = points.distances_from(np.array(chosen))[0]
    for done in range(1, groups):
        points.job.check()
        points.job.report(done, groups)
        gaps[chosen] = 0  # Under cosine, a row of zeros is not at 0 from itself.
        if not (unit := gaps.max()):
            rest = np.setdiff1d(np.arange(points.count), chosen)
            return np.concatenate([chosen, rest[: groups - done]])
        shares = np.cumsum((gaps / unit) ** power)
        drawn = np.searchsorted(shares, (1 - random.random(trials)) * shares[-1])
        table = points.distances_from(drawn)
        np.minimum(table, gaps, out=table)
        best = int(np.argmin([((row / unit) ** power).sum() for row in table]))
        chosen.append(int(drawn[best]))
        gaps = table[best]
    return np.array(chosen)
