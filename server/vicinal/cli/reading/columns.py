"""What each column of a file is for."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from vicinal.cli.console import listed
from vicinal.cli.reading.sheet import Sheet, composed
from vicinal.values.errors import InvalidInput, quoted


@dataclass(frozen=True)
class Roles:
    """The flags that name columns, as they were typed, and what to do about gaps."""

    label: str | None = None
    target: tuple[str, ...] = ()
    id: str | None = None
    tag: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    drop_incomplete: bool = False
    keep_na: bool = False


@dataclass(frozen=True)
class Choice:
    """The positions of the columns in use. For queries the choice `is_fixed` by the model."""

    features: Sequence[int]
    label: int | None = None
    targets: Sequence[int] = ()
    id: int | None = None
    tags: dict[str, int] = field(default_factory=dict)
    is_fixed: bool = False


class Finder:
    """Finds a sheet's columns by name: as typed, or else in any case. A vector's name finds its items."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._exact, self._loose = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
        self._vectors = defaultdict[str, list[int]](list)
        for place, name in enumerate(sheet.columns):
            self._exact[name].append(place)
            self._loose[folded(name)].append(place)
            if name.endswith("]"):
                self._vectors[name.rpartition("[")[0]].append(place)

    def find(self, name: str) -> list[int]:
        return self._exact.get(name) or self._loose.get(folded(name)) or self._vectors.get(name, [])

    def split(self, lists: Iterable[str]) -> list[str]:
        """The names in comma-separated lists. A column's own name may hold a comma."""
        return [name for text in lists for name in ([text] if self.find(text) else text.split(","))]

    def present(self, lists: Iterable[str | None]) -> list[int]:
        return [place for name in self.split(filter(None, lists)) for place in self.find(name)]

    def all_of(self, lists: Iterable[str], flag: str) -> list[int]:
        for name in (names := self.split(lists)):
            if not self.find(name):
                headless = "" if self._sheet.has_header else ", since it has no header"
                raise InvalidInput(
                    f"{flag}: {self._sheet.name} has no column {quoted(name)}; "
                    f"its columns are {listed(self._sheet.columns)}{headless}"
                )
        return list(dict.fromkeys(self.present(names)))

    def one(self, name: str | None, flag: str) -> int | None:
        if name is None:
            return None
        if len(places := self.all_of([name], flag)) > 1:
            raise InvalidInput(
                f"{flag} takes one column, but {quoted(name)} names {len(places)} in {self._sheet.name}"
            )
        return places[0]


def choose_for_fit(sheet: Sheet, roles: Roles) -> Choice:
    """The features are `--columns`, or else all that have no other use. A tag can have another use too."""
    if roles.label is not None and roles.target:
        raise InvalidInput("give --label (to classify) or --target (for regression), not both")
    finder = Finder(sheet)
    label, id_ = finder.one(roles.label, "--label"), finder.one(roles.id, "--id")
    targets = finder.all_of(roles.target, "--target")
    taken = {label, id_, *targets, *finder.all_of(roles.ignore, "--ignore")}
    features = finder.all_of(roles.columns, "--columns")
    if both := [sheet.columns[place] for place in features if place in taken]:
        raise InvalidInput(f"--columns makes {listed(both)} a feature, but another flag names it too")
    tags = {sheet.columns[place]: place for place in finder.all_of(roles.tag, "--tag")}
    features = features or _others(sheet, {*taken, *tags.values()})
    if not features:
        raise InvalidInput(f"no column of {sheet.name} is left to be a feature")
    return Choice(features, label, targets, id_, tags)


def match_by_name(sheet: Sheet, features: Sequence[str]) -> list[int]:
    """Where a file of queries has each of a model's features."""
    finder = Finder(sheet)
    if lacking := [name for name in features if not finder.find(name)]:
        raise InvalidInput(
            f"{sheet.name} lacks the features {listed(lacking)}; its columns are {listed(sheet.columns)}"
        )
    places = [place for name in features for place in finder.find(name)]
    if not len(features) == len(places) == len(set(places)):
        raise InvalidInput(f"{sheet.name} does not have one column for each feature: give each its own name")
    return places


def unclaimed(sheet: Sheet, roles: Roles) -> list[int]:
    """The columns that no flag sets aside. A file of queries need not have those that the flags name."""
    finder = Finder(sheet)
    taken = set(finder.present([roles.label, roles.id, *roles.target, *roles.tag, *roles.ignore]))
    return finder.present(roles.columns) or _others(sheet, taken)


def _others(sheet: Sheet, taken: Iterable[int | None]) -> list[int]:
    unused = {*taken, *sheet.indexes}
    return [place for place in range(len(sheet.columns)) if place not in unused]


def folded(name: str) -> str:
    return composed(name).strip().casefold()
