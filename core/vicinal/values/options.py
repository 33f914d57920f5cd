"""Checks of single options, each of which returns the value in its plain Python type."""

import inspect
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from numbers import Integral, Real

import numpy as np

from vicinal.values.errors import InvalidInput, quoted


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Integral):
        raise InvalidInput(f"{name} must be a whole number, not {quoted(value)}")
    number = int(value)
    if number < least:
        raise InvalidInput(f"{name} must be at least {least}, not {quoted(number)}")
    if number >= 2**63:
        raise InvalidInput(f"{name} must be below 2**63, not {quoted(number)}")
    return number


def real_number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InvalidInput(f"{name} must be a number, not {quoted(value)}")
    try:
        number = float(value)
    except OverflowError:
        raise InvalidInput(f"{name} is too large for float64: {quoted(value)}") from None
    if math.isnan(number):
        raise InvalidInput(f"{name} must be a number, not NaN")
    return number


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InvalidInput(f"{name} must be True or False, not {quoted(value)}")
    return bool(value)


def one_of(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InvalidInput(f"{name} must be one of {', '.join(choices)}, not {quoted(value)}")
    return value


def refuse_unknown(
    given: Iterable[str], call: Callable[..., object] | str, also: Collection[str] = ()
) -> None:
    """Make a misspelled keyword the same kind of error as a wrong value.

    `call` is the function that was given them, or words for what it takes. It takes `also` too.
    """
    for name in given:
        if name not in also:
            known = call if isinstance(call, str) else ", ".join([*_parameters_of(call), *also])
            raise InvalidInput(f"this call has no option {quoted(name)}; it takes {known}")


def _parameters_of(call: Callable[..., object]) -> list[str]:
    return [
        name for name, each in inspect.signature(call).parameters.items() if each.kind != each.VAR_KEYWORD
    ]
