"""Disjoint sets, as an array of each member's parent. A set's root is its smallest member."""

from vicinal.core.machine.atomic import swap_if
from vicinal.core.machine.kernels import inner, kernel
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


@inner
def unite(parents: Array, one: int, other: int) -> int:
    """Join two members' sets while other threads do the same. Returns what was then the root of both."""
    while True:
        one, other = root_of(parents, one), root_of(parents, other)
        if one == other or swap_if(parents, max(one, other), max(one, other), min(one, other)):
            return min(one, other)


@kernel
def unite_pairs(parents: Array, ones: Array, others: Array) -> None:
    for pair in range(len(ones)):
        unite(parents, ones[pair], others[pair])


@kernel
def flatten(parents: Array) -> None:
    """Make each member's parent its root. No parent comes after its child, so one pass is enough."""
    for member in range(len(parents)):
        parents[member] = parents[parents[member]]
