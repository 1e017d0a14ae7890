"""Varying nodes in vector registers, and the changes from one form of those to another.

Packed lanes lie in order. Spread ones may instead be *paired*: all the even lanes, then all the odd
ones. A packed register is then its own even half, and a shift gives the odd one, which is quicker
than widening and narrowing.

A node of 0 and 1 may be held as a *truth*: a bit a lane if the CPU has mask registers, and else all
ones or all zeros.
"""

from typing import NamedTuple

from llvmlite import ir

from fxjit._backends.llvm.basics import (
    I32,
    I64,
    constant,
    extended,
    intrinsic,
    like,
    numbers,
    resized,
    shuffled,
    splat,
    width_of,
)
from fxjit._backends.llvm.layouts import Layouts
from fxjit._backends.llvm.scalars import Scalars
from fxjit._backends.llvm.target import target
from fxjit._ir.lanes import LANE
from fxjit._ir.node import Int, Node, is_boolean


class Register(NamedTuple):
    value: ir.Value
    is_spread: bool
    is_truth: bool = False


class Registers:
    def __init__(self, scalars: Scalars, layouts: Layouts, lanes: int, is_paired: bool) -> None:
        self.scalars, self.layouts, self.lanes, self.is_paired = scalars, layouts, lanes, is_paired
        self.build, self.demands = scalars.build, scalars.demands
        self.types = {False: ir.VectorType(I32, lanes), True: ir.VectorType(I64, lanes)}
        self.halves_type = ir.VectorType(I32, 2 * lanes)
        self.order = [*range(0, lanes, 2), *range(1, lanes, 2)] if is_paired else [*range(lanes)]
        self.held = {LANE: Register(numbers(I32, tuple(range(lanes))), False)}

    def packed(self, x: Int) -> ir.Value:
        """The low 32 bits."""
        return self._number(x, False, 32)

    def spread(self, x: Int, bits: int = 64) -> ir.Value:
        """At least the low `bits` bits."""
        value = self._number(x, True, 32 if bits <= 32 else 64)
        if bits <= 32 or not isinstance(x, Node) or self.demands.width(x) >= 64:
            return value
        return extended(self.build, value, 32, x.low < 0)

    def mask(self, x: Int, is_spread: bool) -> ir.Value:
        """A bit a lane."""
        truth = self.truth(x, is_spread)
        return (
            truth if width_of(truth) == 1 else self.build.icmp_signed("<", truth, truth.type(None))
        )

    def truth(self, x: Int, is_spread: bool) -> ir.Value:
        build = self.build
        if not self.layouts.is_varying(x):
            return self._signs(splat(build, self.scalars.test(x), self.lanes), is_spread)
        register = self.held[self.layouts.source(x)]  # type: ignore[index]
        if not register.is_truth:
            value = self.spread(x) if is_spread else self.packed(x)
            return self.truth_of(build.icmp_signed("!=", value, constant(value.type, 0)), is_spread)
        if register.is_spread == is_spread:
            return register.value
        if not self.is_paired and width_of(register.value) == 1:
            return register.value
        signs = build.sext(register.value, self.types[register.is_spread])
        if register.is_spread:
            signs = self.pack(signs)
        else:
            twice = [lane for lane in self.order for _ in range(2)]
            signs = build.bitcast(shuffled(build, twice, signs), self.types[True])
        return (
            build.icmp_signed("<", signs, signs.type(None))
            if target().has_mask_registers
            else signs
        )

    def truth_of(self, bits: ir.Value, is_spread: bool) -> ir.Value:
        signs = self._signs(bits, is_spread)
        if signs is bits:
            return bits
        # Hidden from LLVM, which would turn them back into bits, and then pack and unpack those.
        floats = self.build.bitcast(
            signs, like(signs, ir.DoubleType() if is_spread else ir.FloatType())
        )
        return self.build.bitcast(intrinsic(self.build, "arithmetic.fence", floats), signs.type)

    def mask_bits(self, x: Int, is_spread: bool) -> ir.Value:
        """An int64 with a bit for each lane."""
        bits = self.build.bitcast(self.mask(x, is_spread), ir.IntType(self.lanes))
        return self.build.zext(bits, I64)

    def in_order_mask(self, x: Int) -> ir.Value:
        return self.mask(x, self._is_in_order_when_spread(x))

    def in_order_bits(self, x: Int) -> ir.Value:
        return self.mask_bits(x, self._is_in_order_when_spread(x))

    def _is_in_order_when_spread(self, x: Int) -> bool:
        """And would take no change of form."""
        source = self.layouts.source(x)
        return not self.is_paired and isinstance(source, Node) and self.layouts.is_spread(source)

    def any(self, x: Int, holds: bool = True) -> ir.Value:
        source = self.layouts.source(x)
        is_spread = isinstance(source, Node) and self.layouts.is_spread(source)
        none = constant(I64, 0 if holds else (1 << self.lanes) - 1)
        return self.build.icmp_unsigned("!=", self.mask_bits(x, is_spread), none)

    def held_like(self, node: Node, x: Int) -> Register:
        """`x` in the form that suits `node`."""
        is_spread = self.layouts.is_spread(node)
        if is_boolean(node):
            return Register(self.truth(x, is_spread), is_spread, True)
        value = self.spread(x, self.demands.width(node)) if is_spread else self.packed(x)
        return Register(value, is_spread)

    def in_order(self, x: Int, bits: int) -> ir.Value:
        """As items of `bits` bits, with lane 0 first."""
        if bits < 64:
            return resized(self.build, self.packed(x), bits, True)
        picks = sorted(range(self.lanes), key=self.order.__getitem__)
        return shuffled(self.build, picks, self.spread(x))

    def define(self, node: Node, items: ir.Value) -> None:
        """The reverse of `in_order`."""
        if width_of(items) < 64:
            self.held[node] = Register(resized(self.build, items, 32, node.low < 0), False)
        else:
            self.held[node] = Register(shuffled(self.build, self.order, items), True)

    def unpack(self, value: ir.Value) -> ir.Value:
        """The upper halves are garbage."""
        if not self.is_paired:
            return self.build.zext(value, self.types[True])
        picks = [*range(self.lanes), *(lane | 1 for lane in range(self.lanes))]
        return self.build.bitcast(shuffled(self.build, picks, value), self.types[True])

    def pack(self, value: ir.Value) -> ir.Value:
        if not self.is_paired:
            return self.build.trunc(value, self.types[False])
        picks = [lane - 1 + self.lanes if lane & 1 else lane for lane in range(self.lanes)]
        return shuffled(self.build, picks, self.build.bitcast(value, self.halves_type))

    def _signs(self, bits: ir.Value, is_spread: bool) -> ir.Value:
        return bits if target().has_mask_registers else self.build.sext(bits, self.types[is_spread])

    def _number(self, x: Int, is_spread: bool, bits: int) -> ir.Value:
        if not isinstance(x, Node):  # halves are alike, so that a shift's count serves both
            is_halves = is_spread and bits == 32
            return constant(
                self.types[is_spread], (x & 0xFFFFFFFF) * 0x100000001 if is_halves else x
            )
        source, is_wide = self.layouts.source(x), bits == 64 and self.demands.width(x) >= 64
        assert isinstance(source, Node)
        if (key := (source, is_spread, is_wide)) not in self.scalars.shared:
            self.scalars.shared[key] = [self._converted(source, is_spread, is_wide)]
        return self.scalars.shared[key][0]

    def _converted(self, x: Node, is_spread: bool, is_wide: bool) -> ir.Value:
        build = self.build
        if not self.layouts.is_varying(x):
            if is_wide or not is_spread:
                return splat(build, self.scalars.fetch(x, 64 if is_wide else 32), self.lanes)
            halves = splat(build, self.scalars.fetch(x, 32), 2 * self.lanes)
            return build.bitcast(halves, self.types[True])
        value, was_spread, is_truth = self.held[x]
        if is_truth:
            value = build.neg(build.sext(value, self.types[was_spread]))
        if was_spread == is_spread:
            return value
        return self.unpack(value) if is_spread else self.pack(value)
