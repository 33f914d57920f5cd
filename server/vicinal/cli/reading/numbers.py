"""How numbers are spelled in text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vicinal.cli.reading.sheet import MISSING, SPACES

THIN_SPACES = "\xa0\u202f"
NUMBER = re.compile(rf"[-+]?[.,]?[0-9][0-9.,{THIN_SPACES}]*([eE][-+]?[0-9]+)?")
# 1,234 is a little above one, or above a thousand.
TWO_READINGS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


@dataclass(frozen=True)
class Notation:
    """The decimal mark, and whether the other mark or a no-break space may group thousands."""

    decimal: str = "."
    grouped: bool = False

    def sql(self, text: str) -> str:
        """SQL for the number in `text`, under the rules of `Sheet.read`."""
        other = ".,".replace(self.decimal, "") + THIN_SPACES
        digits = text
        if self.grouped:
            thousands = f" *[-+]?[1-9][0-9]{{0,2}}([{other}][0-9]{{3}})+([{self.decimal}][0-9]*)? *"
            digits = f"if(regexp_full_match({text}, '{thousands}'), translate({text}, '{other}', ''), {text})"
        if self.decimal == ",":
            digits = f"replace(replace({digits}, '.', '?'), ',', '.')"
        words = {"true": "1", "false": "0"} | {word.lower(): "nan" for word in MISSING}
        meanings = ", ".join(f"'{word}': '{number}'" for word, number in words.items())
        return (
            # DuckDB alone would read the code 1_2 as twelve.
            f"coalesce(if(contains({text}, '_'), NULL, try_cast({digits} AS DOUBLE)), "
            f"MAP {{{meanings}}}[lower(trim(coalesce({text}, ''), '{SPACES}'))]::DOUBLE, 'inf')"
        )


PLAIN = Notation()


def notation_of(numbers: Sequence[str]) -> Notation | None:
    """The notation that these numbers show, if any does. Where they disagree, commas will be refused."""
    clear = [number for number in numbers if not TWO_READINGS.fullmatch(number)]
    marks = {found[1] for number in clear if (found := re.search(r"([.,])[^.,]*$", number))}
    grouped = len(marks) < 2 and any(re.search(rf"[{THIN_SPACES}]|\..*,|,.*\.", number) for number in clear)
    return Notation("," if marks == {","} else ".", grouped) if marks else None
