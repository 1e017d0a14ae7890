"""Nodes as C's values, and their steps as expressions."""

from collections.abc import Sequence
from typing import Protocol

from fxjit._backends.c.expressions import Value, bare, cast, integer_type, operand
from fxjit._backends.c.text import signed
from fxjit._ir.control import Routine
from fxjit._ir.node import Int, Node, Op, bounds, held_bits, is_boolean, negated, signed_bits
from fxjit._ir.primitives import wrap
from fxjit._ir.tables import Table
from fxjit._passes.demands import Demands, width_for

_SYMBOLS = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.AND: "&", Op.OR: "|", Op.XOR: "^"}
_LIMB = 2**64 - 1


class Constants(Protocol):
    """Each gives the name of something at the file's level."""

    def table(self, table: Table) -> str: ...

    def routine(self, routine: Routine, width: int) -> str: ...


def exact_width(x: Int) -> int:
    return width_for(held_bits(x))


def exact_type(x: Int) -> str:
    return integer_type(exact_width(x), bounds(x)[0] < 0)


def varies(x: Int) -> bool:
    return bounds(x)[0] < bounds(x)[1]


def is_copy(node: Node, demands: Demands) -> bool:
    """Whether the bits that are needed of it are those of its first operand."""
    match node.op, node.operands:
        case Op.WRAP, _:
            return bool(demands.needed(node) <= node.detail or node.detail == demands.span(node))
        case Op.AND, (_, int(mask)):
            return mask == (1 << demands.span(node)) - 1
    return node.op == Op.ASSUME


def _unsigned(number: int) -> str:
    return f"{number}u" if number < 100_000 else f"{number:#x}u"


def _joined(limbs: Sequence[str]) -> str:
    if len(limbs) == 1:
        return limbs[0]
    return f"(fx_u{64 * len(limbs)}){{{{{', '.join(map(bare, limbs))}}}}}"


class Values:
    """Those of one C function. Unless a method says otherwise, what it gives is an operand."""

    def __init__(self, demands: Demands, constants: Constants) -> None:
        self.demands, self.constants = demands, constants
        self.values: dict[Node, Value] = {}
        self.opposites: dict[str, str] = {}  # of each truth
        self.is_hot = False  # whether speed matters more than size

    def type_of(self, node: Node) -> str:
        """For a variable that is to hold it."""
        return integer_type(self.demands.width(node), node.low < 0)

    def name_of(self, number: int) -> str | None:
        """Of a constant, if the user has one."""
        return None

    def fetch(self, x: Int, width: int) -> str:
        """Its low bits, without a sign."""
        if width > 64:
            own = self.values.get(x) if isinstance(x, Node) else None
            return own.text if own and own.width == width else _joined(self.limbs(x, width // 64))
        if not isinstance(x, Node):
            name = self.name_of(x)
            return cast(integer_type(width), name) if name else _unsigned(x % (1 << width))
        if x not in self.values:  # none of its bits matter
            return "0u"
        own = self._narrow_value(x)
        if own.width < width and x.low < 0 and not own.is_signed:
            own = Value(cast("int32_t", own.text), "int32_t")
        return own.text if own.type == integer_type(width) else cast(integer_type(width), own.text)

    def _narrow_value(self, node: Node) -> Value:
        own = self.values[node]
        if own.is_pointer:
            return Value(f"FX_ADDRESS({bare(own.text)})", "uint64_t")
        return Value(f"{own.text}.limb[0]", "uint64_t") if own.width > 64 else own

    def typed(self, x: Int, width: int) -> str:
        """A constant too has that type."""
        text = self.fetch(x, width)
        return cast(integer_type(width), text) if text[0].isdigit() else text

    def signed(self, x: Int, width: int) -> str:
        """Its type may be narrower."""
        if not isinstance(x, Node):
            return (wrap(x, width) == x and self.name_of(x)) or signed(wrap(x, width))  # type: ignore[arg-type]
        own = self.values.get(x)
        if own and own.is_signed and own.width <= width:
            return own.text
        kept = 32 if own and own.width <= 32 and x.low < 0 else width
        return cast(integer_type(kept, True), self.fetch(x, kept))

    def exact(self, x: Int) -> str:
        return self.converted(x, exact_type(x))

    def converted(self, x: Int, type: str) -> str:
        """To what a variable of that type can be set to."""
        goal, own = Value("", type), self.values.get(x) if isinstance(x, Node) else None
        if not goal.is_pointer:
            if own and own.type == "int" and goal.width <= 64:
                return own.text
            if goal.width >= 32:
                return (self.signed if goal.is_signed else self.fetch)(x, goal.width)
            return own.text if own and own.type == type else cast(type, self.signed(x, 32))
        if not own or not own.is_pointer:
            return f"({type})(uintptr_t){self.fetch(x, 64)}" if own or x else "NULL"
        return own.text if type in (own.type, f"const {own.type}") else f"({type}){own.text}"

    def test(self, x: Int, holds: bool = True) -> str:
        own = self.values[x].text if isinstance(x, Node) else str(x)
        return own if holds else self.opposites.get(own, f"!{own}")

    def limbs(self, x: Int, count: int) -> list[str]:
        if not isinstance(x, Node):
            return [_unsigned(x >> 64 * n & _LIMB) for n in range(count)]
        if x not in self.values:
            return ["0u"] * count
        own = self.values[x]
        held = [f"{own.text}.limb[{n}]" for n in range(own.width // 64) if own.width > 64]
        held = held or [self.fetch(x, 64)]
        return (held + [f"FX_SIGN({bare(held[-1])})" if x.low < 0 else "0u"] * count)[:count]

    def step(self, node: Node) -> Value:
        """No wider than the node's variable, since the bits above that may be wrong."""
        text, type = self._step(node)
        own, wanted = Value(operand(text), type), Value("", self.type_of(node))
        if own.is_pointer or own.width <= wanted.width or wanted.width > 64:
            return own
        self.values[node] = own
        return Value(self.converted(node, wanted.type), wanted.type)

    def _step(self, node: Node) -> tuple[str, str]:
        span, is_signed = self.demands.span(node), node.low < 0
        unsigned, either = integer_type(span), integer_type(span, is_signed)
        side = self.signed if is_signed and span <= 64 else self.fetch
        if truth := self._truth(node, span):
            yes, no = map(operand, truth)
            self.opposites |= {yes: no, no: yes}
            return yes, "int"
        match node.op, node.operands:
            case _, (a, *_) if is_copy(node, self.demands):
                own = self.values.get(a) if isinstance(a, Node) else None
                if (
                    own
                    and own.width == span
                    and bool(own.is_signed) <= is_signed
                    and not own.is_pointer
                ):
                    return own
                return self.typed(a, span), unsigned
            case Op.TABLE, (index,):
                return self._entry(node, index)
            case Op.RARELY, (condition, usual, *operands):
                pairs = zip(operands, node.detail.parameters, strict=True)
                given = (bare(self.converted(x, exact_type(y))) for x, y in pairs if varies(y))
                call = f"{self.constants.routine(node.detail, span)}({', '.join(given)})"
                if not isinstance(condition, Node):
                    return call, unsigned
                test = bare(self.test(condition))
                return f"FX_RARELY({test}) ? {call} : {self.fetch(usual, span)}", unsigned
            case Op.QUOTIENT | Op.ROOT, operands:
                callee = "fx_root" if node.op == Op.ROOT else "fx_long_quotient"
                return self._called(callee, 64, *operands), "uint64_t"
            case Op.SELECT, (condition, a, b):
                return self._chosen(self.test(condition), side(a, span), side(b, span), either)
            case Op.MIN | Op.MAX, (a, b):
                sides = (side(x, span) for x in ((a, b) if node.op == Op.MIN else (b, a)))
                return self._chosen(operand(self._less(a, b, span)[0]), *sides, either)  # type: ignore[call-arg]
            case Op.ABS, (a,):
                own_text = self.fetch(a, span)
                opposite = (
                    f"0u - {own_text}" if span <= 64 else self._called(f"fx_sub{span}", span, 0, a)
                )
                return f"{operand(self._less(a, 0, span)[0])} ? {opposite} : {own_text}", unsigned
            case Op.BIT_LENGTH, (a,):
                lowest, *upper = self._parts(a, span)
                tests = (f"{x} ? {64 * n} + fx_bit_length({x}) : " for n, x in enumerate(upper, 1))
                return "".join(reversed(list(tests))) + f"fx_bit_length({bare(lowest)})", "uint32_t"
            case Op.DIVIDE | Op.REMAINDER, (a, b):
                return self._divided(node.op, a, b, span), unsigned
        return self._narrow(node, span) if span <= 64 else self._wide(node, span)

    def _called(self, callee: str, width: int, *operands: Int) -> str:
        return f"{callee}({', '.join(bare(self.fetch(x, width)) for x in operands)})"

    def _chosen(self, test: str, a: str, b: str, type: str) -> tuple[str, str]:
        text = f"{test} ? {a} : {b}"
        is_typed = type.startswith("fx_") or (type[0] == "u" and not (a[0] + b[0]).isdigit())
        return text if is_typed else cast(type, text), type

    def _truth(self, node: Node, span: int) -> tuple[str, str] | None:
        """The expressions for it and for its opposite, if it is a test."""
        match node.op, node.operands:
            case Op.LT, (a, b):
                return self._less(a, b, span)
            case Op.EQ, (a, b):
                show = self.signed if span <= 64 and min(bounds(a)[0], bounds(b)[0]) < 0 else None
                parts = ([show(x, span)] if show else self._parts(x, span) for x in (a, b))
                pairs = list(zip(*parts, strict=True))
                return (
                    " && ".join(f"{x} == {y}" for x, y in pairs),
                    " || ".join(f"{x} != {y}" for x, y in pairs),
                )
            case Op.OUTSIDE, (Node() as total, _, a, b):
                given = ", ".join(bare(self.signed(x, span)) for x in (a, b))
                text = f"fx_{total.op}_overflows{span}({given})"
            case Op.OUTSIDE, (x, half):
                text = self._called(f"fx_outside{span}", span, x, half)
            case Op.AND | Op.OR | Op.XOR, (a, b) if is_boolean(a) and is_boolean(b):
                if self.demands.needed(node) < 32:  # so its operands may have other bits
                    return None
                if negated(node) is a:
                    return self.test(a, False), self.test(a)
                if node.op == Op.XOR:
                    return None
                text = f"{self.test(a)} {_SYMBOLS[node.op] * 2} {self.test(b)}"
            case _:
                return None
        return text, f"!{operand(text)}"

    def _parts(self, x: Int, span: int) -> list[str]:
        return [self.fetch(x, span)] if span <= 64 else self.limbs(x, span // 64)

    def _entry(self, node: Node, index: Int) -> tuple[str, str]:
        table, column = node.detail
        row, count = self.fetch(index, 32), len(table.rows)
        row = f"{row} % {count}u" if count.bit_count() == 1 else f"{row} < {count}u ? {row} : 0"
        place = row if table.width == 1 else f"({row}) * {table.width} + {column}"
        type = integer_type(min(self.demands.span(node), 64), node.low < 0)
        return f"({type}){self.constants.table(table)}[{place}]", type

    def _less(self, a: Int, b: Int, span: int) -> tuple[str, str]:
        is_signed = min(bounds(a)[0], bounds(b)[0]) < 0
        if span <= 64:
            x, y = ((self.signed if is_signed else self.fetch)(x, span) for x in (a, b))
            return (
                (f"{x} < {y}", f"{x} >= {y}")
                if isinstance(a, Node)
                else (f"{y} > {x}", f"{y} <= {x}")
            )
        (*lower, (top, other)), test = zip(*(self._parts(x, span) for x in (a, b)), strict=True), ""
        for x, y, sign in [*((*z, "") for z in lower), (top, other, "(int64_t)" * is_signed)]:
            below = f"{sign}{x} < {sign}{y}" if sign or y != "0u" else ""
            tie = test and f"({x} == {y} && ({test}))"
            test = " || ".join(filter(None, (below, tie)))
        return test or "0", f"!({test or 0})"

    def _divided(self, op: Op, a: Int, b: Int, span: int) -> str:
        top, bottom = self.typed(a, span), self.fetch(b, span)
        if min(bounds(a)[0], bounds(b)[0]) >= 0:
            guard = f"{bottom} == 0 ? 0 : " * isinstance(b, Node)
            return f"{guard}{top} {'/' if op == Op.DIVIDE else '%'} {bottom}"
        quotient = f"fx_quotient{span}({self.signed(a, span)}, {self.signed(b, span)})"
        return quotient if op == Op.DIVIDE else f"{top} - {quotient} * {bottom}"

    def _narrow(self, node: Node, span: int) -> tuple[str, str]:
        a, b = node.operands[0], node.operands[-1]
        left, own, with_sign = self.typed(a, span), integer_type(span), integer_type(span, True)
        if node.op == Op.WRAP:
            if node.detail in (8, 16, 32):
                return cast(narrow := integer_type(node.detail, True), left), narrow
            return (
                f"({with_sign})({left} << {span - node.detail}) >> {span - node.detail}",
                with_sign,
            )
        if node.op == Op.ADD and isinstance(b, int) and -(2**31) < b < 0:
            return f"{left} - {self.fetch(-b, span)}", own
        if node.op in _SYMBOLS:
            return f"{left} {_SYMBOLS[node.op]} {self.fetch(b, span)}", own
        count = f"({self.fetch(b, 32)} & {span - 1})" if isinstance(b, Node) else str(b)
        if node.op == Op.SHL:
            return f"{left} << {count}" if bounds(b)[0] < span else f"{left} & 0u", own
        assert node.op == Op.SHR, node.op
        if bounds(a)[0] >= 0:
            return f"{left} >> {count}", own
        is_typed = isinstance(a, Node) and a in self.values and self.values[a].type == with_sign
        return (
            f"{self.signed(a, span) if is_typed else cast(with_sign, left)} >> {count}",
            with_sign,
        )

    def _wide(self, node: Node, span: int) -> tuple[str, str]:
        a, b, count = node.operands[0], node.operands[-1], span // 64
        is_natural = min(bounds(a)[0], bounds(b)[0]) >= 0
        match node.op, b:
            case Op.MUL, _ if (
                span == 128 and min(held_bits(a, b), max(map(signed_bits, (a, b)))) <= 64
            ):
                text = self._called("fx_product" if is_natural else "fx_signed_product", 64, a, b)
            case Op.MUL, _ if span in (192, 256) and is_natural and held_bits(a, b) <= 128:
                callee = "fx_long_product" if self.is_hot else "fx_shared_long_product"
                return self._called(callee, 128, a, b), "fx_u256"
            case Op.ADD | Op.SUB | Op.MUL, _:
                text = self._called(f"fx_{node.op}{span}", span, a, b)
            case Op.AND | Op.OR | Op.XOR, _:
                pairs = zip(self.limbs(a, count), self.limbs(b, count), strict=True)
                text = _joined([f"{x} {_SYMBOLS[node.op]} {y}" for x, y in pairs])
            case Op.WRAP, _:
                whole, spare = divmod(node.detail - 1, 64)
                *lower, top = self.limbs(a, whole + 1)
                top = f"(uint64_t)((int64_t)({top} << {63 - spare}) >> {63 - spare})"
                text = _joined([*lower, top, *[f"FX_SIGN({top})"] * count][:count])
            case Op.SHL | Op.SHR, int(shift):
                first = shift if node.op == Op.SHR else -shift
                kept = max(self.demands.width(node) // 64, 1)
                limbs = self.limbs(a, max(first, 0) // 64 + kept + 1)
                text = _joined([_cut(limbs, first + 64 * n) for n in range(kept)])
                return cast("uint64_t", text) if text == "0u" else text, integer_type(64 * kept)
            case Op.SHL, _:
                text = f"fx_shift_left{span}({self.fetch(a, span)}, {self.fetch(b, 32)})"
            case _:
                assert node.op == Op.SHR, node.op
                given = self.fetch(a, span), self.fetch(b, 32), self.limbs(a, count + 1)[-1]
                text = f"fx_shift_right{span}({', '.join(given)})"
        return text, integer_type(span)


def _cut(limbs: Sequence[str], first: int) -> str:
    """The 64 bits from that one on. Those below bit 0 are zeros."""
    whole, rest = divmod(first, 64)
    low, high = (limbs[n] if n >= 0 else "0u" for n in (whole, whole + 1))
    if rest == 0:
        return low
    parts = [f"{low} >> {rest}"] * (low != "0u") + [f"{high} << {64 - rest}"] * (high != "0u")
    return " | ".join(parts) or "0u"
