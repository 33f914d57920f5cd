"""Checking what a metric makes of a model's rows: the request and its result."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from vicinal.values.metric import MetricChoice
from vicinal.values.options import whole_number
from vicinal.values.table import Array, Table

AXIOMS = ("identity", "symmetry", "triangle")
SWAMPING_SHARE = 0.9
"""A column with more than this share of the squared gaps swamps the others."""
COLLAPSED_CONTRAST = 0.5


def are_coordinates(names: Sequence[str]) -> bool:
    """Whether the columns are named as a latitude and a longitude, which standardizing would distort."""
    words = [set(re.findall("[a-z]+", name.lower())) for name in names]
    kinds = ({"lat", "latitude"}, {"lon", "lng", "long", "longitude"})
    return len(names) == 2 and all(any(each & kind for each in words) for kind in kinds)


@dataclass(frozen=True, eq=False)
class DiagnoseRequest:
    """Without `queries`, the stored rows are measured against each other. `seed` draws the samples."""

    queries: Table | None = None
    metric: MetricChoice = field(default_factory=MetricChoice)
    seed: int = 0

    def __post_init__(self) -> None:
        vars(self).update(seed=whole_number("seed", self.seed, 0))


@dataclass(frozen=True)
class Breach:
    """Stored rows that break an axiom, and the distances that show it.

    identity  ids (a, a) with d(a, a) above 0, or ids (a, b) of different rows with d(a, b) of 0
    symmetry  ids (a, b), with d(a, b) and d(b, a)
    triangle  ids (a, b, c), with d(a, b), d(b, c) and the longer direct way d(a, c)
    """

    ids: tuple[object, ...]
    distances: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """`column_shares` has each column's part of the squared gaps, in the order of `column_names`.

    `contrast` is the median of (farthest − nearest) / nearest, and `radius` is one to try for DBSCAN.
    `axioms` maps each of `AXIOMS` to a `Breach`, or to None if none was found.
    """

    metric: str
    column_names: tuple[str, ...]
    column_shares: Array
    contrast: float
    axioms: dict[str, Breach | None]
    radius: float
    warnings: list[str]
    sampled: bool
    version: int = 0
