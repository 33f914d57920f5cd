"""From a request to a `Change`. Whatever can refuse a write does so here."""

from collections.abc import Callable

import numpy as np

from vicinal.core.segments import Segments
from vicinal.core.stored.kinds import as_held, keys_as_held
from vicinal.core.stored.matching import unknown_tag
from vicinal.core.stored.records import LAST_ID, Change, id_after
from vicinal.values.changes import DeleteRequest, UpsertRequest
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.table import Array


def plan_delete(segments: Segments, request: DeleteRequest) -> Change:
    positions = segments.find(request.ids)
    removed = np.unique(segments.sequences_at(positions[positions >= 0]))
    return Change.of(segments.blank, removed, segments.next_sequence, segments.next_id)


def plan_upsert(segments: Segments, request: UpsertRequest, rows: Array) -> Change:
    """`rows` are the request's, checked and in the model's order of columns."""
    blank, start = segments.blank, segments.next_sequence
    _refuse_what_was_not_fitted(segments, request)
    ids = keys_as_held(
        _new_ids(segments, len(rows)) if request.ids is None else request.ids, blank.ids, "ids"
    )
    positions = segments.find(ids)

    def kept(noun: str, take: Callable[[Array], Array]) -> Array:
        if (positions < 0).any():
            raise InvalidInput(f"row {np.argmin(positions)} is new, so it needs its {noun}: give one a row")
        return take(positions)

    labels, targets, tags = request.labels, request.targets, {}
    if blank.labels is not None:
        labels = kept("label", segments.labels_at) if labels is None else labels
        labels = keys_as_held(labels, blank.labels, "labels")
    if blank.targets is not None:
        targets = kept("target", segments.targets_at) if targets is None else targets
        targets = _shaped(targets, blank.targets)
    for name in blank.tags:
        if request.tags and name in request.tags:
            tags[name] = _tag_as_held(segments, name, request.tags[name])
        else:
            tags[name] = kept(f"{quoted(name)} tag", lambda at: segments.tag_at(name, at))  # noqa: B023
    return Change(
        as_held(rows, blank.rows),
        np.arange(start, start + len(rows)),
        ids,
        labels,
        targets,
        tags,
        removed=np.sort(segments.sequences_at(positions[positions >= 0])),
        next_sequence=start + len(rows),
        next_id=id_after(ids, segments.next_id),
    )


def _refuse_what_was_not_fitted(segments: Segments, request: UpsertRequest) -> None:
    for kind in ("labels", "targets"):
        if getattr(request, kind) is not None and getattr(segments.blank, kind) is None:
            raise InvalidInput(f"this model has no {kind}: leave them out, or fit it again with {kind}")
    for name in request.tags or ():
        if name not in segments.blank.tags:
            raise unknown_tag(name, segments.blank)


def _new_ids(segments: Segments, count: int) -> Array:
    held, start = segments.blank.ids.dtype, segments.next_id
    if held.kind == "O":
        raise InvalidInput("this model's ids are text, so it cannot make new ones: give ids")
    widest = np.dtype(np.uint64 if held == np.uint64 else np.int64)
    if start + count - 1 > min(np.iinfo(widest).max, LAST_ID - 1):
        raise InvalidInput(f"there are no automatic ids left above {start - 1}: give ids")
    return np.arange(count, dtype=widest) + start


def _shaped(targets: Array, held: Array) -> Array:
    given, fitted = targets[0].size, int(np.prod(held.shape[1:]))
    if given != fitted:
        raise InvalidInput(f"the targets have {given} columns, but this model's have {fitted}")
    return targets.reshape(len(targets), *held.shape[1:])


def _tag_as_held(segments: Segments, name: str, given: Array) -> Array:
    """Whole numbers may be joined by fractions, as long as floats can hold those that are there."""
    held = segments.blank.tags[name]
    values = keys_as_held(given, held, f"{quoted(name)} tags", may_become_floats=True)
    if values.dtype != held.dtype:
        is_safe = segments.tag_fits(name, values.dtype)
        return keys_as_held(given, held, f"{quoted(name)} tags", may_become_floats=is_safe)
    return values
