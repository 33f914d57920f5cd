"""The one operation by which threads share an array without a lock."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from vicinal.values.table import Array


def _swap_if(_: Any, array: Any, place: Any, expected: Any, wanted: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        return builder.extract_value(builder.cmpxchg(item, values[2], values[3], "seq_cst"), 1)

    return types.boolean(array, types.int64, types.int64, types.int64), emit


swap_if: Callable[[Array, int, int, int], bool] = intrinsic(_swap_if)
"""Replace the int64 at a place if it is the expected one, and say whether it was."""
