"""Finding the rows that a `where` keeps."""

import operator
from bisect import bisect_left, bisect_right
from dataclasses import replace
from functools import reduce

import numpy as np

from vicinal.core.search.masks import Mask
from vicinal.core.stored.columns import Ids, places_among
from vicinal.core.stored.kinds import require_kind
from vicinal.core.stored.records import Records
from vicinal.core.stored.segment import Segment
from vicinal.core.stored.sifting import sifted
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.keys import ID_TAG, as_ids
from vicinal.values.table import Array
from vicinal.values.where import Condition, Where

_COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def checked_against(where: Where, blank: Records) -> Where:
    return tuple(_checked(condition, blank) for condition in where)


def matching(segment: Segment, where: Where) -> Segment:
    """The segment with every other row masked too."""
    mask = segment.mask
    for tag in dict.fromkeys(condition.tag for condition in where):
        conditions = [condition for condition in where if condition.tag == tag]
        if tag == ID_TAG:
            flags = reduce(operator.iand, (_of_ids(segment.ids, each) for each in conditions))
            mask = Mask.of_words(mask.words & Mask.of(flags).words)
        else:
            distinct, codes, _ = segment.tags[tag]
            passes = reduce(operator.iand, (_of_sorted(distinct, each) for each in conditions))
            mask = sifted(mask, codes, passes, segment.index.cpu)
    return replace(segment, mask=mask)


def unknown_tag(name: str, blank: Records) -> InvalidInput:
    known = f"it has {quoted(list(blank.tags))}" if blank.tags else "it was fitted without tags"
    return InvalidInput(f"this model has no tag {quoted(name)}: {known}")


def _checked(condition: Condition, blank: Records) -> Condition:
    tag, values = condition.tag, condition.values
    if tag == ID_TAG:
        require_kind(values := as_ids(values), blank.ids, "ids")
        return replace(condition, values=values if len(values) else blank.ids)
    if tag not in blank.tags:
        raise unknown_tag(tag, blank)
    require_kind(values, held := blank.tags[tag], f"{quoted(tag)} tags")
    if held.dtype == np.float32 and values.dtype.kind == "f":  # 0.1 means the 0.1 that is there.
        with np.errstate(over="ignore"):
            values = values.astype(np.float32)
    return replace(condition, values=values)


def _of_ids(ids: Ids, condition: Condition) -> Array:
    if ids.are_ascending:
        return _of_sorted(ids.all, condition)
    if condition.operator in _COMPARISONS:
        bound = condition.values if ids.all.dtype == object else condition.values.item()
        return np.asarray(_COMPARISONS[condition.operator](ids.all, bound))
    return _listed(len(ids.all), ids.find(condition.values)[1], condition)


def _of_sorted(distinct: Array, condition: Condition) -> Array:
    """Whether each distinct value passes. Python compares an integer with a float exactly."""
    count = len(distinct)
    if condition.operator not in _COMPARISONS:
        return _listed(count, places_among(distinct, condition.values)[1], condition)
    bisect = bisect_left if condition.operator in ("gte", "lt") else bisect_right
    edge = bisect(range(count), condition.values.item(), key=distinct.item)
    flags = np.zeros(count, bool)
    flags[slice(edge, None) if condition.operator in ("gt", "gte") else slice(edge)] = True
    return flags


def _listed(count: int, places: Array, condition: Condition) -> Array:
    flags = np.full(count, condition.operator == "not")
    flags[places] = condition.operator == "in"
    return flags
