"""The entries of a name's log, and the state that they add up to."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, Literal

from msgspec import Meta

from vicinal.core.stored.header import Header
from vicinal.core.stored.records import Change

MOST_WRITES_IN_ENTRY = 256
REMEMBERED_WRITES = 10_000


@dataclass(frozen=True)
class Receipt:
    """What a write did, which is all that its reply needs."""

    version: int
    removed: int = 0
    next_id: int = 0


@dataclass(frozen=True)
class Part:
    """An object that holds changes: a segment, or an entry with small ones.

    It adds `rows` rows of `size` bytes in all, and takes away `removed`.
    """

    key: Annotated[str, Meta(pattern=r"^(log|segments)/[0-9a-f-]+$")]
    writer: str
    rows: int
    removed: int
    size: int


@dataclass(frozen=True)
class Entry:
    """One commit. A "rewrite" and a "sweep" change how rows are stored, and leave `version` as it was."""

    kind: Literal["fit", "change", "drop", "rewrite", "sweep"]
    version: int
    receipts: dict[str, Receipt] = field(default_factory=dict)
    header: Header | None = None
    parts: tuple[Part, ...] = ()
    changes: tuple[Change, ...] = ()
    replaced: tuple[Part, ...] = ()
    model: str = ""
    writer: str = ""

    @property
    def starts_afresh(self) -> bool:
        return self.kind in ("fit", "drop")


@dataclass
class Manifest:
    """The state after entry `number`. It is a model if it has a `header`, with the changes in `parts`.

    A segment that was begun before entry `fence` can no longer be committed.
    """

    model: str
    number: int = 0
    version: int = 0
    fence: int = 0
    header: Header | None = None
    parts: list[Part] = field(default_factory=list)
    receipts: dict[str, Receipt] = field(default_factory=dict)
    damage: str | None = None

    def apply(self, entry: Entry) -> list[Part]:
        """Take in the next entry, and return the parts that it retires."""
        self.number, self.version = self.number + 1, entry.version
        self.receipts.update(entry.receipts)
        for oldest in list(islice(self.receipts, max(len(self.receipts) - REMEMBERED_WRITES, 0))):
            del self.receipts[oldest]
        if entry.kind in ("drop", "sweep"):
            self.fence = self.number
        if entry.starts_afresh:
            self.header, self.damage = entry.header, None
        place = slice(None) if entry.starts_afresh else self.place_of(entry.replaced)
        if place is None:
            self.damage = self.damage or f"entry {self.number} of its log replaces parts that it never had"
            return []
        retired, self.parts[place] = self.parts[place], entry.parts
        return retired

    def skip_to(self, number: int, damage: str) -> None:
        """Pass over what cannot be read, and take the highest version that it could have held."""
        self.number, self.version = number, number * MOST_WRITES_IN_ENTRY
        self.damage = self.damage or damage

    def place_of(self, run: tuple[Part, ...]) -> slice | None:
        """Where these consecutive parts are. No parts are found at the end."""
        start = self.parts.index(run[0]) if run and run[0] in self.parts else len(self.parts)
        place = slice(start, start + len(run))
        return place if tuple(self.parts[place]) == run else None
