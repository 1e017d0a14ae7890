"""Shows that a group's arithmetic cannot overflow from the sizes of a few values.

A sum of five terms fits if each is below a fifth of the limit, and a product with a factor that all
lanes share fits if the other is below a bound that follows from that. So each check is passed back
to the loads, products and quotients that it comes from, and those alone are tested. Where one is
too large there is *doubt*, and the exact tests take over.

A *level* is a bound on a size, in sixteenths of a bit.
"""

import builtins
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from fxjit._ir.flow import Taint
from fxjit._ir.node import Int, Node, Op, backward_slice, bounds, leaf, same, signed_bits
from fxjit._ir.primitives import all_of, bit_length, clip, conjuncts, minimum, outside
from fxjit._ir.program import Error, Loop, Raise, Statement, Store
from fxjit._passes.vectorize.limits import Limits

IS_EXACT = leaf("is exact", 0, 1)  # stands for 0 in one copy of the lane loop, and 1 in the next

_BIT = 16
_HEADROOM = 6 * _BIT  # a term of a sum is not asked to be smaller still, since two may cancel
_ROUNDED = 5 * _BIT  # from here on, a sixteenth of a bit covers a rounding

Needs = dict[Int, Int]  # a level for each mask


def by_sizes(
    body: Sequence[Statement], limits: Limits, is_varying: Taint
) -> tuple[list[Statement], int]:
    """Each check that it clears is under `IS_EXACT`. Also gives how many tests fewer there are."""
    found, saved = list[Statement](), 0
    for is_barrier, group in groupby(body, lambda x: isinstance(x, Store | Loop)):
        statements = list(group)
        if is_barrier:
            for x in statements:
                inner, more = (
                    by_sizes(x.body, limits, is_varying) if isinstance(x, Loop) else ([], 0)
                )
                found.append(replace(x, body=tuple(inner)) if isinstance(x, Loop) else x)
                saved += more
            continue
        sizes = _Sizes(limits, is_varying)
        checks = [x for x in statements if sizes.takes(x)]
        doubts = [x for x in dict.fromkeys(sizes.doubts()) if not same(x, 0)]
        if any(same(x, 1) for x in doubts):
            checks, doubts = [], []
        found += [replace(x, mask=IS_EXACT & x.mask) if x in checks else x for x in statements]
        found += [Raise((IS_EXACT ^ 1) & x, None) for x in doubts]
        saved += 2 * len(checks) - sum(map(is_varying, doubts))
    return found, saved


class _Sizes:
    def __init__(self, limits: Limits, is_varying: Taint) -> None:
        self.limits, self.is_varying, self.weight = limits, is_varying, cache(self._weight)
        self.needs: dict[Int, Needs] = {}
        self.top = 0  # the highest level of a check

    def takes(self, statement: Statement) -> bool:
        *conditions, test = conjuncts(statement.mask) or [1]
        match statement, test:
            case Raise(error=Error(kind=builtins.OverflowError)), Node(
                op=Op.OUTSIDE, operands=(x, int(half), *_)
            ):
                if self.is_varying(x) and self.limits.slope(x) is None:
                    self.top = max(self.top, _level(half))
                    self.need(x, all_of(conditions), _level(half))
                    return True
        return False

    def need(self, x: Int, mask: Int, level: Int) -> None:
        if _BIT * (signed_bits(x) - 1) > bounds(level)[0]:
            own = self.needs.setdefault(x, {})
            own[mask] = minimum(own.get(mask, level), level)

    def doubts(self) -> Iterator[Int]:
        for node in reversed(backward_slice(self.needs)):
            needs = self.needs.pop(node, {})
            for mask, level in needs.items():
                is_covered = not same(mask, 1) and 1 in needs and same(needs[1] <= level, 1)
                if is_covered:
                    continue
                if not self._passes_back(node, mask, level):
                    yield from (mask & x for x in _is_large(node, level))
                elif node.op == Op.SHR:
                    yield mask & (level < _ROUNDED)
        for number, needs in self.needs.items():
            yield from (mask & (level <= _level_above(number)) for mask, level in needs.items())

    def _passes_back(self, node: Node, mask: Int, level: Int) -> bool:
        """Asks of its operands what makes it small enough."""
        wanted: list[tuple[Int, Int, Int]]
        match node.op, node.operands:
            case Op.WRAP, (x,) if bounds(level)[1] > _BIT * (node.detail - 1):
                wanted = [(x, 1, minimum(level, _BIT * (node.detail - 1)))]
            case Op.WRAP, (Node(op=Op.ADD | Op.SUB) as x,) if self._is_low(level):
                return False
            case Op.WRAP | Op.ASSUME, (x,):
                wanted = [(x, 1, level)]
            case Op.ABS, (x,):
                wanted = [(x, 1, level - 1)]
            case Op.MIN | Op.MAX, operands:
                wanted = [(x, 1, level) for x in operands]
            case Op.SELECT, (test, a, b) if signed_bits(node) <= 64 and node.detail is None:
                wanted = [(a, test, level), (b, test ^ 1, level)]
            case Op.ADD | Op.SUB, terms:
                whole = self.weight(node)
                wanted = [
                    (x, 1, level - _level(whole / self.weight(x), up=True) - 1)
                    for x in terms
                    if not same(x, 0)
                ]
            case Op.SHL, (x, int(count)):
                wanted = [(x, 1, level - _BIT * count)]
            case Op.SHR, (x, int(count)) if signed_bits(x) <= 64 or x.op == Op.MUL:  # type: ignore[union-attr]
                wanted = [(x, 1, level + _BIT * count - 1)]
            case Op.MUL, (a, b) if a is b:
                wanted = [(a, 1, level - 1 >> 1)]
            case Op.MUL, (a, b) if self.is_varying(a) != self.is_varying(b):
                x, factor = (a, b) if self.is_varying(a) else (b, a)
                wanted = [(x, 1, level - _level_above(factor) - 1)]
            case _:
                return False
        if not self.is_varying(node):
            return False
        for x, condition, own in wanted:
            self.need(x, mask & condition, own)
        return True

    def _is_low(self, level: Int) -> bool:
        return isinstance(level, int) and level < self.top - _HEADROOM

    def _weight(self, x: Int) -> float:
        """How large it is, if each value that it is summed from is 1."""
        match x:
            case Node(op=Op.ADD | Op.SUB):
                return sum(map(self.weight, x.operands))
            case Node(op=Op.WRAP | Op.ASSUME, operands=(y,)):
                return min(self.weight(y), self._most(x))
            case Node(op=Op.SHL, operands=(y, int(count))):
                return min(self.weight(y) * 2.0**count, self._most(x))
        return min(1, self._most(x))

    def _most(self, x: Int) -> float:
        return float(max(map(abs, bounds(x))) / 2 ** ((self.top - _HEADROOM) / _BIT))


def _level(size: float, up: bool = False) -> int:
    return (math.ceil if up else math.floor)(_BIT * math.log2(size))


def _level_above(factor: Int) -> Int:
    if isinstance(factor, int):
        return _level(abs(factor), up=True)
    return _BIT * bit_length(abs(factor))


def _is_large(x: Int, level: Int) -> tuple[Int, Int]:
    """Two conditions, of which one holds if it is, and may if it is nearly."""
    spare = max(signed_bits(x) - 64, 0)
    x, bits = x >> spare, level >> _BIT.bit_length() - 1
    most = signed_bits(x) - 1 if isinstance(bits, int) else 30 if signed_bits(x) <= 32 else 62
    return bits < spare, outside(x, 1 << clip(bits - spare, 0, most))
