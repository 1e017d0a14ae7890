"""The instructions for varying nodes, and for the steps from them to uniform ones."""

from llvmlite import ir

from fxjit._backends.llvm import floats, tables
from fxjit._backends.llvm.basics import (
    call,
    each_set_bit,
    extended,
    item,
    local_with,
    mangled,
    on_stack,
    width_of,
)
from fxjit._backends.llvm.registers import Register, Registers
from fxjit._backends.llvm.scalars import out_of_line
from fxjit._backends.llvm.steps import plain_step
from fxjit._ir.node import Int, Node, Op, bounds, held_bits, is_boolean, signed_bits


class Vectors(Registers):
    def compute(self, node: Node) -> None:
        if self.layouts.source(node) is not node:
            return
        build, is_spread = self.build, self.layouts.is_spread(node)
        is_logic = node.op in (Op.AND, Op.OR, Op.XOR) and all(map(is_boolean, node.operands))
        if is_logic:
            value = plain_step(build, node, self.demands, lambda x: self.truth(x, is_spread))
        else:
            value = self._instructions(node, is_spread)
        if node.op in (Op.LT, Op.EQ):
            value = self.truth_of(value, is_spread)
        is_truth = is_logic or (node.op in (Op.LT, Op.EQ, Op.SELECT) and is_boolean(node))
        self.held[node] = Register(value, is_spread, is_truth)

    def across(self, node: Node) -> ir.Value:
        (x,), combiner = node.operands, node.detail
        if is_boolean(x) and combiner in (Op.OR, Op.MAX):
            return self.any(x)
        if is_boolean(x) and combiner in (Op.AND, Op.MIN):
            return self.build.not_(self.any(x, holds=False))
        width = held_bits(x) if combiner in (Op.MIN, Op.MAX) else self.demands.width(node)
        value = self.packed(x) if width <= 32 else self.spread(x)
        if combiner in (Op.MIN, Op.MAX):
            combiner = ("s" if signed_bits(x) <= width_of(value) else "u") + combiner
        name = f"llvm.vector.reduce.{combiner}.{mangled(value.type)}"
        total = call(self.build, name, value.type.element, value)
        is_short = held_bits(node) < width_of(value)
        return extended(self.build, total, held_bits(node), node.low < 0) if is_short else total

    def lane_of(self, node: Node) -> ir.Value:
        parked, lane = node.operands
        assert isinstance(parked, Node)
        build, items = self.build, self.held[parked].value
        return build.load(item(build, items, self.scalars.fetch(lane, 64)))

    def _instructions(self, node: Node, is_spread: bool) -> ir.Value:
        build, demands = self.build, self.demands
        span = demands.span(node)
        match node.op, node.operands:
            case Op.SELECT, (condition, a, b):
                sides = [self.held_like(node, x).value for x in (a, b)]
                return build.select(self.mask(condition, is_spread), *sides)
            case Op.PARK, (x, _):
                return on_stack(build, self.in_order(x, span))
            case Op.MUL, factors if is_spread:
                return build.mul(*(self._factor(x, factors, demands.needed(node)) for x in factors))
            case Op.QUOTIENT | Op.ROOT, operands:
                return floats.ratio(build, node, [self.spread(x, held_bits(x)) for x in operands])
            case Op.BIT_LENGTH, (Node() as x,) if is_spread and x.low > 0 and x.high < 2**51:
                return floats.bit_length(build, self.spread(x, held_bits(x)), x)
            case Op.BIT_LENGTH, _ if is_spread and span == 32:
                return self.unpack(plain_step(build, node, demands, self.packed))
            case Op.TABLE, (index,):
                table, n = node.detail
                if (key := (table, index)) not in self.scalars.shared:
                    lanes = self.spread(index) if is_spread else self.packed(index)
                    self.scalars.shared[key] = tables.row(build, table, lanes)
                return self.scalars.shared[key][n]
            case Op.RARELY, _:
                return self._rarely(node)
        if span == 64:
            return plain_step(build, node, demands, self.spread)
        if not is_spread:
            return plain_step(build, node, demands, self.packed)
        # As 32-bit halves, whose upper ones are garbage.
        halves = plain_step(
            build, node, demands, lambda x: build.bitcast(self.spread(x, 32), self.halves_type)
        )
        return build.bitcast(halves, self.types[True])

    def _factor(self, x: Int, factors: tuple[Int, ...], needed: int) -> ir.Value:
        """32 × 32 → 64 is the only full-speed multiply that vector units have. LLVM uses it where
        it sees both factors extended in the same way."""
        if min(needed, held_bits(*factors)) <= 32:
            is_signed = needed > 32 and any(bounds(factor)[0] < 0 for factor in factors)
            return extended(self.build, self.spread(x, 32), 32, is_signed)
        return self.spread(x)

    def _rarely(self, node: Node) -> ir.Value:
        build, (condition, usual, *operands) = self.build, node.operands
        callee, value = out_of_line(build.module, node.detail, 64), self.spread(usual)
        values = [self.spread(x) for x in operands]
        results = local_with(build, value)
        with build.if_then(self.any(condition), likely=False):
            columns, changed = [on_stack(build, x) for x in values], on_stack(build, value)
            with each_set_bit(build, self.mask_bits(condition, True)) as lane:
                args = [build.load(item(build, column, lane)) for column in columns]
                build.store(build.call(callee, args), item(build, changed, lane))
            build.store(build.load(build.bitcast(changed, results.type)), results)
        return build.load(results)
