"""Finds `out[count] = x; count += 1`, which a group of lanes does with one packed store.

The same array may be compacted in place, if `count` starts no later than the elements that the
loop is at. It can then never overtake them.
"""

from dataclasses import replace
from typing import NamedTuple

from fxjit._ir.flow import Taint, dependents
from fxjit._ir.linear import difference
from fxjit._ir.node import Int, Node, Op, is_boolean, same
from fxjit._ir.operations import Substitution, within
from fxjit._ir.primitives import conjuncts, select
from fxjit._ir.program import Carried, Load, Store, mapped
from fxjit._passes.vectorize.addresses import WIDEST_ROW
from fxjit._passes.vectorize.counters import unwrapped
from fxjit._passes.vectorize.iterations import Access, Append, Iterations, element
from fxjit._passes.vectorize.limits import Limits


class Appending(NamedTuple):
    iterations: Iterations  # whose stores of this kind are in its `appends`
    guard: Int


def with_appends(iterations: Iterations) -> Appending:
    guard: Int = 1
    indices = [element(x).indices[:1] for x in iterations.body if isinstance(x, Store)]
    for node in [x.node for x in iterations.carried if Taint([x.node]).touches(indices)]:
        if found := _counted_by(iterations, node):
            iterations, guard = found.iterations, guard & found.guard
    return Appending(iterations, guard)


def _counted_by(iterations: Iterations, node: Node) -> Appending | None:
    iterations = mapped(iterations, below := _BelowCapacity(node, iterations.changes()))
    (count,) = (x for x in iterations.carried if x.node is node)
    if (mask := _gains_one(count)) is None:
        return None
    guard: Int = count.first >= 0
    arrays, rows, stores = [], [], list[Access]()
    for accesses in iterations.by_array().values():
        own = [x for x in accesses if x in iterations.body and _is_at(x, node, mask)]
        if not own:
            continue
        columns = {element(x).indices[1:]: x.values[0] for x in own if isinstance(x, Store)}
        array, width = element(own[0]).array, len(own)
        order = [(n,) * (len(array.shape) - 1) for n in range(width)]
        if width > WIDEST_ROW or len(columns) < width or set(columns) != set(order):
            return None
        guard &= (array.strides[-1] == array.item.size) & _stay_ahead(iterations, own, count.first)
        if len(array.shape) > 1:
            guard &= (array.shape[1] == width) & (array.strides[0] == width * array.item.size)
        arrays.append(array)
        rows.append(tuple(columns[x] for x in order))
        stores += own
    rest = replace(
        iterations,
        body=tuple(x for x in iterations.body if x not in stores and not same(x.mask, 0)),
        carried=tuple(x for x in iterations.carried if x is not count),
    )
    sees_count = Taint(dependents([node], rest.body))
    if same(guard, 0) or not stores or sees_count.touches(rest, mask, rows):
        return None
    most = (*(x - 1 for x in below.ceilings), *(x.shape[0] for x in arrays), node.high)
    append = Append(node, count.first, count.last, mask, tuple(arrays), tuple(rows), most)
    return Appending(replace(rest, appends=(*rest.appends, append)), guard)


class _BelowCapacity(Substitution):
    """As it is while `count` is not negative, and below all the `ceilings` that this gathers."""

    def __init__(self, count: Node, changes: Taint) -> None:
        super().__init__()
        self.count, self.changes, self.ceilings = count, changes, list[Int]()

    def revise(self, x: Int) -> Int:
        if not isinstance(x, Node) or len(x.operands) < 2:
            return x
        a, b = x.operands[:2]
        own, other = (b, a) if self.changes(b) else (a, b)
        if self.changes(other) or not isinstance(ahead := difference(own, self.count), int):
            return x
        is_floor = isinstance(other, int) and other <= 1
        found: Int
        match x.op:
            case Op.AND if same(other, 2**64 - 1) and ahead == 0:
                return within(x, own)
            case Op.LT if own is a and same(other, 0) and ahead == 0:
                return 0
            case Op.LT | Op.EQ | Op.OUTSIDE if not is_floor and ahead >= 0:
                found = int(x.op == Op.LT and own is a)
            case Op.MIN if not is_floor and ahead == 0:
                found = within(x, own)
            case _:
                return x
        self.ceilings.append(other - ahead)
        return found


def _gains_one(count: Carried) -> Int | None:
    """The mask under which it does, if it otherwise stays."""

    def is_count(x: Int) -> bool:
        return same(difference(x, count.node), 0)

    def of(x: Int) -> Int | None:
        match total := unwrapped(x, count.node):
            case Node() if is_count(total):
                return 0
            case Node(op=Op.ADD, operands=(a, b)) if is_count(a) and is_boolean(b):
                return b
            case Node(op=Op.ASSUME, operands=(a,)):
                return of(a)
            case Node(op=Op.SELECT, operands=(test, a, b)):
                p, q = of(a), of(b)
                return None if p is None or q is None else select(test, p, q)
        return None

    return of(count.next)


def _is_at(store: Access, count: Node, mask: Int) -> bool:
    indices = element(store).indices
    if not isinstance(store, Store) or not 1 <= len(indices) <= 2:
        return False
    return same(difference(indices[0], count), 0) and {*conjuncts(mask)} == {*conjuncts(store.mask)}


def _stay_ahead(iterations: Iterations, appends: list[Access], first: Int) -> Int:
    """A guard that no other access to their array meets what these have appended."""
    limits, written = Limits(iterations, iterations.changes()), list[tuple[Int, ...]]()
    guard: Int = 1
    for access in iterations.by_array()[element(appends[0]).array.address]:
        index, *column = element(access).indices
        if access in appends:
            written.append(tuple(column))
            continue
        is_plain = isinstance(access, Load) and all(isinstance(x, int) and x >= 0 for x in column)
        step = limits.slope(index)
        if step is None or (written and (tuple(column) in written or not is_plain)):
            return 0
        guard &= (step > 0) & (limits.first(index) >= first)
    return guard
