"""Which rows are held out together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vicinal.values.errors import InvalidInput
from vicinal.values.table import Array
from vicinal.values.tuning import NEVER_HELD_OUT


@dataclass(frozen=True, eq=False)
class Split:
    """Positions of rows. If `leaves_one_out`, both are all the rows, and each is asked without itself."""

    training: Array
    held_out: Array
    leaves_one_out: bool = False


@dataclass(frozen=True, eq=False)
class Folds:
    """`numbers` has each row's fold."""

    numbers: Array
    leave_one_out: bool = False

    @classmethod
    def of(cls, asked: int | str | Array, rows: int, classes: Array | None, seed: int) -> "Folds":
        if rows < 2:
            raise InvalidInput(f"tuning needs at least 2 rows, and the model has {rows}")
        if isinstance(asked, str):
            return cls(np.arange(rows), leave_one_out=True)
        if isinstance(asked, int):
            if asked > rows:
                raise InvalidInput(f"folds is {asked}, but the model has {rows} rows: lower folds")
            return cls(_dealt(asked, rows, classes, seed))
        if len(asked) != rows:
            raise InvalidInput(f"there are {len(asked)} fold numbers for {rows} rows: give one a row")
        if asked.min() == asked.max():
            raise InvalidInput(f"every row is in fold {asked[0]}: give at least two different numbers")
        return cls(asked)

    def fewest_training_rows(self) -> int:
        _, sizes = np.unique(self.numbers[self.numbers != NEVER_HELD_OUT], return_counts=True)
        return len(self.numbers) - int(sizes.max())

    def splits(self) -> Iterator[Split]:
        if self.leave_one_out:
            yield Split(self.numbers, self.numbers, leaves_one_out=True)
            return
        for number in np.setdiff1d(self.numbers, NEVER_HELD_OUT):
            yield Split(np.flatnonzero(self.numbers != number), np.flatnonzero(self.numbers == number))


def _dealt(folds: int, rows: int, classes: Array | None, seed: int) -> Array:
    """Shuffle the rows and deal them round, one class after another."""
    order = np.random.default_rng(seed).permutation(rows)
    if classes is not None:
        # Classes go by where they first appear, so that renaming them changes nothing.
        _, firsts, members = np.unique(classes[order], return_index=True, return_inverse=True)
        order = order[np.argsort(firsts[members], kind="stable")]
    numbers = np.empty(rows, np.int64)
    numbers[order] = np.arange(rows) % folds
    return numbers
