"""Arithmetic on whole vectors, written as Python and recorded as LLVM instructions.

A `Value` is one number or a vector of them, one to a lane. Its operators round exactly as IEEE 754
says: nothing is fused or reordered unless `multiply_add` asks for it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils

F64, F32 = ir.DoubleType(), ir.FloatType()
I64, I32, I16, I8, BIT = (ir.IntType(bits) for bits in (64, 32, 16, 8, 1))

recorder: ContextVar[Any] = ContextVar("recorder")
"""The `IRBuilder` of the function that is being traced."""

Operand: TypeAlias = "Value | float"


def _bits(kind: Any) -> int:
    return int(kind.width) if isinstance(kind, ir.IntType) else 64 if kind == F64 else 32


def _shaped(kind: Any, width: int) -> Any:
    return kind if width == 1 else ir.VectorType(kind, width)


def _operator(on_floats: str, on_integers: str, *leading: str) -> Callable[["Value", Operand], "Value"]:
    def apply(left: "Value", right: Operand) -> "Value":
        a, b = _alike(left, right)
        record = getattr(recorder.get(), on_floats if a.is_float else on_integers)
        return Value(record(*leading, a.node, b.node))

    return apply


class Value:
    """A number or a vector. Integers are signed, but for bytes."""

    def __init__(self, node: Any) -> None:
        self.node = node
        self.kind = getattr(node.type, "element", node.type)
        self.width: int = getattr(node.type, "count", 1)
        self.is_float = not isinstance(self.kind, ir.IntType)

    __add__ = __radd__ = _operator("fadd", "add")
    __sub__ = _operator("fsub", "sub")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __truediv__ = _operator("fdiv", "")
    __floordiv__ = _operator("", "sdiv")
    __and__ = _operator("", "and_")
    __or__ = _operator("", "or_")
    __xor__ = _operator("", "xor")
    __lshift__ = _operator("", "shl")
    __rshift__ = _operator("", "lshr")
    __lt__ = _operator("fcmp_ordered", "icmp_signed", "<")
    __le__ = _operator("fcmp_ordered", "icmp_signed", "<=")
    __gt__ = _operator("fcmp_ordered", "icmp_signed", ">")
    __ge__ = _operator("fcmp_ordered", "icmp_signed", ">=")
    equals = _operator("fcmp_ordered", "icmp_signed", "==")
    differs = _operator("fcmp_unordered", "icmp_signed", "!=")

    def __rsub__(self, other: float) -> "Value":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Value":
        return self.like(other) / self

    def __pow__(self, other: Operand) -> "Value":
        return _builtin("pow", *_alike(self, other))

    def __abs__(self) -> "Value":
        return _builtin("fabs", self)

    def __invert__(self) -> "Value":
        return self ^ -1

    def __bool__(self) -> bool:
        raise TypeError("a traced value has no truth while tracing: use `when` or `where`")

    def like(self, number: float) -> "Value":
        return constant(number, self.kind, self.width)

    def to(self, kind: Any, *, unsigned: bool = False) -> "Value":
        """Convert each lane. A float becomes an integer by dropping its fraction."""
        to_float = not isinstance(kind, ir.IntType)
        unsigned = unsigned or self.kind == BIT
        if self.is_float != to_float:
            method = "fptosi" if self.is_float else "uitofp" if unsigned else "sitofp"
        elif _bits(kind) < _bits(self.kind):
            method = "fptrunc" if to_float else "trunc"
        else:
            method = "fpext" if to_float else "zext" if unsigned else "sext"
        return Value(getattr(recorder.get(), method)(self.node, _shaped(kind, self.width)))

    def view(self, kind: Any) -> "Value":
        """The same bits, read as lanes of another kind."""
        width = self.width * _bits(self.kind) // _bits(kind)
        return Value(recorder.get().bitcast(self.node, _shaped(kind, width)))

    def spread(self, width: int) -> "Value":
        """One number in every lane."""
        if self.width == width:
            return self
        empty = ir.VectorType(self.kind, 2)(ir.Undefined)
        return Value(recorder.get().insert_element(empty, self.node, I32(0))).pick([0] * width)

    def pick(self, lanes: Iterable[int], more: "Value | None" = None) -> "Value":
        """A vector of the given lanes; those of `more` are numbered after this one's."""
        chosen = list(lanes)
        other = self if more is None else more
        return Value(
            recorder.get().shuffle_vector(self.node, other.node, ir.VectorType(I32, len(chosen))(chosen))
        )

    def parts(self, count: int) -> list["Value"]:
        size = self.width // count
        return [self.pick(range(start, start + size)) for start in range(0, self.width, size)]

    def mask(self) -> "Value":
        """Lanes of truth as the bits of one integer."""
        return self.view(ir.IntType(self.width)).to(I64, unsigned=True)

    def any(self) -> "Value":
        return self.mask().differs(0)


def constant(number: float, kind: Any, width: int = 1) -> Value:
    one = kind(int(number) if isinstance(kind, ir.IntType) else float(number))
    return Value(one if width == 1 else ir.VectorType(kind, width)([one] * width))


def _alike(*operands: Operand) -> list[Value]:
    model = max((each for each in operands if isinstance(each, Value)), key=lambda each: each.width)
    return [each.spread(model.width) if isinstance(each, Value) else model.like(each) for each in operands]


def _index(number: "Value | int") -> Value:
    return number if isinstance(number, Value) else constant(number, I64)


def intrinsic(name: str, result: Any, *arguments: Any) -> Value:
    """Call one of LLVM's intrinsics on raw nodes."""
    builder = recorder.get()
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return Value(
        builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), arguments)
    )


def _suffix(kind: Any, width: int) -> str:
    return (f"v{width}" if width > 1 else "") + str(kind.intrinsic_name)


def _builtin(name: str, *operands: Value) -> Value:
    first = operands[0]
    return intrinsic(
        f"{name}.{_suffix(first.kind, first.width)}", first.node.type, *(x.node for x in operands)
    )


def sqrt(value: Value) -> Value:
    return _builtin("sqrt", value)


def rounded(value: Value) -> Value:
    return _builtin("rint", value)


def multiply_add(a: Value, b: Operand, c: Operand) -> Value:
    """a × b + c, fused where the CPU can. For filters only."""
    return _builtin("fmuladd", *_alike(a, b, c))


def where(condition: Value, chosen: Operand, otherwise: Operand) -> Value:
    a, b = _alike(chosen, otherwise)
    return Value(recorder.get().select(condition.node, a.node, b.node))


def maximum(a: Value, b: Operand) -> Value:
    """The larger in each lane; `b` where either is NaN."""
    return _builtin("umax", *_alike(a, b)) if a.kind == I8 else where(a > b, a, b)


def minimum(a: Value, b: Operand) -> Value:
    """The smaller in each lane; `b` where either is NaN."""
    return _builtin("umin", *_alike(a, b)) if a.kind == I8 else where(a < b, a, b)


def least(integers: Value) -> Value:
    """The least of a vector's lanes."""
    name = f"vector.reduce.smin.{_suffix(integers.kind, integers.width)}"
    return intrinsic(name, integers.kind, integers.node)


def lowest_lane(mask: Value) -> Value:
    return Value(recorder.get().cttz(mask.node, BIT(1)))


def joined(parts: Sequence[Value]) -> Value:
    """One vector of a power-of-two number of equal ones."""
    if len(parts) == 1:
        return parts[0]
    left, right = joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])
    return left.pick(range(2 * left.width), right)


class Pointer:
    """The address of numbers of one kind."""

    def __init__(self, node: Any, kind: Any) -> None:
        self.node, self.kind = node, kind

    def __add__(self, offset: Value | int) -> "Pointer":
        return Pointer(
            recorder.get().gep(self.node, [_index(offset).node], source_etype=self.kind), self.kind
        )

    def __getitem__(self, offset: Value | int) -> Value:
        return (self + offset).load(1)

    def of(self, kind: Any) -> "Pointer":
        return Pointer(self.node, kind)

    def load(self, width: int, first: Value | None = None) -> Value:
        """`width` numbers. With `first`, only that many are read, and the rest are zero."""
        shape = _shaped(self.kind, width)
        if first is None:
            return Value(recorder.get().load(self.node, align=1, typ=shape))
        name, zeros = f"masked.load.{_suffix(self.kind, width)}.p0", constant(0, self.kind, width)
        return intrinsic(name, shape, self.node, first_lanes(width, first).node, zeros.node)

    def store(self, value: Value, first: Value | None = None) -> None:
        if first is None:
            recorder.get().store(value.node, self.node, align=1)
        else:
            name = f"masked.store.{_suffix(value.kind, value.width)}.p0"
            intrinsic(name, ir.VoidType(), value.node, self.node, first_lanes(value.width, first).node)

    def prefetch(self, level: int) -> None:
        """Ask for this cache line in the cache of that level. Any address is safe."""
        intrinsic("prefetch.p0", ir.VoidType(), self.node, I32(0), I32(4 - level), I32(1))


def lane_numbers(width: int) -> Value:
    return Value(ir.VectorType(I32, width)(list(range(width))))


def first_lanes(width: int, count: Value) -> Value:
    """True in the first `count` lanes."""
    return lane_numbers(width) < minimum(count, width).to(I32)


class Variable:
    """A value that a loop or a branch changes."""

    def __init__(self, initial: Value) -> None:
        self._place = cgutils.alloca_once(recorder.get(), initial.node.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(recorder.get().load(self._place))

    @value.setter
    def value(self, value: Value) -> None:
        recorder.get().store(value.node, self._place)


def span(start: Value | int, stop: Value | int, step: int = 1) -> Iterator[Value]:
    """`range` for traced code: the body of the `for` is recorded once, as a loop."""
    bounds = (_index(bound).node for bound in (start, stop, step))
    with cgutils.for_range_slice(recorder.get(), *bounds) as (index, _):
        yield Value(index)


def set_bits(mask: Value) -> Iterator[Value]:
    """Like `span`, over the places of a mask's set bits."""
    left = Variable(mask)
    for _ in span(0, _builtin("ctpop", mask)):
        yield lowest_lane(left.value)
        left.value &= left.value - 1


def stack_room(kind: Any, count: int) -> Pointer:
    place = cgutils.alloca_once(recorder.get(), kind, count)
    place.align, place.type = 64, ir.PointerType()
    return Pointer(place, kind)


def when(condition: Value, *, likely: bool | None = None) -> AbstractContextManager[Any]:
    """`if` for traced code."""
    branch: AbstractContextManager[Any] = recorder.get().if_then(condition.node, likely)
    return branch
