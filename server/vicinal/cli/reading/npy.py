"""NumPy's `.npy` files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vicinal.cli.reading.sheet import Cells, Sheet
from vicinal.values.conversion import as_table
from vicinal.values.errors import InvalidInput


class NpySheet(Sheet):
    def __init__(self, path: Path, name: str, role: str) -> None:
        try:
            cells = np.lib.format.open_memmap(path, "r")  # It never unpickles.
        except (ValueError, EOFError) as error:
            raise InvalidInput(f"{name} is not a whole .npy file of numbers: {error}") from None
        if cells.dtype.kind not in "biuf":
            raise InvalidInput(f"{name} holds {cells.dtype} values: save an array of real numbers")
        self._values = as_table(cells, role).values
        super().__init__(name, None, self._values.shape[1])

    def read(self, numbers: Sequence[int], verbatim: Sequence[int]) -> Cells:
        is_whole = list(numbers) == list(range(len(self.columns)))
        table = self._values if is_whole else self._values.take(list(numbers), axis=1)
        columns = [self._values[:, column] for column in verbatim]
        return table, [np.where(np.isnan(column), np.array(None), column) for column in columns]

    def place(self, row: int) -> str:
        return f"row {row}"
