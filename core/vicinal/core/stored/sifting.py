"""From the codes that pass a filter to a mask, in one pass over the column."""

from functools import reduce
from operator import or_
from typing import Any

import numpy as np
from llvmlite import ir

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.kernels import call, kernel
from vicinal.core.machine.lanes import I8, I64, Variable, constant, span, stack_room, when
from vicinal.core.machine.routines import Int, Longs, routine
from vicinal.core.machine.threads import even_spans, in_parallel
from vicinal.core.search.masks import Mask
from vicinal.values.job import Job
from vicinal.values.table import Array

CODE_TYPES = tuple(map(np.dtype, ("u1", "u2", "u4")))
_RUNS_WORTH_COMPARING = 16
_COMPARISONS_WORTH_A_THREAD = 2**24


def sifted(mask: Mask, codes: Array, passes: Array, cpu: Cpu) -> Mask:
    """The eligible rows whose code is flagged in `passes`."""
    edges, words = np.flatnonzero(np.diff(passes, prepend=False, append=False)), mask.words.copy()
    address = routine(sift, cpu, codes.dtype)

    def sift_some(some: slice) -> None:
        _sift(address, codes[some].view(np.uint8), len(codes[some]), edges, passes, words[some.start // 64 :])

    is_worth_threads = len(codes) * min(len(edges), 2 * _RUNS_WORTH_COMPARING) > _COMPARISONS_WORTH_A_THREAD
    in_parallel(
        sift_some, even_spans(len(codes), len(codes), 64) if is_worth_threads else [slice(0, None)], Job()
    )
    return Mask.of_words(words)


@kernel
def _sift(address: int, codes: Array, count: int, edges: Array, passes: Array, words: Array) -> None:
    call(address, (codes, count, edges, len(edges), passes, words))


def sift(
    cpu: Cpu,
    dtype: np.dtype[Any],
    codes: Longs,
    count: Int,
    edges: Longs,
    edge_count: Int,
    passes: Longs,
    words: Longs,
) -> None:
    """`edges` are where each run of passing codes starts and stops. With many, each code is looked up."""
    kind = ir.IntType(8 * dtype.itemsize)
    has_few_runs, spilled = edge_count <= 2 * _RUNS_WORTH_COMPARING // dtype.itemsize, stack_room(kind, 64)
    for first in span(0, count, 64):
        some, bits = (codes.of(kind) + first).load(64, count - first), Variable(constant(0, I64))
        with when(has_few_runs):
            sign = -(2 ** (kind.width - 1))  # Flipping it makes a signed comparison serve for unsigned codes.
            for run in span(0, edge_count, 2):
                start, stop = ((edges[run + side].to(kind) ^ sign).spread(64) for side in (0, 1))
                bits.value |= (((some ^ sign) >= start) & ((some ^ sign) < stop)).mask()
        with when(~has_few_runs):
            spilled.store(some)
            flags = (passes.of(I8)[spilled[lane].to(I64, unsigned=True)].to(I64) for lane in range(64))
            bits.value = reduce(or_, (flag << lane for lane, flag in enumerate(flags)))
        word = words + (first >> 6)
        word.store(word[0] & bits.value)
