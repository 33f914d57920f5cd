"""From `--where` flags to the filter that a model takes."""

import csv
import re
from collections.abc import Sequence

from vicinal.cli.console import listed
from vicinal.cli.reading.columns import folded
from vicinal.cli.reading.keys import BOOLEANS, WHOLE
from vicinal.cli.reading.sheet import composed
from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.keys import ID_TAG
from vicinal.values.model import Model

_OPERATORS = {"!=": "not", ">=": "gte", "<=": "lte", "==": "in", "=": "in", ">": "gt", "<": "lt"}
_CONDITION = re.compile(rf"(.+?)({'|'.join(_OPERATORS)})(.+)", re.DOTALL)


def read_where(conditions: Sequence[str], model: Model) -> dict[str, dict[str, list[object]]]:
    """Each value is read as the type that its tag has in the model."""
    if not conditions:
        return {}
    blank = model.get([])
    columns = {ID_TAG: blank.ids, **blank.tags}
    where: dict[str, dict[str, list[object]]] = {}
    for condition in conditions:
        if not (found := _CONDITION.fullmatch(composed(condition))):
            raise InvalidInput(
                f"--where takes a condition such as color=red,blue or 'year>=2020', not {quoted(condition)}"
            )
        tag, operator = found[1].strip(), _OPERATORS[found[2]]
        if (
            tag not in columns
            and len(alike := [name for name in columns if folded(name) == folded(tag)]) == 1
        ):
            [tag] = alike
        if tag not in columns:
            raise InvalidInput(
                f"--where: there is no tag {quoted(tag)}, only {listed(list(columns))}; "
                "--tag makes a column one when the model is fitted"
            )
        if operator in where.setdefault(tag, {}):
            raise InvalidInput(f"--where has {found[2]} twice for {quoted(tag)}: list values with commas")
        [texts] = csv.reader([found[3].replace("\n", " ")], skipinitialspace=True)
        where[tag][operator] = [_value(text.strip(), tag, columns[tag].dtype.kind) for text in texts]
    return where


def _value(text: str, tag: str, kind: str) -> object:
    if kind == "O":
        return text
    try:
        return BOOLEANS[text.lower()] if kind == "b" else int(text) if WHOLE.fullmatch(text) else float(text)
    except (KeyError, ValueError):
        wanted = "true or false" if kind == "b" else "a number"
        raise InvalidInput(
            f"--where compares {quoted(tag)} with {quoted(text)}, but that must be {wanted}"
        ) from None
