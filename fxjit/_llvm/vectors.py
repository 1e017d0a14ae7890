"""Varying words, in vector registers.

Packed lanes lie in order. Spread ones may instead be *paired*: all the even lanes, then all the odd
ones. A packed register is then its own even half, and a shift gives the odd one, which is quicker
than widening and narrowing. A word of 0 and 1 is a vector of bits, in either order.
"""

from typing import NamedTuple

from llvmlite import ir
from numba.core import cgutils

from fxjit._ir.lanes import LANE
from fxjit._ir.word import Int, Word, bounds, held_bits, is_boolean, signed_bits
from fxjit._llvm import floats, tables
from fxjit._llvm.basics import (
    I32,
    I64,
    call,
    constant,
    each_set_bit,
    extended,
    item,
    mangled,
    numbers,
    on_stack,
    resized,
    shuffled,
    splat,
    width_of,
)
from fxjit._llvm.layouts import Layouts
from fxjit._llvm.scalars import Scalars, out_of_line
from fxjit._llvm.steps import plain_step


class Register(NamedTuple):
    value: ir.Value
    is_spread: bool


class Vectors:
    def __init__(self, scalars: Scalars, layouts: Layouts, lanes: int, is_paired: bool) -> None:
        self.scalars, self.layouts, self.lanes, self.is_paired = scalars, layouts, lanes, is_paired
        self.build, self.demands = scalars.build, scalars.demands
        self.packed_type, self.spread_type = (ir.VectorType(x, lanes) for x in (I32, I64))
        self.halves_type = ir.VectorType(I32, 2 * lanes)
        self.order = [*range(0, lanes, 2), *range(1, lanes, 2)] if is_paired else [*range(lanes)]
        self.registers = {LANE: Register(numbers(I32, tuple(range(lanes))), False)}

    def packed(self, x: Int) -> ir.Value:
        """The low 32 bits."""
        return self._remembered(x, False, 32)

    def spread(self, x: Int, bits: int = 64) -> ir.Value:
        """At least the low `bits` bits."""
        value = self._remembered(x, True, 32 if bits <= 32 else 64)
        if bits <= 32 or not isinstance(x, Word) or self.demands.width(x) == 64:
            return value
        return extended(self.build, value, 32, x.low < 0)

    def mask(self, x: Int, is_spread: bool) -> ir.Value:
        build, x = self.build, self.layouts.source(x) if self._is_bits(x) else x
        if not self.layouts.is_varying(x):
            return splat(build, self.scalars.test(x), self.lanes)
        assert isinstance(x, Word)
        if not self._is_bits(x):
            value = self.spread(x) if is_spread else self.packed(x)
            return build.icmp_signed("!=", value, constant(value.type, 0))
        bits, was_spread = self.registers[x]
        if was_spread == is_spread or not self.is_paired:
            return bits
        if was_spread:
            signs = self._pack(build.sext(bits, self.spread_type))
        else:
            twice = [lane for lane in self.order for _ in range(2)]
            signs = shuffled(build, twice, build.sext(bits, self.packed_type))
            signs = build.bitcast(signs, self.spread_type)
        return build.icmp_signed("<", signs, constant(signs.type, 0))

    def in_layout_of(self, word: Word, x: Int) -> Register:
        """`x`, held as `word` is."""
        is_spread = self.layouts.is_spread(word)
        if is_boolean(word):
            return Register(self.mask(x, is_spread), is_spread)
        value = self.spread(x, self.demands.width(word)) if is_spread else self.packed(x)
        return Register(value, is_spread)

    def in_order(self, x: Int, bits: int) -> ir.Value:
        """As items of `bits` bits, with lane 0 first."""
        if bits < 64:
            return resized(self.build, self.packed(x), bits, True)
        picks = sorted(range(self.lanes), key=self.order.__getitem__)
        return shuffled(self.build, picks, self.spread(x))

    def define(self, word: Word, items: ir.Value) -> None:
        """The reverse of `in_order`."""
        if width_of(items) < 64:
            self.registers[word] = Register(resized(self.build, items, 32, word.low < 0), False)
        else:
            self.registers[word] = Register(shuffled(self.build, self.order, items), True)

    def mask_bits(self, x: Int, is_spread: bool) -> ir.Value:
        """An int64 with a bit for each lane."""
        bits = self.build.bitcast(self.mask(x, is_spread), ir.IntType(self.lanes))
        return self.build.zext(bits, I64)

    def any(self, x: Int, holds: bool = True) -> ir.Value:
        source = self.layouts.source(x)
        is_spread = isinstance(source, Word) and self.layouts.is_spread(source)
        none = constant(I64, 0 if holds else (1 << self.lanes) - 1)
        return self.build.icmp_unsigned("!=", self.mask_bits(x, is_spread), none)

    def across(self, word: Word) -> ir.Value:
        (x,), combiner = word.operands, word.detail
        if is_boolean(x) and combiner in ("or", "max"):
            return self.any(x)
        if is_boolean(x) and combiner in ("and", "min"):
            return self.build.not_(self.any(x, holds=False))
        width = self.demands.width(word) if combiner not in ("min", "max") else held_bits(x)
        value = self.packed(x) if width <= 32 else self.spread(x)
        if combiner in ("min", "max"):
            combiner = ("s" if signed_bits(x) <= width_of(value) else "u") + combiner
        name = f"llvm.vector.reduce.{combiner}.{mangled(value.type)}"
        total = call(self.build, name, value.type.element, value)
        is_short = held_bits(word) < width_of(value)
        return extended(self.build, total, held_bits(word), word.low < 0) if is_short else total

    def lane_of(self, word: Word) -> ir.Value:
        parked, lane = word.operands
        assert isinstance(parked, Word)
        build, (items, is_spread) = self.build, self.registers[parked]
        place = self.scalars.fetch(lane, 64)
        if is_spread and self.is_paired:
            half = build.mul(build.and_(place, I64(1)), I64(self.lanes // 2))
            place = build.add(half, build.lshr(place, I64(1)))
        return build.load(item(build, items, place))

    def compute(self, word: Word) -> None:
        if self.layouts.source(word) is word:
            is_spread = self.layouts.is_spread(word)
            self.registers[word] = Register(self._instructions(word, is_spread), is_spread)

    def _instructions(self, word: Word, is_spread: bool) -> ir.Value:
        build, demands = self.build, self.demands
        needed, span = demands.needed(word), demands.span(word)
        match word.op, word.operands:
            case "and" | "or" | "xor", operands if all(map(is_boolean, operands)):
                return plain_step(build, word, demands, lambda x: self.mask(x, is_spread))
            case "select", (condition, a, b):
                sides = (self.in_layout_of(word, x).value for x in (a, b))
                return build.select(self.mask(condition, is_spread), *sides)
            case "park", (x,):
                return on_stack(build, self.spread(x) if is_spread else self.packed(x))
            case "mul", factors if is_spread:
                return build.mul(*(self._factor(x, factors, needed) for x in factors))
            case "quotient" | "root", operands:
                return floats.ratio(build, word, [self.spread(x, held_bits(x)) for x in operands])
            case "bit_length", (Word() as x,) if 0 < x.low < x.high < 2**51:
                return floats.bit_length(build, self.spread(x, held_bits(x)), x)
            case "bit_length", (x,) if span == 32:
                return self._spread(plain_step(build, word, demands, self.packed))
            case "table", (index,):
                table, n = word.detail
                if (key := (table, index)) not in self.scalars.shared:
                    self.scalars.shared[key] = tables.row(build, table, self.spread(index))
                return self.scalars.shared[key][n]
            case "rarely", _:
                return self._rarely(word)
        if span == 64:
            return plain_step(build, word, demands, self.spread)
        if not is_spread:
            return plain_step(build, word, demands, self.packed)
        # As 32-bit halves, whose upper ones are garbage.
        halves = plain_step(
            build, word, demands, lambda x: build.bitcast(self.spread(x, 32), self.halves_type)
        )
        return build.bitcast(halves, self.spread_type)

    def _factor(self, x: Int, factors: tuple[Int, ...], needed: int) -> ir.Value:
        """32 × 32 → 64 is the only full-speed multiply that vector units have. LLVM uses it where
        it sees both factors extended in the same way."""
        if min(needed, held_bits(*factors)) <= 32:
            is_signed = needed > 32 and any(bounds(factor)[0] < 0 for factor in factors)
            return extended(self.build, self.spread(x, 32), 32, is_signed)
        return self.spread(x)

    def _rarely(self, word: Word) -> ir.Value:
        build, (condition, usual, *operands) = self.build, word.operands
        callee, value = out_of_line(build.module, word.detail, 64), self.spread(usual)
        results = cgutils.alloca_once_value(build, value)
        with build.if_then(self.any(condition), likely=False):
            columns = [on_stack(build, self.spread(x)) for x in operands]
            changed = on_stack(build, value)
            with each_set_bit(build, self.mask_bits(condition, True)) as lane:
                args = [build.load(item(build, column, lane)) for column in columns]
                build.store(build.call(callee, args), item(build, changed, lane))
            build.store(build.load(build.bitcast(changed, results.type)), results)
        return build.load(results)

    def _is_bits(self, x: Int) -> bool:
        register = self.registers.get(self.layouts.source(x))  # type: ignore[call-overload]
        return register is not None and width_of(register.value) == 1

    def _remembered(self, x: Int, is_spread: bool, bits: int) -> ir.Value:
        kind = self.spread_type if is_spread else self.packed_type
        if not isinstance(x, Word):  # halves are alike, so that a shift's count serves both
            is_halves = is_spread and bits == 32
            return constant(kind, (x & 0xFFFFFFFF) * 0x100000001 if is_halves else x)
        is_wide = is_spread and bits == 64 and self.demands.width(x) == 64
        source = self.layouts.source(x)
        assert isinstance(source, Word)
        key = source, is_spread, is_wide
        if key not in self.scalars.shared:
            self.scalars.shared[key] = [self._converted(source, is_spread, is_wide)]
        return self.scalars.shared[key][0]

    def _converted(self, x: Word, is_spread: bool, is_wide: bool) -> ir.Value:
        build = self.build
        if not self.layouts.is_varying(x):
            if is_wide or not is_spread:
                return splat(build, self.scalars.fetch(x, 64 if is_wide else 32), self.lanes)
            halves = splat(build, self.scalars.fetch(x, 32), 2 * self.lanes)
            return build.bitcast(halves, self.spread_type)
        value, was_spread = self.registers[x]
        if width_of(value) == 1:
            value = build.zext(value, self.spread_type if was_spread else self.packed_type)
        if was_spread == is_spread:
            return value
        return self._spread(value) if is_spread else self._pack(value)

    def _spread(self, value: ir.Value) -> ir.Value:
        if not self.is_paired:
            return self.build.zext(value, self.spread_type)
        picks = [*range(self.lanes), *(lane | 1 for lane in range(self.lanes))]
        return self.build.bitcast(shuffled(self.build, picks, value), self.spread_type)

    def _pack(self, value: ir.Value) -> ir.Value:
        if not self.is_paired:
            return self.build.trunc(value, self.packed_type)
        picks = [lane - 1 + self.lanes if lane & 1 else lane for lane in range(self.lanes)]
        return shuffled(self.build, picks, self.build.bitcast(value, self.halves_type))
