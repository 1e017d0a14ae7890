"""Uniform nodes, in integer registers of any width."""

from collections.abc import Sequence

from llvmlite import ir

from fxjit._backends.llvm import floats, tables
from fxjit._backends.llvm.basics import (
    BIT,
    I32,
    I64,
    constant,
    counting,
    either,
    extended,
    is_set,
    local_with,
    opaque,
    resized,
    shared_helper,
    stack_room,
    width_of,
)
from fxjit._backends.llvm.steps import plain_step
from fxjit._ir.control import Routine
from fxjit._ir.node import Int, Node, Op, backward_slice, bounds, held_bits, signed_bits
from fxjit._passes.demands import Demands, width_for
from fxjit._settings import BUILD, digest


class Scalars:
    def __init__(self, build: ir.IRBuilder, demands: Demands) -> None:
        self.build = build
        self.demands = demands
        self.registers: dict[Node, ir.Value] = {}
        self.shared: dict[object, Sequence[ir.Value]] = {}  # of steps with several results

    def define(self, node: Node, value: ir.Value) -> None:
        """`value` holds the node, or as many of its bits as are needed."""
        if node in self.demands.bits:
            is_signed = node.low < 0 and value.type != BIT
            self.registers[node] = self._resized(value, self.demands.width(node), is_signed)

    def fetch(self, x: Int, width: int) -> ir.Value:
        if not isinstance(x, Node):
            return constant(ir.IntType(width), x)
        return self._resized(self.registers[x], width, x.low < 0)

    def exact(self, x: Int) -> ir.Value:
        return self.fetch(x, width_for(held_bits(x)))

    def test(self, x: Int) -> ir.Value:
        return is_set(self.build, self.exact(x))

    def compute(self, node: Node) -> None:
        self.define(node, self._instructions(node))

    def _instructions(self, node: Node) -> ir.Value:
        build, span = self.build, self.demands.span(node)
        match node.op, node.operands:
            case Op.SELECT, (condition, a, b) if node.detail is not None and span <= 64:
                usual, rare = (self.fetch(x, span) for x in ((a, b) if node.detail else (b, a)))
                test = self.test(condition) if node.detail else build.not_(self.test(condition))
                return either(build, test, lambda: usual, lambda: opaque(build, rare))
            case Op.SELECT, (condition, a, b):
                return build.select(self.test(condition), self.fetch(a, span), self.fetch(b, span))
            case Op.MUL, factors if span == 128 and max(map(signed_bits, factors)) <= 64:
                # As two signed factors, which take one instruction and not three.
                wide = (self._resized(self.fetch(x, 64), span, True) for x in factors)
                return build.mul(*wide)
            case Op.DIVIDE | Op.REMAINDER, (a, Node() as b) if span == 64:
                if min(bounds(a)[0], b.low) < 0:
                    return self._divided(node)
            case Op.OUTSIDE, (Node() as total, _, a, b):
                with_flag = getattr(build, f"s{total.op}_with_overflow")
                return build.extract_value(with_flag(self.fetch(a, span), self.fetch(b, span)), 1)
            case Op.OUTSIDE, (x, half):
                number, end = self.fetch(x, span), self.fetch(half, span)
                if bounds(x)[0] >= 0:
                    return build.icmp_unsigned(">=", number, end)
                if isinstance(half, int) and half.bit_count() == 1:
                    kept = extended(build, number, half.bit_length(), True)
                    return build.icmp_signed("!=", kept, number)
                is_past = build.icmp_signed(">=", number, end)
                return build.or_(is_past, build.icmp_signed("<", number, build.neg(end)))
            case Op.ROOM, (int(size),):
                return stack_room(build, size)
            case Op.QUOTIENT | Op.ROOT, operands:
                return floats.ratio(build, node, list(map(self.exact, operands)))
            case Op.TABLE | Op.ITERATE, operands:
                source, n = node.detail
                if (key := (source, *operands)) not in self.shared:
                    self.shared[key] = (
                        tables.row(build, source, self.fetch(operands[0], 64))
                        if node.op == Op.TABLE
                        else self._iterated(source, operands)
                    )
                return self.shared[key][n]
            case Op.RARELY, (condition, usual, *operands):
                callee = out_of_line(build.module, node.detail, span)
                return either(
                    build,
                    self.test(condition),
                    lambda: build.call(callee, [self.fetch(x, 64) for x in operands]),
                    lambda: self.fetch(usual, span),
                    likely=False,
                )
        return plain_step(build, node, self.demands, lambda x: self.fetch(x, span))

    def _divided(self, node: Node) -> ir.Value:
        """Most operands are short and not negative, as in `(i + 1) % n`, and need no rounding."""
        build, (a, b) = self.build, (self.fetch(x, 64) for x in node.operands)
        divide = build.udiv if node.op == Op.DIVIDE else build.urem
        return either(
            build,
            build.icmp_unsigned("<", build.or_(a, b), I64(2**32)),
            lambda: build.zext(divide(build.trunc(a, I32), build.trunc(b, I32)), I64),
            lambda: plain_step(build, node, self.demands, lambda x: self.fetch(x, 64)),
        )

    def _iterated(self, routine: Routine, state: Sequence[Int]) -> list[ir.Value]:
        build, (index, first, *_) = self.build, routine.parameters
        width = width_for(signed_bits(first))
        slots = [local_with(build, self.fetch(x, width)) for x in state]
        with counting(build, I64(index.high + 1)) as loop:
            advanced = _inline(build, routine, [loop, *map(build.load, slots)], width)
            for slot, value in zip(slots, advanced, strict=True):
                build.store(value, slot)
        return list(map(build.load, slots))

    def _resized(self, value: ir.Value, width: int, is_signed: bool) -> ir.Value:
        if width_of(value) <= 64 < width and not isinstance(value, ir.Constant):
            # No CPU has vectors of wider integers. LLVM's stand-in for them is slow and, with
            # AVX-512, wrong: it selects one lane of a <4 x i128> by a mask that it never set.
            value = opaque(self.build, resized(self.build, value, 64, is_signed))
        return resized(self.build, value, width, is_signed)


def out_of_line(module: ir.Module, routine: Routine, width: int) -> ir.Function:
    """A function from int64s to the low `width` bits of the routine's result."""

    def write(build: ir.IRBuilder, *args: ir.Value) -> ir.Value:
        return _inline(build, routine, args, width)[0]

    args = [I64] * len(routine.parameters)
    return shared_helper(
        module,
        f"fxjit_{digest(f'{routine.name}{width}{BUILD}'.encode())}",
        ir.IntType(width),
        args,
        write,
        "cold",
    )


def _inline(
    build: ir.IRBuilder, routine: Routine, args: Sequence[ir.Value], width: int
) -> list[ir.Value]:
    scalars = Scalars(build, Demands((x, width) for x in routine.results))
    for parameter, arg in zip(routine.parameters, args, strict=True):
        scalars.define(parameter, arg)
    for node in backward_slice(routine.results, set(routine.parameters)):
        if node in scalars.demands.bits:
            scalars.compute(node)
    return [scalars.fetch(x, width) for x in routine.results]
