"""The settings that every numba function shares, and the way it calls a routine."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

from vicinal.core.machine.cache import cache_directory
from vicinal.core.machine.lanes import I8, Pointer, recorder

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they can do without reference counts, which cost atomics in every call.
_OPTIONS = {"fastmath": False, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

KERNELS: list[Any] = []


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A damaged file or a full disk only costs time. numba's own cache would fail every start."""

    def load_overload(self, *key: Any) -> Any:
        try:
            # numba's public way first imports all that compiling needs, which takes a fifth of a second.
            return self._load_overload(*key)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with suppress(Exception):
            super().save_overload(*entry)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL, and is cached."""
    KERNELS.append(numba.njit(function, nogil=True, **_OPTIONS))
    if directory := cache_directory(function.__module__):
        # numba has no setting for one function's cache.
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(directory)
        try:
            KERNELS[-1]._cache = _ForgivingCache(function)
        finally:
            numba.config.CACHE_DIR = usual
    return cast(Function, KERNELS[-1])


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It becomes part of its callers."""
    return cast(Function, numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS))


def shared(function: Function) -> Function:
    """Like `inner`, for a function that is too long to copy into each place that calls it."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def plain_or_inner(function: Function) -> Function:
    """Leave a function as it is for Python, and let kernels call it too."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def _call(_: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        passed = []
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[1]), strict=True):
            if isinstance(kind, types.Array):
                passed.append(context.make_array(kind)(context, builder, value).data)
            else:
                widest = types.float64 if isinstance(kind, types.Float) else types.int64
                passed.append(context.cast(builder, value, kind, widest))
        shape = ir.FunctionType(ir.IntType(64), [each.type for each in passed])
        return builder.call(builder.inttoptr(values[0], shape.as_pointer()), passed)

    return types.int64(types.int64, arguments), emit


def _lowest_bit(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, values: builder.cttz(
        values[0], cgutils.true_bit
    )


def _prefetch(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        recorder.set(builder)
        first = context.make_array(array)(context, builder, values[0]).data
        Pointer(builder.bitcast(first, I8.as_pointer()), I8).prefetch(1)

    return types.void(array), emit


prefetch: Callable[[Any], None] = intrinsic(_prefetch)
"""Start fetching an array's first cache line."""

call: Callable[[int, tuple[Any, ...]], int] = intrinsic(_call)
"""Run the routine at an address. Arrays go as pointers to their first element; nothing is checked."""

lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
"""The place of the lowest set bit."""
