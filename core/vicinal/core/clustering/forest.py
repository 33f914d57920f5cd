"""Disjoint sets, as an array of each member's parent. A set's root is its smallest member."""

from vicinal.core.machine.kernels import inner
from vicinal.values.table import Array


@inner
def root_of(parents: Array, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@inner
def join_roots(parents: Array, one: int, other: int) -> int:
    """Returns the root of both."""
    root = min(one, other)
    parents[max(one, other)] = root
    return root
