"""The metrics that an operator adds to a server. A request can name them, and can bring no others."""

import pkgutil
import re
import sys
from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points
from pathlib import Path

from vicinal.values.errors import InvalidInput, quoted
from vicinal.values.metric import METRIC_NAMES, MetricFunction

ENTRY_POINT_GROUP = "vicinal.metrics"

_NAME = re.compile(r"[a-z][a-z0-9_.-]{0,47}")


def from_flags(flags: Iterable[str]) -> dict[str, MetricFunction]:
    """Import each NAME=MODULE:OBJECT, from an installed package or else the working directory."""
    plugins: dict[str, MetricFunction] = {}
    for flag in flags:
        name, _, reference = flag.partition("=")
        if ":" not in reference:
            raise InvalidInput(
                "--metric-plugin takes NAME=MODULE:OBJECT, such as haversine=vicinal.core:haversine, "
                f"not {quoted(flag)}"
            )
        if (directory := str(Path.cwd())) not in sys.path:
            sys.path.append(directory)
        _add(plugins, name, _imported(name, reference))
    return plugins


def with_installed(given: Mapping[str, MetricFunction]) -> dict[str, MetricFunction]:
    """These and the installed entry points, which give way to a given metric of the same name."""
    plugins: dict[str, MetricFunction] = {}
    for name, function in given.items():
        _add(plugins, name, function)
    taken = set(plugins)
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        if entry.name.lower() not in taken:
            _add(plugins, entry.name, _imported(entry.name, f"{entry.module}:{entry.attr}"))
    return plugins


def _imported(name: str, reference: str) -> MetricFunction:
    try:
        function: MetricFunction = pkgutil.resolve_name(reference.strip())
    except Exception as error:
        raise InvalidInput(
            f"cannot load the metric {quoted(name)} from {reference}: {type(error).__name__}: {error}"
        ) from error
    return function


def _add(plugins: dict[str, MetricFunction], given: str, function: MetricFunction) -> None:
    name = str(given).strip().lower()
    if not _NAME.fullmatch(name):
        raise InvalidInput(
            f"a metric cannot be named {quoted(given)}: use a letter, then up to 47 of a-z, 0-9, _, . and -"
        )
    if name in METRIC_NAMES or name in plugins:
        raise InvalidInput(f"there is already a metric named {quoted(name)}: choose another name")
    if not callable(function):
        raise InvalidInput(
            f"the metric {quoted(name)} must be a function (queries, rows) -> table, not {quoted(function)}"
        )
    plugins[name] = function
