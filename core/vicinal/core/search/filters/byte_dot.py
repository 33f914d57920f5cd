"""The 8-bit dot product, on each instruction set that has one."""

from llvmlite import ir

from vicinal.core.machine.cpu import Cpu
from vicinal.core.machine.lanes import I8, I16, I32, Value, constant, intrinsic, joined

TRIPLE = 3


def largest_signed_byte(cpu: Cpu) -> int:
    """AVX2 adds pairs of products in 16 bits, which hold 2 × 255 × 64 and no more."""
    return 64 if cpu.byte_dot == "pmaddubsw" else 127


def add_byte_products(cpu: Cpu, total: Value, unsigned: Value, signed: Value) -> Value:
    """Add to each 32-bit lane the products of its four pairs of bytes."""
    operands = total, unsigned.view(I8), signed.view(I8)
    if cpu.wide:
        return _add_in_one_register(cpu, *operands)
    halves = zip(*(operand.parts(2) for operand in operands), strict=True)
    return joined([_add_in_one_register(cpu, *half) for half in halves])


def add_paired_products(cpu: Cpu, total: Value, rows: list[Value], queries: list[Value]) -> Value:
    """Three words for two multiplications, by Winograd's identity, on 7-bit codes whose sums fit in a byte.

    (r + q')(r' + q) is rq + r'q', and terms of the row alone and the query alone that are known beforehand.
    Two adders work beside two multipliers, which is why the third word is multiplied plainly.
    """
    (r, next_r, last_r), (q, next_q, last_q) = ([word.view(I8) for word in side] for side in (rows, queries))
    return add_byte_products(cpu, add_byte_products(cpu, total, r + next_q, next_r + q), last_r, last_q)


def _add_in_one_register(cpu: Cpu, total: Value, unsigned: Value, signed: Value) -> Value:
    if cpu.byte_dot != "pmaddubsw":
        return intrinsic(
            f"x86.avx512.{cpu.byte_dot}", total.node.type, total.node, unsigned.node, signed.node
        )
    pairs = intrinsic("x86.avx2.pmadd.ub.sw", ir.VectorType(I16, 16), unsigned.node, signed.node)
    return total + intrinsic(
        "x86.avx2.pmadd.wd", ir.VectorType(I32, 8), pairs.node, constant(1, I16, 16).node
    )
