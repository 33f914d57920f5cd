"""One frozen request for each operation. Making one checks all that can be checked without a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from vicinal.values.conversion import as_table
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.keys import as_ids, as_tags, as_unique_ids
from vicinal.values.metric import UNCHOSEN, MetricChoice, MetricLike
from vicinal.values.options import flag, one_of, real_number, whole_number
from vicinal.values.outcomes import as_labels, as_targets
from vicinal.values.pca import Pca
from vicinal.values.table import Array, Table
from vicinal.values.where import Where

DEFAULT_K = 5
INCLUDABLE = ("labels", "targets", "tags")
WEIGHTS = ("uniform", "distance")
TIES = ("reduce", "weighted", "random")
FIT_TAKES = (
    "rows, metric, p, labels, targets, ids, tags, standardize, pca, whiten, "
    "and through a client name, replace, shards, progress"
)


def settle(request: object, **fields: object) -> None:
    """Replace a frozen request's fields, while it is being made, by their checked forms."""
    vars(request).update(fields)


def require_cells(rows: Table) -> None:
    if not len(rows):
        raise InvalidInput("there are no rows: give at least one")
    if not rows.columns:
        raise InvalidInput("the rows have no columns: give at least one")


def check_rows(request: Any) -> None:
    """Settle what a fit or an upsert says of each row."""
    require_cells(request.rows)
    if request.labels is not None and request.targets is not None:
        raise InvalidInput("give labels (to classify) or targets (for regression), not both")
    readers = {"labels": as_labels, "targets": as_targets, "ids": as_unique_ids}
    columns = {
        name: read(given) for name, read in readers.items() if (given := vars(request)[name]) is not None
    }
    tags = as_tags(request.tags)
    for plural, items in (columns | {f"{quoted(name)} tags": tags[name] for name in tags}).items():
        if len(items) != len(request.rows):
            raise InvalidInput(
                f"there are {len(items)} {plural} for {len(request.rows)} rows: give one a row"
            )
    settle(request, **columns, tags=tags)


@dataclass(frozen=True, eq=False)
class FitRequest:
    """Rows to hold. `labels`, `targets`, `ids` and `tags` may be given in any form that callers have."""

    rows: Table
    metric: MetricChoice = UNCHOSEN
    labels: Array | None = None
    targets: Array | None = None
    standardize: bool = False
    pca: Pca | None = None
    ids: Array | None = None
    tags: dict[str, Array] | None = None
    shards: int | None = None

    def __post_init__(self) -> None:
        check_rows(self)
        settle(self, shards=None if self.shards is None else whole_number("shards", self.shards, 1))
        settle(self, standardize=flag("standardize", self.standardize))


class SearchOptions(TypedDict, total=False):
    """The keywords that every kind of search takes. Each goes to the request's field of the same name."""

    metric: MetricLike | None
    p: float | None
    where: Any
    include: Sequence[str]


SEARCH_OPTIONS = tuple(SearchOptions.__annotations__)


@dataclass(frozen=True, eq=False)
class QueryRequest:
    """A search for the `k` nearest rows, or for those within `radius` (the nearest `limit` of them).

    Without `queries` it asks about the stored rows `ids`, or about all of them.
    """

    queries: Table | None = None
    ids: Array | None = None
    k: int | None = None
    radius: float | None = None
    limit: int | None = None
    metric: MetricChoice = UNCHOSEN
    include: tuple[str, ...] = ()
    where: Where = ()

    def __post_init__(self) -> None:
        k, radius, limit = self.k, self.radius, self.limit
        if self.queries is not None and self.ids is not None:
            raise InvalidInput("give queries or the ids of stored rows, not both")
        if radius is None:
            if limit is not None:
                raise InvalidInput("limit belongs to a radius search: use k, or give a radius")
            k = DEFAULT_K if k is None else whole_number("k", k, 1)
        elif k is not None:
            raise InvalidInput("give k or radius, not both; limit caps a radius search")
        elif (radius := real_number("radius", radius)) < 0:
            raise InvalidInput(f"radius must be 0 or more, not {radius:g}")
        elif limit is not None:
            limit = whole_number("limit", limit, 1)
        ids = None if self.ids is None else as_ids(self.ids)
        settle(self, ids=ids, k=k, radius=radius, limit=limit, include=_as_include(self.include))


@dataclass(frozen=True)
class Vote:
    """How neighbors decide a prediction."""

    weights: str = "uniform"
    ties: str = "reduce"
    balanced: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        one_of("weights", self.weights, WEIGHTS)
        one_of("ties", self.ties, TIES)
        settle(self, balanced=flag("balanced", self.balanced), seed=whole_number("seed", self.seed, 0))


@dataclass(frozen=True, eq=False)
class PredictRequest:
    """A vote among each query's `k` nearest rows."""

    queries: Table
    k: int = DEFAULT_K
    vote: Vote = field(default_factory=Vote)
    metric: MetricChoice = UNCHOSEN
    where: Where = ()

    def __post_init__(self) -> None:
        settle(self, k=whole_number("k", self.k, 1))


@dataclass(frozen=True, eq=False)
class PairwiseRequest:
    """The distance from each query to each row.

    Sent to a model, `rows` is None, and no `queries` means the model's own rows.
    Sent without one, no `rows` means the queries themselves.
    """

    queries: Table | None = None
    rows: Table | None = None
    metric: MetricChoice = UNCHOSEN

    def __post_init__(self) -> None:
        if self.rows is not None:
            require_cells(self.rows)

    @classmethod
    def between(cls, a: Any, b: Any, metric: MetricChoice) -> "PairwiseRequest":
        """The request behind `pairwise(a, b)`."""
        if b is None:
            return cls(as_table(a, "rows"), None, metric)
        return cls(as_table(a, "queries"), as_table(b, "rows"), metric)


def _as_include(given: Any) -> tuple[str, ...]:
    if given is None or (isinstance(given, tuple) and not given):
        return ()
    names = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple([one_of("include", name, INCLUDABLE) for name in names])
