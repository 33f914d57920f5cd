"""A filter on ids and tags, such as `{"color": "red", "size": [1, 2], "year": {"gte": 2020}}`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.keys import as_list, as_tag_values
from vicinal.values.options import one_of
from vicinal.values.table import Array

OPERATORS = ("in", "not", "gt", "gte", "lt", "lte")


@dataclass(frozen=True, eq=False)
class Condition:
    """`in` and `not` take any number of values, and the others take one."""

    tag: str
    operator: str
    values: Array

    @classmethod
    def checked(cls, tag: object, operator: object, given: Any) -> "Condition":
        if not isinstance(tag, str):
            raise InvalidInput(f"where must name each tag as text, not {quoted(tag)}")
        operator = one_of(f"a condition on {quoted(tag)}", operator, OPERATORS)
        try:
            values = as_tag_values(as_list(given), "value")
        except InvalidInput:
            raise InvalidInput(
                f"where cannot compare {quoted(tag)} with {quoted(given)}: "
                "give text, finite numbers or booleans, all of one kind"
            ) from None
        if operator not in ("in", "not") and len(values) != 1:
            raise InvalidInput(f"{operator} compares {quoted(tag)} with one value, not {len(values)}")
        return cls(tag, operator, values)


Where: TypeAlias = tuple[Condition, ...]
"""A row matches if all the conditions hold."""


def as_where(given: Any) -> Where:
    if given is None:
        return ()
    if not isinstance(given, Mapping):
        raise InvalidInput(f'where must map tags to conditions, as {{"color": "red"}}, not {quoted(given)}')
    conditions = []
    for tag, wanted in given.items():
        tests = wanted if isinstance(wanted, Mapping) else {"in": wanted}
        if not tests:
            raise InvalidInput(f"the condition on {quoted(tag)} is empty: use {', '.join(OPERATORS)}")
        conditions += [Condition.checked(tag, operator, values) for operator, values in tests.items()]
    return tuple(conditions)
