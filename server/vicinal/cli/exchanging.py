"""A model's rows as the columns of a file: `export` writes them, and `upsert` knows them by these names."""

import math
import shlex
from dataclasses import replace

from vicinal.cli.console import listed
from vicinal.cli.reading.columns import Choice, Finder, Roles, choose_for_fit, match_by_name
from vicinal.cli.reading.sheet import Sheet
from vicinal.cli.writing.formats import Block, distinct
from vicinal.values.changes import StoredRows
from vicinal.values.errors import InvalidInput
from vicinal.values.results import ModelInfo


def exported(stored: StoredRows, info: ModelInfo) -> tuple[list[str], Block]:
    own = _own_columns(stored, info)
    features = info.feature_names or [f"feature_{place + 1}" for place in range(info.columns)]
    outcomes = [each for each in (stored.labels, stored.targets) if each is not None]
    names = [own.id, *features, own.label, *own.target, *own.tag]
    return list(filter(None, names)), [stored.ids, stored.rows, *outcomes, *stored.tags.values()]


def choose_for_upsert(sheet: Sheet, roles: Roles, blank: StoredRows, info: ModelInfo) -> Choice:
    """A role that no flag gives goes to the column that `export` would write for it, if there is one."""
    own, finder = _own_columns(blank, info), Finder(sheet)
    taken = set(finder.present([roles.id, roles.label, *roles.target, *roles.ignore]))

    def present(*names: str | None) -> tuple[str, ...]:
        return tuple(name for name in names if name and set(finder.find(name)) - taken)

    roles = replace(
        roles,
        id=roles.id or next(iter(present(own.id)), None),
        label=roles.label or next(iter(present(own.label)), None),
        target=roles.target or present(*own.target),
        tag=roles.tag
        or tuple(name for names in zip(own.tag, info.tags, strict=True) for name in present(*names)[:1]),
    )
    choice = choose_for_fit(sheet, roles)
    spellings = {
        place: name for name, column in zip(info.tags, own.tag, strict=True) for place in finder.find(column)
    }
    tags = {spellings.get(place, name): place for name, place in choice.tags.items()}
    if not (info.feature_names and sheet.has_header):
        return replace(choice, tags=tags, is_fixed=True)
    features = match_by_name(sheet, info.feature_names)
    if extra := [sheet.columns[place] for place in choice.features if place not in features]:
        raise InvalidInput(
            f"{sheet.name} has the columns {listed(extra)}, which are not features of the model: give each "
            f"to --id, --label or --target, or use --ignore {shlex.quote(','.join(extra[:12]))}"
        )
    return replace(choice, features=features, tags=tags, is_fixed=True)


def _own_columns(stored: StoredRows, info: ModelInfo) -> Roles:
    """The names of the columns beside the features. A feature keeps its name, and so does a tag if it can."""
    features, targets = info.feature_names or (), list[str]()
    if stored.targets is not None:
        count = math.prod(stored.targets.shape[1:])
        targets = ["target"] if count == 1 else [f"target_{place + 1}" for place in range(count)]
    names = distinct([*features, *info.tags, "id", "label", *targets])[len(features) :]
    id_, label, *targets = names[len(info.tags) :]
    return Roles(label if info.has_labels else None, tuple(targets), id_, tuple(names[: len(info.tags)]))
