"""Sums and differences whose terms cancel, as the ends of `range(i + 1, i + 65)` do."""

from collections import Counter

from fxjit._ir.node import Int, Node, Op, bounds
from fxjit._ir.operations import OPERATIONS
from fxjit._ir.primitives import assume

_MOST_PARTS = 40


def difference(a: Int, b: Int) -> Int:
    """`a - b`, which is a constant modulo 2^64 wherever their terms cancel."""
    constant, terms = _terms(a, b, is_modular=True)
    return a - b if any(terms.values()) or abs(constant) >= 2**62 else constant


def based(address: Int) -> tuple[Int, int]:
    """As a node and a constant, whose sum it is modulo 2^64."""
    match address:
        case Node(op=Op.WRAP, detail=64):
            return based(address.operands[0])
        case Node(op=Op.ADD, operands=(a, int(offset))):
            base, more = based(a)
            return base, offset + more
    return address, 0


def cancelled(x: Int) -> Int:
    """The same number, from fewer terms if it subtracts or compares two that share some."""
    if not isinstance(x, Node) or x.op not in (Op.SUB, Op.LT, Op.EQ, Op.MIN, Op.MAX):
        return x
    a, b = x.operands
    constant, terms = _terms(a, b, is_modular=False)
    if all(terms.values()):
        return x
    gap = sum((node * n for node, n in terms.items() if n), constant)
    result = gap if x.op == Op.SUB else OPERATIONS[x.op].plain(gap, 0)
    if x.op in (Op.MIN, Op.MAX):
        result = a if result is gap else b + result
    if isinstance(result, int):
        return int(result)
    low, high = bounds(result)
    return x if high < x.low or low > x.high else assume(result, x.low, x.high)


def _terms(a: Int, b: Int, is_modular: bool) -> tuple[int, Counter[Node]]:
    constant, terms, pending = 0, Counter[Node](), [(a, 1), (b, -1)]
    for x, sign in pending:
        if not isinstance(x, Node):
            constant += sign * x
        elif len(pending) > _MOST_PARTS:
            terms[x] += sign
        elif x.op in (Op.ADD, Op.SUB):
            pending += (x.operands[0], sign), (x.operands[1], sign if x.op == Op.ADD else -sign)
        elif x.op == Op.SHL and isinstance(x.operands[1], int):
            pending.append((x.operands[0], sign << x.operands[1]))
        elif x.op == Op.MUL and isinstance(x.operands[1], int):
            pending.append((x.operands[0], sign * x.operands[1]))
        elif x.op == Op.ASSUME or (is_modular and x.op == Op.WRAP and x.detail == 64):
            pending.append((x.operands[0], sign))
        else:
            terms[x] += sign
    return constant, terms
