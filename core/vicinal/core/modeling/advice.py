"""A diagnosis's warnings. Each says what is wrong, and the remedy in Python and on the command line."""

from collections.abc import Iterator, Sequence

import numpy as np

from vicinal.values.diagnosis import COLLAPSED_CONTRAST, SWAMPING_SHARE, are_coordinates
from vicinal.values.errors import quoted
from vicinal.values.table import Array

_FEWEST_ROWS_FOR_CONTRAST = 10
_UNEQUAL_CLASSES = 4  # The largest class over the smallest.
_FEW_CATEGORIES, _MANY_CATEGORIES = 4, 64


def of_swamping(shares: Array, names: Sequence[str], standardized: bool) -> Iterator[str]:
    if np.count_nonzero(shares) > 1 and (share := shares.max()) > SWAMPING_SHARE:
        if are_coordinates(names):
            remedy = (
                "These look like degrees, which standardizing would distort: put latitude first, and measure "
                "with metric=core.haversine "
                "(--metric haversine --metric-plugin haversine=vicinal.core:haversine)."
            )
        elif standardized:
            remedy = "The rows are standardized, so check that the queries use the same units for it."
        else:
            remedy = "Fit with standardize=True (--standardize) to give each column the same weight."
        yield (
            f"One column does nearly all the arithmetic: {quoted(names[int(shares.argmax())])} makes up "
            f"{share:.2%} of the squared gaps, so the others hardly count. {remedy}"
        )


def of_contrast(contrast: float, rows: int) -> Iterator[str]:
    if contrast < COLLAPSED_CONTRAST and rows >= _FEWEST_ROWS_FOR_CONTRAST:
        yield (
            f"Contrast has collapsed: the farthest row is typically only {contrast:.0%} farther than the "
            "nearest, so being a neighbor means little. Drop columns that carry no signal, reduce them "
            "with pca= (--pca), or try another metric."
        )


def of_class_sizes(classes: Array, sizes: Array) -> Iterator[str]:
    large, small = int(sizes.argmax()), int(sizes.argmin())
    if sizes[large] >= _UNEQUAL_CLASSES * sizes[small]:
        yield (
            f"The classes are very unequal: {quoted(classes.item(large))} has {sizes[large]:,} rows and "
            f"{quoted(classes.item(small))} has {sizes[small]:,}, so the large one wins votes by numbers "
            "alone. Predict and tune with balanced=True (--balanced)."
        )


def of_measured_values(rows: Array, names: Sequence[str]) -> Iterator[str]:
    """A column looks measured if it has more than a few values with fractions, or if they seldom repeat."""
    ordered = np.sort(rows, axis=0)
    distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1], axis=0)
    has_fractions = (rows != np.round(rows)).any(axis=0)
    is_measured = (distinct > _FEW_CATEGORIES) & (
        has_fractions | (distinct > min(len(rows) / 2, _MANY_CATEGORIES))
    )
    if count := np.count_nonzero(is_measured):
        first = quoted(names[is_measured.argmax()])
        which = f"{first} holds" if count == 1 else f"{count:,} columns, such as {first}, hold"
        yield (
            f"Hamming only asks whether two values are equal, but {which} what look like measured values: "
            "a near miss counts as much as a far one. Use euclidean or manhattan, or bin the values."
        )


def of_zero_rows(ids: Array, queries: Array) -> Iterator[str]:
    """`ids` and `queries` are those that are all zeros, as measured."""
    for zeros, plural, singular in ((ids, "stored rows", "id"), (queries, "queries", "query")):
        if len(zeros):
            yield (
                f"Cosine meets rows of zeros in the {plural} ({len(zeros):,}, starting at {singular} "
                f"{quoted(zeros.item(0))}). They have no direction, so each is at 1 from everything, itself "
                "included. Remove them, or use euclidean."
            )
