"""The driver's own record of what each version of a model holds."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from soak.faults import Fault, require
from vicinal.client import NotFound
from vicinal.values.table import Array

LASTING_IDS = 40
"""The ids below this are never deleted, so that a reader can name rows, and ask for that many."""

T = TypeVar("T")


class Rows(NamedTuple):
    """In stored order. `outcomes` are labels or targets."""

    ids: Array
    cells: Array
    outcomes: Array
    color: Array
    year: Array

    @property
    def tags(self) -> dict[str, Array]:
        return {"color": self.color, "year": self.year}

    def taken(self, places: Any) -> "Rows":
        return Rows(*(each[places] for each in self))

    def places_of(self, ids: Array) -> Array:
        order = np.argsort(self.ids)
        return order[np.searchsorted(self.ids, ids, sorter=order)]

    def without(self, ids: Array) -> "Rows":
        return self.taken(~np.isin(self.ids, ids))

    def upserted(self, new: "Rows") -> "Rows":
        return Rows(*map(np.concatenate, zip(self.without(new.ids), new, strict=True)))


@dataclass(frozen=True)
class Kind:
    """A model that callers share. Integer cells have few values, so that ties and copies are everywhere."""

    name: str
    count: int
    columns: int
    cell_type: str
    outcome: str

    def cells(self, random: np.random.Generator, count: int) -> Array:
        return (2 * random.standard_normal((count, self.columns))).astype(self.cell_type)

    def rows(self, random: np.random.Generator, ids: Array) -> Rows:
        count = len(ids)
        labels, targets = random.choice(["ash", "elm", "oak"], count), random.random(count)
        color, year = random.choice(["red", "green", "blue"], count), random.integers(2000, 2030, count)
        return Rows(
            ids, self.cells(random, count), labels if self.outcome == "labels" else targets, color, year
        )

    def beside_cells(self, rows: Rows) -> dict[str, Any]:
        """The options of a fit or an upsert."""
        return {"ids": rows.ids, self.outcome: rows.outcomes, "tags": rows.tags}


SMALL = Kind("small", 300, 4, "int8", "labels")
KINDS = (
    SMALL,
    Kind("plane", 6000, 2, "float64", "labels"),
    Kind("counts", 2000, 14, "int16", "targets"),
    Kind("vectors", 3000, 48, "float32", "labels"),
)


class Version(NamedTuple):
    """A name that is dropped has no `rows`. `metric` holds the options that name the model's own."""

    rows: Rows | None
    metric: dict[str, Any]


class Ledger:
    """A writer holds `writing` from before it calls until it has recorded what it did."""

    def __init__(self, kind: Kind) -> None:
        self.kind, self.writing = kind, threading.Lock()
        self.latest, self.raced = 0, 0
        self._versions = {0: Version(None, {})}

    @property
    def rows(self) -> Rows:
        rows = self._versions[self.latest].rows
        assert rows is not None
        return rows

    def record(self, rows: Rows | None, metric: dict[str, Any] | None = None) -> None:
        self._versions[self.latest + 1] = Version(rows, metric or self._versions[self.latest].metric)
        self.latest += 1

    def forget_the_past(self) -> None:
        """Call it while nobody reads."""
        self._versions = {self.latest: self._versions[self.latest]}

    def judge(self, ask: Callable[[], T], check: Callable[[T, Rows, dict[str, Any]], None]) -> None:
        """The answer must be right for a version that was current during the call, and named, if one is."""
        first = self.latest
        try:
            answer = ask()
        except NotFound:
            was_dropped = any(each.rows is None for each in self._since(first).values())
            require(was_dropped, f"{self.kind.name} was not found")
            return None
        versions, named = self._since(first), getattr(answer, "version", None)
        fault = Fault(f"an answer from version {named}, while those current were {list(versions)}")
        for number, (rows, metric) in versions.items():
            if rows is not None and named in (number, None):
                try:
                    return check(answer, rows, metric)
                except Fault as wrong:
                    fault = Fault(f"{wrong} from version {number} of {self.kind.name}")
        raise fault

    def _since(self, first: int) -> dict[int, Version]:
        with self.writing:
            self.raced += self.latest > first
            return {number: self._versions[number] for number in range(first, self.latest + 1)}
