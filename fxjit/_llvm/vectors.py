"""The instructions for varying words, and for the steps from them to uniform ones."""

from llvmlite import ir
from numba.core import cgutils

from fxjit._ir.word import Int, Op, Word, bounds, held_bits, is_boolean, signed_bits
from fxjit._llvm import floats, tables
from fxjit._llvm.basics import call, each_set_bit, extended, item, mangled, on_stack, width_of
from fxjit._llvm.registers import Register, Registers
from fxjit._llvm.scalars import out_of_line
from fxjit._llvm.steps import plain_step


class Vectors(Registers):
    def compute(self, word: Word) -> None:
        if self.layouts.source(word) is not word:
            return
        build, is_spread = self.build, self.layouts.is_spread(word)
        is_logic = word.op in (Op.AND, Op.OR, Op.XOR) and all(map(is_boolean, word.operands))
        if is_logic:
            value = plain_step(build, word, self.demands, lambda x: self.truth(x, is_spread))
        else:
            value = self._instructions(word, is_spread)
        if word.op in (Op.LT, Op.EQ):
            value = self.truth_of(value, is_spread)
        is_truth = is_logic or (word.op in (Op.LT, Op.EQ, Op.SELECT) and is_boolean(word))
        self.held[word] = Register(value, is_spread, is_truth)

    def across(self, word: Word) -> ir.Value:
        (x,), combiner = word.operands, word.detail
        if is_boolean(x) and combiner in (Op.OR, Op.MAX):
            return self.any(x)
        if is_boolean(x) and combiner in (Op.AND, Op.MIN):
            return self.build.not_(self.any(x, holds=False))
        width = held_bits(x) if combiner in (Op.MIN, Op.MAX) else self.demands.width(word)
        value = self.packed(x) if width <= 32 else self.spread(x)
        if combiner in (Op.MIN, Op.MAX):
            combiner = ("s" if signed_bits(x) <= width_of(value) else "u") + combiner
        name = f"llvm.vector.reduce.{combiner}.{mangled(value.type)}"
        total = call(self.build, name, value.type.element, value)
        is_short = held_bits(word) < width_of(value)
        return extended(self.build, total, held_bits(word), word.low < 0) if is_short else total

    def lane_of(self, word: Word) -> ir.Value:
        parked, lane = word.operands
        assert isinstance(parked, Word)
        build, items = self.build, self.held[parked].value
        return build.load(item(build, items, self.scalars.fetch(lane, 64)))

    def _instructions(self, word: Word, is_spread: bool) -> ir.Value:
        build, demands = self.build, self.demands
        span = demands.span(word)
        match word.op, word.operands:
            case Op.SELECT, (condition, a, b):
                sides = [self.held_like(word, x).value for x in (a, b)]
                return build.select(self.mask(condition, is_spread), *sides)
            case Op.PARK, (x, _):
                return on_stack(build, self.in_order(x, span))
            case Op.MUL, factors if is_spread:
                return build.mul(*(self._factor(x, factors, demands.needed(word)) for x in factors))
            case Op.QUOTIENT | Op.ROOT, operands:
                return floats.ratio(build, word, [self.spread(x, held_bits(x)) for x in operands])
            case Op.BIT_LENGTH, (Word() as x,) if is_spread and x.low > 0 and x.high < 2**51:
                return floats.bit_length(build, self.spread(x, held_bits(x)), x)
            case Op.BIT_LENGTH, _ if is_spread and span == 32:
                return self.unpack(plain_step(build, word, demands, self.packed))
            case Op.TABLE, (index,):
                table, n = word.detail
                if (key := (table, index)) not in self.scalars.shared:
                    lanes = self.spread(index) if is_spread else self.packed(index)
                    self.scalars.shared[key] = tables.row(build, table, lanes)
                return self.scalars.shared[key][n]
            case Op.RARELY, _:
                return self._rarely(word)
        if span == 64:
            return plain_step(build, word, demands, self.spread)
        if not is_spread:
            return plain_step(build, word, demands, self.packed)
        # As 32-bit halves, whose upper ones are garbage.
        halves = plain_step(
            build, word, demands, lambda x: build.bitcast(self.spread(x, 32), self.halves_type)
        )
        return build.bitcast(halves, self.types[True])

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
        values = [self.spread(x) for x in operands]
        results = cgutils.alloca_once_value(build, value)
        with build.if_then(self.any(condition), likely=False):
            columns, changed = [on_stack(build, x) for x in values], on_stack(build, value)
            with each_set_bit(build, self.mask_bits(condition, True)) as lane:
                args = [build.load(item(build, column, lane)) for column in columns]
                build.store(build.call(callee, args), item(build, changed, lane))
            build.store(build.load(build.bitcast(changed, results.type)), results)
        return build.load(results)
