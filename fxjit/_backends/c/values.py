"""Nodes as C variables, and their steps as expressions."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from fxjit._backends.c.text import signed
from fxjit._ir.control import Routine
from fxjit._ir.node import Int, Node, Op, bounds, held_bits, signed_bits
from fxjit._passes.demands import Demands, width_for

_SYMBOLS = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.AND: "&", Op.OR: "|", Op.XOR: "^"}
_LIMB = 2**64 - 1


class Constants(Protocol):
    """Each gives the name of something at the file's level."""

    def array(self, stem: str, type: str, items: Sequence[int]) -> str: ...

    def data(self, array: Any) -> str: ...

    def routine(self, routine: Routine, width: int, iterates: bool) -> str: ...


class Variable(NamedTuple):
    name: str
    width: int


def c_type(width: int) -> str:
    return f"uint{width}_t" if width <= 64 else f"fx_u{width}"


def exact_width(x: Int) -> int:
    return width_for(held_bits(x))


def zero(width: int) -> str:
    return "0" if width <= 64 else "{{0}}"


def _unsigned(number: int) -> str:
    return f"{number}u" if number < 100_000 else f"{number:#x}u"


def _joined(limbs: Sequence[str]) -> str:
    return limbs[0] if len(limbs) == 1 else f"(fx_u{64 * len(limbs)}){{{{{', '.join(limbs)}}}}}"


class Values:
    """Those of one C function. What it gives can be an operand without parentheses."""

    def __init__(self, demands: Demands, constants: Constants) -> None:
        self.demands, self.constants = demands, constants
        self.variables: dict[Node, Variable] = {}
        self.read: set[str] = set()

    def fetch(self, x: Int, width: int) -> str:
        if width > 64:
            is_as_held = isinstance(x, Node) and x in self.variables
            if is_as_held and (variable := self._variable(x)).width == width:  # type: ignore[arg-type]
                return variable.name
            return _joined(self.limbs(x, width // 64))
        if not isinstance(x, Node):
            return _unsigned(x % (1 << width))
        if x not in self.variables:  # none of its bits matter
            return "0u"
        name, own = self._variable(x)
        name += ".limb[0]" * (own > 64)
        if min(own, 64) == width:
            return name
        return f"({c_type(width)}){'(int32_t)' * (own < width and x.low < 0)}{name}"

    def typed(self, x: Int, width: int) -> str:
        """A constant too has that type."""
        is_variable = isinstance(x, Node) and x in self.variables
        return f"({c_type(width)})" * (not is_variable) + self.fetch(x, width)

    def signed(self, x: Int, width: int) -> str:
        if not isinstance(x, Node):
            return signed(x)
        own = self.variables[x].width
        return (
            f"(int{width}_t){self.fetch(x, width)}"
            if own >= width or x.low >= 0
            else f"(int32_t){self.fetch(x, own)}"
        )

    def exact(self, x: Int) -> str:
        return self.fetch(x, exact_width(x))

    def limbs(self, x: Int, count: int) -> list[str]:
        if not isinstance(x, Node):
            return [_unsigned(x >> 64 * n & _LIMB) for n in range(count)]
        if x not in self.variables:
            return ["0u"] * count
        name, own = self._variable(x)
        held = [f"{name}.limb[{n}]" for n in range(own // 64)] if own > 64 else [self.fetch(x, 64)]
        return (held + [f"FX_SIGN({held[-1]})" if x.low < 0 else "0u"] * count)[:count]

    def _variable(self, node: Node) -> Variable:
        self.read.add(self.variables[node].name)
        return self.variables[node]

    def step(self, node: Node) -> tuple[str, int]:
        """An expression for it, and the width of a variable that is to hold that."""
        value, width = self._step(node)
        if width == 64 > self.demands.width(node):  # whose upper half may be wrong
            return f"(uint32_t)({value})", 32
        return value, width

    def _step(self, node: Node) -> tuple[str, int]:
        span, width = self.demands.span(node), self.demands.width(node)
        match node.op, node.operands:
            case Op.DATA, _:
                return f"FX_ADDRESS({self.constants.data(node.detail)})", 64
            case Op.TABLE, (index,):
                return self._entry(node, index), min(span, 64)
            case Op.RARELY, (condition, usual, *operands):
                callee = self.constants.routine(node.detail, span, False)
                call = f"{callee}({', '.join(self.fetch(x, 64) for x in operands)})"
                return (
                    f"FX_RARELY({self.exact(condition)}) ? {call} : {self.fetch(usual, span)}",
                    span,
                )
            case Op.QUOTIENT | Op.ROOT, operands:
                callee = "fx_root" if node.op == Op.ROOT else "fx_long_quotient"
                return f"{callee}({', '.join(self.fetch(x, 64) for x in operands)})", 64
            case Op.SELECT, (condition, a, b):
                return (
                    f"{self.exact(condition)} ? {self.fetch(a, span)} : {self.fetch(b, span)}",
                    span,
                )
            case Op.LT, (a, b):
                return self._less(a, b, span), 32
            case Op.EQ, (a, b):
                pairs = zip(*(self._parts(x, span) for x in (a, b)), strict=True)
                return " && ".join(f"{x} == {y}" for x, y in pairs), 32
            case Op.MIN | Op.MAX, (a, b):
                sides = [self.fetch(x, span) for x in ((a, b) if node.op == Op.MIN else (b, a))]
                return f"({self._less(a, b, span)}) ? {' : '.join(sides)}", span
            case Op.ABS, (a,):
                own = self.fetch(a, span)
                opposite = (
                    f"0u - {own}" if span <= 64 else f"fx_sub{span}({self.fetch(0, span)}, {own})"
                )
                return f"({self._less(a, 0, span)}) ? {opposite} : {own}", span
            case Op.BIT_LENGTH, (a,):
                lowest, *upper = self._parts(a, span)
                tests = (f"{x} ? {64 * n} + fx_bit_length({x}) : " for n, x in enumerate(upper, 1))
                return "".join(reversed(list(tests))) + f"fx_bit_length({lowest})", 32
            case Op.DIVIDE | Op.REMAINDER, (a, b):
                return self._divided(node.op, a, b, span), span
            case Op.ASSUME, (a,):
                return self.fetch(a, span), span
            case Op.WRAP, (a,) if self.demands.needed(node) <= node.detail or node.detail == span:
                return self.fetch(a, span), span
        return (self._narrow(node, span), span) if span <= 64 else self._wide(node, span, width)

    def _parts(self, x: Int, span: int) -> list[str]:
        return [self.fetch(x, span)] if span <= 64 else self.limbs(x, span // 64)

    def _entry(self, node: Node, index: Int) -> str:
        table, column = node.detail
        bits = next(x for x in (8, 16, 32, 64) if max(map(signed_bits, table.packed)) <= x)
        name = self.constants.array("table", f"int{bits}_t", table.packed)
        row, count = self.exact(index), len(table.rows)
        row = f"{row} % {count}u" if count.bit_count() == 1 else f"{row} < {count}u ? {row} : 0"
        place = row if table.width == 1 else f"({row}) * {table.width} + {column}"
        return f"({c_type(min(self.demands.span(node), 64))}){name}[{place}]"

    def _less(self, a: Int, b: Int, span: int) -> str:
        is_signed = min(bounds(a)[0], bounds(b)[0]) < 0
        if span <= 64:
            show = self.signed if is_signed else self.fetch
            return f"{show(a, span)} < {show(b, span)}"
        (*lower, (top, other)), test = zip(*(self._parts(x, span) for x in (a, b)), strict=True), ""
        for x, y, cast in [*((*z, "") for z in lower), (top, other, "(int64_t)" * is_signed)]:
            below = f"{cast}{x} < {cast}{y}" if cast or y != "0u" else ""
            tie = test and f"({x} == {y} && ({test}))"
            test = " || ".join(filter(None, (below, tie)))
        return test or "0"

    def _divided(self, op: Op, a: Int, b: Int, span: int) -> str:
        top, bottom = self.typed(a, span), self.fetch(b, span)
        if min(bounds(a)[0], bounds(b)[0]) >= 0:
            guard = f"{bottom} == 0 ? 0 : " * isinstance(b, Node)
            return f"{guard}{top} {'/' if op == Op.DIVIDE else '%'} {bottom}"
        quotient = f"fx_quotient{span}({self.signed(a, span)}, {self.signed(b, span)})"
        return quotient if op == Op.DIVIDE else f"{top} - {quotient} * {bottom}"

    def _narrow(self, node: Node, span: int) -> str:
        a, b = node.operands[0], node.operands[-1]
        left, own, signed_type = self.typed(a, span), c_type(span), f"int{span}_t"
        if node.op == Op.WRAP:
            spare = span - node.detail
            return f"({own})(({signed_type})({left} << {spare}) >> {spare})"
        if node.op == Op.ADD and isinstance(b, int) and -(2**31) < b < 0:
            return f"{left} - {_unsigned(-b)}"
        if node.op in _SYMBOLS:
            return f"{left} {_SYMBOLS[node.op]} {self.fetch(b, span)}"
        count = f"({self.exact(b)} & {span - 1})" if isinstance(b, Node) else str(b)
        if node.op == Op.SHL:
            return f"{left} << {count}" if bounds(b)[0] < span else f"{left} & 0u"
        assert node.op == Op.SHR, node.op
        return (
            f"({own})(({signed_type}){left} >> {count})"
            if bounds(a)[0] < 0
            else f"{left} >> {count}"
        )

    def _wide(self, node: Node, span: int, width: int) -> tuple[str, int]:
        a, b, count = node.operands[0], node.operands[-1], span // 64
        match node.op, b:
            case Op.MUL, _ if (
                span == 128 and min(held_bits(a, b), max(map(signed_bits, (a, b)))) <= 64
            ):
                callee = (
                    "fx_product" if min(bounds(a)[0], bounds(b)[0]) >= 0 else "fx_signed_product"
                )
                return f"{callee}({self.fetch(a, 64)}, {self.fetch(b, 64)})", span
            case Op.ADD | Op.SUB | Op.MUL, _:
                return f"fx_{node.op}{span}({self.fetch(a, span)}, {self.fetch(b, span)})", span
            case Op.AND | Op.OR | Op.XOR, _:
                pairs = zip(self.limbs(a, count), self.limbs(b, count), strict=True)
                return _joined([f"{x} {_SYMBOLS[node.op]} {y}" for x, y in pairs]), span
            case Op.WRAP, _:
                whole, spare = divmod(node.detail - 1, 64)
                *lower, top = self.limbs(a, whole + 1)
                top = f"(uint64_t)((int64_t)({top} << {63 - spare}) >> {63 - spare})"
                return _joined([*lower, top, *[f"FX_SIGN({top})"] * count][:count]), span
            case Op.SHL | Op.SHR, int(shift):
                first, kept = shift if node.op == Op.SHR else -shift, max(width // 64, 1)
                limbs = self.limbs(a, max(first, 0) // 64 + kept + 1)
                return _joined([_cut(limbs, first + 64 * n) for n in range(kept)]), 64 * kept
            case Op.SHL, _:
                return f"fx_shift_left{span}({self.fetch(a, span)}, {self.fetch(b, 32)})", span
        assert node.op == Op.SHR, node.op
        given = self.fetch(a, span), self.fetch(b, 32), self.limbs(a, count + 1)[-1]
        return f"fx_shift_right{span}({', '.join(given)})", span


def _cut(limbs: Sequence[str], first: int) -> str:
    """The 64 bits from that one on. Those below bit 0 are zeros."""
    whole, rest = divmod(first, 64)
    low, high = (limbs[n] if n >= 0 else "0u" for n in (whole, whole + 1))
    if rest == 0:
        return low
    parts = [f"{low} >> {rest}"] * (low != "0u") + [f"{high} << {64 - rest}"] * (high != "0u")
    return " | ".join(parts) or "0u"
