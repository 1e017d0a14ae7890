"""Finds `out[count] = x; count += 1`, which a group of lanes does with one packed store.

The same array may be compacted in place, if `count` starts no later than the elements that the
loop is at. It can then never overtake them.
"""

from dataclasses import replace
from typing import NamedTuple

from fxjit._ir.flow import Taint, dependents
from fxjit._ir.linear import difference
from fxjit._ir.node import Int, Node, Op, backward_slice, is_boolean, same
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import conjuncts, select
from fxjit._ir.program import Carried, Load, Store, mapped, nodes_in
from fxjit._passes.vectorize.counters import unwrapped
from fxjit._passes.vectorize.dependence import by_array
from fxjit._passes.vectorize.iterations import Append, Iterations, at_iteration, element, slope


class Appending(NamedTuple):
    iterations: Iterations  # whose stores of this kind are in its `appends`
    guard: Int


def with_appends(iterations: Iterations) -> Appending:
    guard: Int = 1
    for node in [x.node for x in iterations.carried]:
        if found := _counted_by(iterations, node):
            iterations, guard = found.iterations, guard & found.guard
    return Appending(iterations, guard)


def _counted_by(iterations: Iterations, node: Node) -> Appending | None:
    iterations, ceilings = _below_capacity(iterations, node)
    (count,) = (x for x in iterations.carried if x.node is node)
    mask = _gains_one(count)
    stores = [x for x in iterations.body if isinstance(x, Store) and _is_at(x, node, mask)]
    if mask is None or not stores:
        return None
    guard: Int = count.first >= 0
    for store in stores:
        guard &= _stays_behind(iterations, store, count.first)
    rest = replace(
        iterations,
        body=tuple(x for x in iterations.body if x not in stores),
        carried=tuple(x for x in iterations.carried if x is not count),
    )
    arrays, values = tuple(element(x).array for x in stores), tuple(x.values[0] for x in stores)
    sees_count = Taint(dependents([node], rest.body))
    if same(guard, 0) or sees_count.touches(rest.body, rest.carried, rest.appends, mask, values):
        return None
    most = (*(x - 1 for x in ceilings), *(x.shape[0] for x in arrays), node.high)
    append = Append(node, count.first, count.last, mask, arrays, values, most)
    return Appending(replace(rest, appends=(*rest.appends, append)), guard)


def _below_capacity(iterations: Iterations, count: Node) -> tuple[Iterations, list[Int]]:
    """As it is while `count` is below all that it is compared with, which this also gives."""
    changes, outcomes, ceilings = iterations.changes(), dict[Node, Int](), []
    for test in backward_slice(nodes_in(iterations.body, iterations.carried)):
        if test.op in (Op.LT, Op.EQ):
            a, b = test.operands
            if (a is count and not changes(b)) or (b is count and not changes(a)):
                ceiling = b if a is count else a
                if not isinstance(ceiling, int) or ceiling > 1:  # or else it is a floor
                    outcomes[test] = int(test.op == Op.LT and a is count)
                    ceilings.append(ceiling)
    return mapped(iterations, Substitution(outcomes)) if outcomes else iterations, ceilings


def _gains_one(count: Carried) -> Int | None:
    """The mask under which it does, if it otherwise stays."""

    def of(x: Int) -> Int | None:
        match total := unwrapped(x, count.node):
            case Node() if total is count.node:
                return 0
            case Node(op=Op.ADD, operands=(a, b)) if a is count.node and is_boolean(b):
                return b
            case Node(op=Op.SELECT, operands=(test, a, b)):
                p, q = of(a), of(b)
                return None if p is None or q is None else select(test, p, q)
        return None

    return of(count.next)


def _is_at(store: Store, count: Node, mask: Int | None) -> bool:
    array, indices = element(store).array, element(store).indices
    if mask is None or len(indices) != 1 or not same(array.strides[0], array.item.size):
        return False
    return same(difference(indices[0], count), 0) and {*conjuncts(mask)} == {*conjuncts(store.mask)}


def _stays_behind(iterations: Iterations, store: Store, first: Int) -> Int:
    """A guard that no later access to its array meets what it has appended."""
    *others, last = by_array(iterations)[element(store).array.address]
    guard: Int = int(last is store)
    changes = iterations.changes()
    for access in others:
        (index,) = element(access).indices
        step = slope(index, iterations.index, changes)
        if step is None or (same(step, 0) and not isinstance(access, Load)):
            return 0
        guard &= (step > 0) & (at_iteration(index, iterations.index, 0) >= first)
    return guard
