"""Rewrites the steps that LLVM takes through float64 as steps on integers, and folds what a C
compiler would not. A function such as `sin` becomes a call."""

from fxjit._ir.control import Routine, call_rarely
from fxjit._ir.division import Ratio, machine_divide
from fxjit._ir.linear import based
from fxjit._ir.node import Int, Node, Op, bounds, held_bits, step
from fxjit._ir.operations import Substitution, within
from fxjit._ir.primitives import assume, bit_length, maximum, negate_if, wrap
from fxjit._passes.checks import as_comparison

_LIMB = 2**64 - 1
_ROOT_SPLIT = 62


class Exact(Substitution):
    """What is left of a quotient takes two limbs and a divisor, and of a root two parts."""

    def revise(self, x: Int) -> Int:
        match x:
            case Node(op=Op.QUOTIENT | Op.ROOT, detail=Ratio(above, below)):
                terms = [y << n for y, n in zip(x.operands, above + below, strict=True)]
                top, bottom = sum(terms[: len(above)]), sum(terms[len(above) :])
                return within(x, _quotient(top, bottom, x)) if below else _root(top, x)
            case Node(op=Op.WRAP, detail=64, operands=(Node(op=Op.SUB, operands=(a, b)),)):
                return x if (gap := _distance(a, b)) is None else gap
            case Node(op=Op.EQ, operands=(a, b)) if _distance(a, b):
                return 0
            case Node(op=Op.OUTSIDE) if not _is_one_test(x):
                return as_comparison(x)
            case Node(op=Op.RARELY, detail=Routine(whole=whole), operands=(_, _, *operands)) if (
                whole
            ):
                return within(x, call_rarely(whole(), 1, 0, *operands))
        return x


def _is_one_test(test: Node) -> bool:
    """Whether `helpers.c` has an `outside` of that kind."""
    x, half, *terms = test.operands
    if terms:
        return bounds(half)[1].bit_length() in (32, 64)
    return bounds(x)[0] < 0 <= bounds(half)[0] and held_bits(x, half) <= 64


def _quotient(top: Int, bottom: Int, model: Node) -> Int:
    """It is exact for a divisor of up to 64 bits, and else within 1, as a guess may be."""
    if held_bits(top, bottom) <= 64:
        return machine_divide(top, bottom)[0]
    dividend, divisor = abs(top), maximum(abs(bottom), 1)
    dropped = maximum(bit_length(divisor) - 64, 0)
    dividend, divisor = dividend >> dropped, assume(divisor >> dropped, 0, _LIMB)
    limbs, most = (dividend & _LIMB, dividend >> 64 & _LIMB), max(map(abs, bounds(model)))
    size = step(Op.QUOTIENT, 0, most, *limbs, divisor, detail=Ratio((0, 64), (0,)))
    is_negative = (top < 0) ^ (bottom < 0)
    return negate_if(is_negative, size + (is_negative & (wrap(dividend - size * divisor, 64) != 0)))


def _root(x: Int, model: Node) -> Int:
    parts = x & (1 << _ROOT_SPLIT) - 1, x >> _ROOT_SPLIT
    return step(Op.ROOT, model.low, model.high, *parts, detail=Ratio((0, _ROOT_SPLIT)))


def _distance(a: Int, b: Int) -> Int | None:
    """Modulo 2^64, if the two are one address plus constants."""
    (base, first), (other, second) = based(a), based(b)
    return wrap(first - second, 64) if base is other and isinstance(base, Node) else None
