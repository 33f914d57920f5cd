"""A limit on memory, of which models hold some and work borrows the rest.

with budget.loan() as loan:
    loan.reserve(peak, "a fit", lasting=True)   # before allocating; it raises if there is no room
    model = build()
    loan.hold(model, model.bytes)               # these bytes come back when the model is freed
"""

import gc
import re
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Self

from vicinal.values.errors import InvalidInput, LimitExceeded, Overloaded, quoted
from vicinal.values.options import whole_number
from vicinal.values.results import BLOCK_BYTES

_PROCESS_BYTES = 448 * 2**20  # Python, the compiler and gRPC's buffers.
_SMALL_LOAN = 2**22
_SIZE = re.compile(r"(\d{1,19}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


class Budget:
    """`limit` is for the whole process. Models and large loans leave some of it, so small calls go on."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.capacity = max(limit - max(_PROCESS_BYTES, limit // 16), limit // 4)
        self.block_bytes = min(BLOCK_BYTES, self.capacity // 48)
        self.held = self.lent = 0
        self._large_capacity = self.capacity - self.capacity // 16
        self._holdings: dict[int, int] = {}
        self._lock = threading.RLock()  # A finalizer can run anywhere, even under this lock.
        self._next_collection = 0.0

    def loan(self) -> "Loan":
        return Loan(self)

    def _lend(self, size: int, own: int, what: str, lasting: bool) -> None:
        needed = own + size
        capacity = self._large_capacity if lasting or needed > _SMALL_LOAN else self.capacity
        if size > capacity - self.held - self.lent and needed <= capacity:
            self._collect()
        with self._lock:
            if size <= capacity - self.held - self.lent:
                self.lent += size
                return
            room = max(capacity - self.held, 0)
        limit = f"--memory-limit is {size_text(self.limit)}"
        if needed <= room:
            raise Overloaded(
                f"{what} needs {size_text(needed)} of memory, which other calls are using ({limit}): "
                "try again shortly"
            )
        models = f" beside the models' {size_text(self.held)}" if self.held else ""
        raise LimitExceeded(
            f"{what} needs {size_text(needed)} of memory, but {limit}, which leaves {size_text(room)}"
            f"{models}: ask for less, {'drop a model, ' if self.held else ''}or raise the limit"
        )

    def _collect(self) -> None:
        """A failed call's traceback can keep a dropped model alive in a cycle."""
        if monotonic() >= self._next_collection:
            self._next_collection = monotonic() + 5
            gc.collect()

    def _forget(self, key: int) -> None:
        with self._lock:
            self.held -= self._holdings.pop(key)


class Loan:
    """The memory of one piece of work, all given back when the `with` block ends."""

    ceiling = " under --memory-limit"
    """For a message that tells how much `room` there is."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self.size, self._reached = budget, 0, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._give_back(self.size)

    @property
    def block_bytes(self) -> int:
        """How large a long answer's blocks may be: under a small limit, less than usual."""
        return self._budget.block_bytes

    def reserve(self, size: int, what: str, *, lasting: bool = False) -> None:
        """Raises `Overloaded` if other work is in the way, and `LimitExceeded` if waiting cannot help.

        `lasting` says that a model will hold some of it.
        """
        self._budget._lend(size := int(size), self.size, what, lasting)
        self.size += size

    def reach(self, size: int, what: str) -> None:
        """Reserve for one of many steps, each of which frees what the last one took."""
        if size > self._reached:
            self.reserve(size - self._reached, what)
            self._reached = size

    @contextmanager
    def borrowing(self, size: int, what: str, *, lasting: bool = False) -> Iterator[None]:
        """Reserve for the length of a block."""
        before = self.size
        self.reserve(size, what, lasting=lasting)
        try:
            yield
        finally:
            self._give_back(min(max(self.size - before, 0), size))

    @contextmanager
    def growing(self, owner: object, size: int, what: str) -> Iterator[None]:
        """Reserve and hold what a block adds to `owner`. One that is not held yet is still part of a loan."""
        if not self.holds(owner):
            yield
            return
        with self.borrowing(size, what, lasting=True):
            yield
            self.hold(owner, self._budget._holdings[id(owner)] + size)

    def room(self) -> int:
        """What this loan could still grow by, if no other work ran."""
        return max(self._budget._large_capacity - self._budget.held - self.size, 0)

    def holds(self, owner: object) -> bool:
        return id(owner) in self._budget._holdings

    def hold(self, owner: object, size: int) -> None:
        """Count `size` bytes for as long as `owner` lives, in place of what it had. It never fails."""
        budget, key = self._budget, id(owner)
        with budget._lock:
            if key not in budget._holdings:
                weakref.finalize(owner, budget._forget, key)
            growth, budget._holdings[key] = size - budget._holdings.get(key, 0), size
            budget.held += growth
            self._give_back(min(max(growth, 0), self.size))

    def _give_back(self, size: int) -> None:
        if size:
            with self._budget._lock:
                self._budget.lent -= size
            self.size -= size


class _Unlimited(Loan):
    ceiling = ""

    def reach(self, size: int, what: str) -> None:
        pass

    def reserve(self, size: int, what: str, *, lasting: bool = False) -> None:
        pass

    def hold(self, owner: object, size: int) -> None:
        pass


UNLIMITED: Loan = _Unlimited(Budget(sys.maxsize))
"""The loan of work outside a server."""


def as_size(name: str, size: object) -> int:
    """A number of bytes, which may be written as Kubernetes and Docker take it: 2GiB, 2Gi, 500MB."""
    if not isinstance(size, str):
        return whole_number(name, size, 1)
    if not (found := _SIZE.fullmatch(size.strip())):
        raise InvalidInput(f"{name} takes a size, such as 2GiB or 500MB, not {quoted(size)}")
    unit = (1024 if found[3] else 1000) ** " kmgt".index((found[2] or " ").lower())
    return whole_number(name, int(float(found[1]) * unit), 1)


def size_text(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, 5)
    number = f"{size / 1024**power:,.2f}".rstrip("0").rstrip(".")
    return f"{number} {('bytes', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB')[power]}"
