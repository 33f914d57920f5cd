"""Warnings about a file that can be fitted, but likely not as its owner meant."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from vicinal.cli.console import note
from vicinal.values.diagnosis import SWAMPING_SHARE, are_coordinates
from vicinal.values.errors import quoted
from vicinal.values.table import Array

_SAMPLE_CELLS = 2**20
_COUNTING_SHARE = 0.9  # A counter may start again for each group, or lose skipped rows.
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|index|key))$|[a-z]I[dD]$")


def warn_of_ids(names: Sequence[str], values: Array, are_codes: Sequence[bool]) -> None:
    head = values[:1000].astype(np.float64)
    is_whole = (head == np.round(head)).all(axis=0)
    steps = np.count_nonzero(head[1:] == head[:-1] + 1, axis=0)
    counts_up = steps >= max(_COUNTING_SHARE * (len(head) - 1), 4)
    for place in np.flatnonzero(is_whole).tolist():
        if counts_up[place] or are_codes[place] or _ID_NAME.search(names[place]):
            name = shlex.quote(names[place])
            as_id = f"--id {name} or " if len(np.unique(head[:, place])) == len(head) else ""
            note(f"Warning: {quoted(names[place])} looks like an id. Use {as_id}--ignore {name}.")


def warn_of_swamping(names: Sequence[str], values: Array, are_codes: Sequence[bool]) -> None:
    sample = values[:: values.size // _SAMPLE_CELLS + 1].astype(np.float64)
    spreads = (sample / (np.abs(sample).max() or 1)).var(axis=0)
    if np.count_nonzero(spreads) > 1 and (share := spreads.max() / spreads.sum()) > SWAMPING_SHARE:
        place = int(spreads.argmax())
        remedy = "--standardize gives each the same weight."
        if are_codes[place]:
            remedy = "Its leading zeros suggest a code, which should be left out."
        elif are_coordinates(names):
            remedy = (
                "These look like degrees: with latitude first, "
                "--metric haversine --metric-plugin haversine=vicinal.core:haversine measures kilometers."
            )
        swamping = f"has {share:.1%} of the variance, so it swamps the other features"
        note(f"Warning: {quoted(names[place])} {swamping}. {remedy}")


def warn_of_respellings(labels: Iterable[object]) -> None:
    seen: dict[str, str] = {}
    for label in sorted(label for label in set(labels) if isinstance(label, str) and len(label) > 1):
        first = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip(".\0"), label)
        if first != label:
            note(f"Warning: the labels {quoted(first)} and {quoted(label)} count as two classes.")
            return
