"""Handing several flags to a command as one argument."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeAlias

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


def group(name: str, kind: type[Any], *flags: Decorator, prefix: str = "") -> Decorator:
    """Add `flags` to a command, which gets them as the argument `name`, a dataclass of that `kind`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathered(**given: Any) -> Any:
            keys = {each.name: prefix.replace("-", "_") + each.name for each in fields(kind)}
            values = {each: given.pop(key) for each, key in keys.items() if key in given}
            return command(**given, **{name: kind(**values, **({"prefix": prefix} if prefix else {}))})

        return stacked(*flags)(gathered)

    return decorate


def stacked(*flags: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda flagged, flag: flag(flagged), reversed(flags), command)
