"""Where the table starts in a text file or worksheet, and whether it has a header."""

from collections.abc import Sequence
from typing import NamedTuple

from vicinal.cli.reading.layout import Layout
from vicinal.cli.reading.numbers import NUMBER
from vicinal.cli.reading.sheet import MISSING
from vicinal.values.errors import InvalidInput, quoted


class Record(NamedTuple):
    """A row that is not empty, and the line on which it starts."""

    line: int
    cells: list[str]


def split_header(head: Sequence[Record], name: str, layout: Layout) -> tuple[Record | None, Sequence[Record]]:
    """The header, if there is one, and the records under it."""
    if not head:
        raise InvalidInput(f"{name} is empty")
    if layout.skip_lines is None and layout.header is not False:
        head = _without_titles(head)
    has_header = _is_header(head, name, layout) if layout.header is None else layout.header
    return (head[0], head[1:]) if has_header else (None, head)


def _without_titles(head: Sequence[Record]) -> Sequence[Record]:
    """A title is text alone on its line, above a line that names several columns."""
    for place, (_, cells) in enumerate(head):
        if any(cells[1:]) or NUMBER.fullmatch(cells[0]):
            return head if any(map(NUMBER.fullmatch, cells)) else head[place:]
    return head


def _is_header(head: Sequence[Record], name: str, layout: Layout) -> bool:
    """Words head a table; numbers, and words that come again below, are data. The rest is asked about."""
    line, first = head[0]
    numbers = [cell for cell in first if NUMBER.fullmatch(cell)]
    words = {
        place: cell for place, cell in enumerate(first) if cell not in MISSING and not NUMBER.fullmatch(cell)
    }
    repeated = [
        any(cells[place : place + 1] == [word] for _, cells in head[1:]) for place, word in words.items()
    ]
    counts_up = numbers == [str(place) for place in range(len(numbers))]  # As pandas names columns.
    if not numbers and words and not any(repeated):
        return True
    if numbers and counts_up and not first[0]:
        return True
    if numbers and all(repeated) and (words or not counts_up):
        return False
    raise InvalidInput(
        f"line {line} of {name} ({quoted(', '.join(first))}) may be a header or a row: "
        f"say {layout.flag('header')} or {layout.flag('no-header')}, "
        f"or pass over it with {layout.flag('skip-lines')} {line}"
    )
