"""Requests that change stored rows or fetch them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from vicinal.values.conversion import as_table
from vicinal.values.keys import as_ids, one_as_list
from vicinal.values.options import flag
from vicinal.values.requests import check_rows, settle
from vicinal.values.table import Array, Table
from vicinal.values.where import Where


@dataclass(frozen=True, eq=False)
class UpsertRequest:
    """Rows to add, or to put in place of those with the same ids."""

    rows: Table
    ids: Array | None = None
    labels: Array | None = None
    targets: Array | None = None
    tags: dict[str, Array] | None = None

    def __post_init__(self) -> None:
        check_rows(self)

    @classmethod
    def of(cls, rows: Any, ids: Any, labels: Any, targets: Any, tags: Any) -> "UpsertRequest":
        """One row may come flat, with a lone value for each of the rest."""
        labels, targets = (None if each is None else one_as_list(each) for each in (labels, targets))
        if isinstance(tags, Mapping):
            tags = {name: one_as_list(values) for name, values in tags.items()}
        return cls(as_table(rows, "rows", may_be_one_row=True), ids, labels, targets, tags)


@dataclass(frozen=True, eq=False)
class DeleteRequest:
    ids: Array

    def __post_init__(self) -> None:
        settle(self, ids=as_ids(self.ids))


@dataclass(frozen=True, eq=False)
class GetRequest:
    """The rows with these `ids`, or else all in stored order, if they match `where`."""

    ids: Array | None = None
    where: Where = ()
    ids_only: bool = False

    def __post_init__(self) -> None:
        settle(
            self, ids=None if self.ids is None else as_ids(self.ids), ids_only=flag("ids_only", self.ids_only)
        )


@dataclass(frozen=True, eq=False)
class StoredRows:
    """Rows as they were sent, with all that the model holds of each. `tags` is empty if it has none."""

    ids: Array
    rows: Array
    labels: Array | None
    targets: Array | None
    tags: dict[str, Array]
    version: int = 0
