"""The steps that go by way of float64, on scalars or lanes. `_ir/division.py` has the proofs."""

import struct
from collections.abc import Sequence
from functools import reduce

from llvmlite import ir

from fxjit._backends.llvm.basics import DOUBLE, I64, constant, intrinsic, like, resized
from fxjit._backends.llvm.target import target
from fxjit._ir.node import Int, Node, bounds, held_bits, signed_bits

# Numba gives `fastmath`'s flags to every float instruction that has none. This one is harmless.
EXACT = ("nsz",)

_BIAS = 3 << 51  # adding it leaves a number below 2^51 in the low bits of the float64


class _NoFlags(ir.FastMathFlags):
    def add(self, name: str) -> None:
        """Keeps `fastmath` from a call."""


def ratio(build: ir.IRBuilder, node: Node, operands: Sequence[ir.Value]) -> ir.Value:
    """A "quotient" or "root", from each operand in the fewest of 32 or 64 bits that hold it.

    On lanes, 32 bits are the low half of 64.
    """
    above, below = node.detail
    terms = [
        to_float(build, *term) for term in zip(operands, node.operands, above + below, strict=True)
    ]

    def total(terms: Sequence[ir.Value]) -> ir.Value:
        return reduce(lambda a, b: build.fadd(a, b, flags=EXACT), terms)

    top = total(terms[: len(above)])
    if below:
        return _floor(build, build.fdiv(top, total(terms[len(above) :]), flags=EXACT), node)
    return _floor(build, exactly(build, "sqrt", top), node)


def bit_length(build: ir.IRBuilder, value: ir.Value, x: Node) -> ir.Value:
    """Of lanes from 1 to 2^52: it is in the exponent."""
    ieee = build.bitcast(to_float(build, value, x, 0), value.type)
    exponent = build.lshr(ieee, constant(value.type, 52))
    return build.sub(exponent, constant(value.type, 1022))


def to_float(build: ir.IRBuilder, value: ir.Value, x: Int, power: int) -> ir.Value:
    """x × 2^power"""
    floats, is_signed = like(value, DOUBLE), bounds(x)[0] < 0
    if isinstance(x, int):
        return constant(floats, x << power)
    if floats != DOUBLE and held_bits(x) <= 32:
        return _from_low_bits(build, value, 32, is_signed, power)
    if floats == DOUBLE or target().has_wide_conversions:
        value = resized(build, value, 64, is_signed)
        if signed_bits(x) + power <= 64:  # a shift is quicker than a product
            return build.sitofp(build.shl(value, constant(value.type, power)), floats)
        plain = (build.sitofp if signed_bits(x) <= 64 else build.uitofp)(value, floats)
        return build.fmul(plain, constant(floats, 1 << power), flags=EXACT) if power else plain
    if signed_bits(x) <= 52:
        biased = build.add(value, constant(value.type, _ieee(_BIAS << power)))
        return _less(build, biased, _BIAS << power)
    upper = build.lshr(value, constant(value.type, 32))
    halves = (upper, 32, is_signed, power + 32), (value, 32, False, power)
    return build.fadd(*(_from_low_bits(build, *half) for half in halves), flags=EXACT)


def _from_low_bits(
    build: ir.IRBuilder, value: ir.Value, bits: int, is_signed: bool, power: int
) -> ir.Value:
    """They become the low bits of a float64's fraction, and its leading 1 is then taken off."""
    bias = ((1 << 52) + (is_signed << bits - 1)) << power
    low = build.and_(value, constant(value.type, (1 << bits) - 1))
    return _less(build, build.xor(low, constant(value.type, _ieee(bias))), bias)


def _less(build: ir.IRBuilder, ieee: ir.Value, bias: int) -> ir.Value:
    floats = like(ieee, DOUBLE)
    return build.fsub(build.bitcast(ieee, floats), constant(floats, bias), flags=EXACT)


def _floor(build: ir.IRBuilder, x: ir.Value, node: Node) -> ir.Value:
    whole, bias = like(x, I64), constant(x.type, _BIAS)
    converts = x.type == DOUBLE or target().has_wide_conversions
    if converts and node.low >= 0:
        return build.fptosi(x, whole)
    if target().has_floor:
        x = exactly(build, "floor", x)
        if converts:
            return build.fptosi(x, whole)
    biased = build.fadd(x, bias, flags=EXACT)
    near = build.sub(build.bitcast(biased, whole), constant(whole, _ieee(_BIAS)))
    if target().has_floor:
        return near
    rounded = build.fsub(biased, bias, flags=EXACT)  # up or down, as the FPU's mode has it
    return build.add(near, build.sext(build.fcmp_ordered(">", rounded, x, flags=EXACT), whole))


def exactly(build: ir.IRBuilder, name: str, *operands: ir.Value) -> ir.Value:
    result = intrinsic(build, name, *operands)
    result.fastmath = _NoFlags()
    return result


def _ieee(number: int) -> int:
    bits: int = struct.unpack("<q", struct.pack("<d", number))[0]
    return bits
