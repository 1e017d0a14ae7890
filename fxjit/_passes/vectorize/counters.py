"""Carried nodes that follow from the index: those that gain the same in each iteration, and those
that are set to the same."""

from collections.abc import Iterable
from dataclasses import replace

from fxjit._ir.node import Int, Node, Op
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import select, wrap_to
from fxjit._ir.program import Carried, Load, Statement, mapped
from fxjit._passes.vectorize.iterations import Iterations


def without_counters(iterations: Iterations, done: Int) -> tuple[Iterations, dict[Node, Int]]:
    """Also gives the value of each one's `last`, once the index has come to `done`."""
    changes, formulas, results = iterations.changes(), {}, {}
    for x in iterations.carried:
        gain, times = _gain(x), [n - iterations.origin for n in (iterations.index, done)]
        if gain is not None and not changes(gain):
            values = [wrap_to(x.first + gain * n, x.node.low, x.node.high) for n in times]
        elif not changes(x.next):
            values = [select(n > 0, x.next, x.first) for n in times]
        else:
            continue
        formulas[x.node], results[x.last] = values
    rest = tuple(x for x in iterations.carried if x.node not in formulas)
    return mapped(replace(iterations, carried=rest), Substitution(formulas)), results


def unwrapped(x: Int, like: Node) -> Int:
    """What `x` is made from, if it is no more than that modulo the size of `like`'s type."""
    inner = x.operands[0] if isinstance(x, Node) and x.operands else x
    return inner if x is wrap_to(inner, like.low, like.high) else x


def _gain(x: Carried) -> Int | None:
    total = unwrapped(x.next, x.node)
    match total:
        case Node() if total is x.node:
            return 0
        case Node(op=Op.ADD, operands=(a, b)) if a is x.node or b is x.node:
            return b if a is x.node else a
        case Node(op=Op.SUB, operands=(a, b)) if a is x.node:
            return -b
    return None


def changed(x: Carried) -> tuple[Int, Int]:
    """A mask without which it stays as it is, and its next value under that."""
    mask: Int = 1
    value = x.next
    while isinstance(value, Node) and value.op == Op.SELECT:
        test, a, b = value.operands
        if a is not x.node and b is not x.node:
            break
        mask, value = (mask & test, a) if b is x.node else (mask & (test ^ 1), b)
    return mask, value


def masks_of_effects(body: Iterable[Statement], carried: Iterable[Carried]) -> list[Int]:
    """A round in which none of them holds does nothing."""
    return [*(x.mask for x in body if not isinstance(x, Load)), *(changed(x)[0] for x in carried)]
