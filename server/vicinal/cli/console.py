"""What is said on standard error: notes and progress bars."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from vicinal.values.errors import quoted

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MOST_LISTED = 12
_bar_erasers: list[Callable[[], None]] = []


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROLS.sub(lambda control: repr(control[0])[1:-1], text)


def note(message: str) -> None:
    click.echo(printable(message), err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(map(quoted, names[:_MOST_LISTED])) + (f" and {more:,} more" if more > 0 else "")


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, float], Any]]:
    """Give a `report(done, total)`. Its bar appears only on a terminal, and only after a second."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=printable(title), total=1, bar_format=layout, delay=1, leave=False) as bar:
        _bar_erasers.append(bar.clear)
        try:
            yield lambda done, total: bar.update(done / max(total, 1) - bar.n)
        finally:
            _bar_erasers.remove(bar.clear)


def erase_bars() -> None:
    """Make way for results on the terminal. A bar comes back, below them, at its next report."""
    for erase in _bar_erasers:
        erase()
