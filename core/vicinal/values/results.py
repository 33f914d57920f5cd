"""What the operations return."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vicinal.values.errors import LimitExceeded
from vicinal.values.table import Array

BLOCK_BYTES = 2**25
"""A long answer is made in blocks of whole queries, of about this size."""


@dataclass(frozen=True)
class ModelInfo:
    """A model's description. One that was fitted through `core` has the name ""."""

    name: str
    rows: int
    columns: int
    feature_names: tuple[str, ...] | None
    metric: str
    p: float | None
    standardize: bool
    has_labels: bool
    has_targets: bool
    version: int
    bytes: int
    pca: int | None = None
    """How many principal components it measures, which explain `variance_share` of the variance."""
    whiten: bool = False
    variance_share: float | None = None
    tags: tuple[str, ...] = ()
    unavailable: str | None = None
    """Why a server cannot serve it. Only `name` and `version` are then known."""
    shards: int | None = None

    @classmethod
    def of_unavailable(cls, name: str, version: int, reason: str) -> "ModelInfo":
        return cls(name, 0, 0, None, "", None, False, False, False, version, 0, unavailable=reason)


@dataclass(frozen=True)
class ServerInfo:
    """A server's release, the metrics that it knows and its limits by name."""

    release: str
    metrics: tuple[str, ...]
    limits: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Neighbors:
    """Each query's neighbors, nearest first. It unpacks as `distances, ids`.

    A search by `k` gives arrays of queries × k; one by radius gives lists with an array for each query.
    `tags` maps each tag's name to its values, in the same shape.
    """

    distances: Any
    ids: Any
    labels: Any = None
    targets: Any = None
    version: int = 0
    tags: dict[str, Any] | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.distances, self.ids))

    def __getitem__(self, index: int) -> Any:
        return (self.distances, self.ids)[index]


class Hits(NamedTuple):
    """The neighbors of consecutive queries, end to end: the first query's are the first `counts[0]`."""

    counts: Array
    distances: Array
    ids: Array
    labels: Array | None = None
    targets: Array | None = None
    version: int = 0
    tags: dict[str, Array] | None = None

    @classmethod
    def join(cls, blocks: Iterable["Hits"]) -> "Hits":
        parts = list(blocks)
        if len(parts) == 1:
            return parts[0]
        arrays = join_arrays(parts, ("counts", "distances", "ids", "labels", "targets"))
        return parts[0]._replace(
            **arrays, tags=parts[0].tags and join_tags([part.tags or {} for part in parts])
        )

    def by_query(self, k: int | None) -> Neighbors:
        """Shape the hits as queries × k, or without `k` as lists.

        A filter can leave fewer than `k`. If it leaves some queries fewer than others, they are lists too.
        """
        counts, distances, ids, labels, targets, version, tags = self
        if k is not None and len(distances) < k * len(counts):
            k = int(counts[0]) if (counts == counts[0]).all() else None
        spans = list(pairwise([0, *np.cumsum(counts).tolist()])) if k is None else []

        def shaped(flat: Array) -> Any:
            if k is None:
                return [flat[start:stop] for start, stop in spans]
            return flat.reshape((len(counts), k, *flat.shape[1:]))

        return Neighbors(
            shaped(distances),
            shaped(ids),
            None if labels is None else shaped(labels),
            None if targets is None else shaped(targets),
            version,
            tags and {name: shaped(values) for name, values in tags.items()},
        )


@dataclass(frozen=True, eq=False)
class Prediction:
    """A label or targets for each query. With labels, `probabilities` is queries × sorted `classes`.

    Where an array is expected, as in `prediction == truth`, it stands for its `values`.
    """

    values: Array
    classes: Array | None = None
    probabilities: Array | None = None
    version: int = 0

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def __eq__(self, other: object) -> Any:
        return self.values == other

    def __ne__(self, other: object) -> Any:
        return self.values != other

    @classmethod
    def join(cls, blocks: Iterable["Prediction"]) -> "Prediction":
        parts = list(blocks)
        return (
            parts[0]
            if len(parts) == 1
            else replace(parts[0], **join_arrays(parts, ("values", "probabilities")))
        )


@dataclass(frozen=True, eq=False)
class DistanceTable:
    """A float64 table that is computed or received as it is read, from top to bottom, once.

    `fill(out)` writes the next `len(out)` rows into `out`, so that no reader needs a second copy.
    """

    shape: tuple[int, int]
    fill: Callable[[Array], None]
    version: int = 0

    def whole(self) -> Array:
        size = 8 * self.shape[0] * self.shape[1]
        try:
            table = np.empty(self.shape)
        except MemoryError:
            raise LimitExceeded(
                f"a table of {self.shape[0]} × {self.shape[1]} distances takes {size:,} bytes, "
                "more than this machine can give: read it with pairwise_blocks"
            ) from None
        self.fill(table)
        return table

    def blocks(self, block_bytes: int = BLOCK_BYTES) -> Iterator[Array]:
        rows, columns = self.shape
        step = max(1, block_bytes // (8 * max(columns, 1)))
        for start in range(0, rows, step):
            block = np.empty((min(step, rows - start), columns))
            self.fill(block)
            yield block


def join_tags(parts: Sequence[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def join_arrays(parts: Sequence[object], names: Sequence[str]) -> dict[str, Any]:
    present = [name for name in names if getattr(parts[0], name) is not None]
    return {name: np.concatenate([getattr(part, name) for part in parts]) for name in present}
