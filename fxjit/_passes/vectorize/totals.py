"""What a loop carries from one iteration to the next, where the order of iterations cannot matter.

Each lane then carries a share of its own, and the shares are combined after the loop. That holds
for a wrapping sum, `min`, `max`, `and`, `or` and `xor`; for the last value that was set; and for a
*follower*, which is set just when a minimum or maximum improves, as its index is.

A checked sum must not overflow at any iteration. It cannot while each share is within its lane's
part of the room that the sum has left. Where one is not, the loop as written takes over.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from fxjit._ir.flow import dependents
from fxjit._ir.lanes import COMBINERS, LANE, across, lane_of
from fxjit._ir.node import Int, Node, Op, backward_slice, leaf, same
from fxjit._ir.operations import OPERATIONS, Substitution
from fxjit._ir.primitives import (
    all_of,
    bit_length,
    clip,
    conjuncts,
    minimum,
    outside,
    select,
    wrap_to,
)
from fxjit._ir.program import Carried, Loop, Raise, nested, nodes_in
from fxjit._passes.vectorize.counters import changed, unwrapped
from fxjit._passes.vectorize.iterations import MOST_ITERATIONS, Iterations, slope

MOST_SEARCHED = 2**31 - 1  # iterations of a loop with a follower, whose lanes count in 32 bits

LANE_BITS = leaf("lane bits", 0, 6)  # stands for the logarithm of the number of lanes


class Leader(NamedTuple):
    key: Carried
    takes_ties: bool


class Total(NamedTuple):
    shares: list[Carried]  # which vary
    result: Int  # from their `last`s
    combiner: Op | None = None
    is_set: Int = 1  # whether any iteration gave it a value, if it has no combiner
    leader: Leader | None = None
    checks: Mapping[Raise, Raise] = {}  # of a sum's overflow, and the tests that stand in for them
    guard: Int = 1


def totals(iterations: Iterations, candidates: Sequence[Carried]) -> dict[Carried, Total]:
    """Those of the candidates that can be shared, if no other carried node is."""
    flow = _Flow(iterations)
    found = {x: _combined(x, combiner) for x in candidates if (combiner := flow.combiner(x))}
    found |= {x: _checked(x, y, iterations, flow) for x, y in found.items() if y.combiner == Op.ADD}
    keys = [x for x, total in found.items() if total.combiner in (Op.MIN, Op.MAX)]
    leaders: dict[Carried, Carried] = {}
    for x in [x for x in candidates if x not in found]:
        is_set = flow.is_set(x, lambda node: None)
        if is_set is not None:
            leader = flow.leader(x, is_set, keys)
            best = leader and (found[leader.key], leader.takes_ties)
            found[x] = _latest(x, is_set, iterations, best)._replace(leader=leader)
            leaders |= {x: leader.key} if leader else {}
    # Nothing may see a share but its own next value, and a key's followers.
    checks: dict[object, object] = {
        x: conjuncts(x.mask)[:-1] for total in found.values() for x in total.checks
    }
    statements = (checks.get(x, x) for x in nested(iterations.body))
    seen = flow.sources([(x.mask, x.again) if isinstance(x, Loop) else x for x in statements])
    seen |= flow.sources(iterations.appends)
    for reader in iterations.carried:
        allowed = {x.node for x in (reader, leaders.get(reader, reader))}
        seen |= flow.sources(reader.next) - allowed
    fallen = {x for x in found if x.node in seen}
    fallen |= {key for x, key in leaders.items() if x in fallen}
    return {x: found[x] for x in found if x not in fallen and leaders.get(x) not in fallen}


class _Flow:
    """How the carried nodes flow through one iteration, inner loops included."""

    def __init__(self, iterations: Iterations) -> None:
        loops = [x for x in nested(iterations.body) if isinstance(x, Loop)]
        self.inner = {node: x for loop in loops for x in loop.carried for node in (x.node, x.last)}
        self.reach = {x: dependents([x.node], iterations.body, x.next) for x in iterations.carried}

    def parts(self, node: Node) -> Sequence[Int]:
        return (
            (self.inner[node].first, self.inner[node].next) if node in self.inner else node.operands
        )

    def sources(self, roots: object) -> set[Node]:
        found: set[Node] = set()
        pending = nodes_in(roots)
        while fresh := backward_slice(pending, found):
            found.update(fresh)
            pending = nodes_in([self.parts(x) for x in fresh if x in self.inner])
        return found

    def combiner(self, x: Carried) -> Op | None:
        """The one operation by which all that it gains is joined to it, if there is one."""
        reach, used = self.reach[x], set()
        for node in reach & self.sources(x.next) - {x.node}:
            match node.op, [part in reach for part in self.parts(node)]:
                case (Op.LEAF, [True, True]) | (Op.SELECT, [False, True, True]):
                    pass
                case _, [True, *_] if unwrapped(node, x.node) is not node:
                    pass
                case Op.SUB, [True, False]:
                    used.add(Op.ADD)
                case op, [True, False] | [False, True] if op in COMBINERS:
                    used.add(op)
                case _:
                    return None
        return used.pop() if len(used) == 1 and x.next in reach else None

    def is_set(self, x: Carried, otherwise: Callable[[Node], Int | None]) -> Int | None:
        """Whether it gets a value that owes nothing to its old one, if its next is a tree of
        selects between those two. `otherwise` answers for any other leaf of the tree."""

        def of(node: Int) -> Int | None:
            if node is x.node or not isinstance(node, Node) or node not in self.reach[x]:
                return int(node is not x.node)
            if node.op != Op.SELECT or node.operands[0] in self.reach[x]:
                return otherwise(node)
            a, b = map(of, node.operands[1:])
            return None if a is None or b is None else select(node.operands[0], a, b)

        return of(x.next)

    def leader(self, x: Carried, is_set: Int, keys: Sequence[Carried]) -> Leader | None:
        """The key that improves just when `x` is set, if that is all that `x` sees of it."""
        tests = {node for node in backward_slice([is_set]) if node.op == Op.LT}
        tree = self.reach[x] & self.sources(x.next)
        values = [y for node in tree for y in node.operands[1:] if y not in tree]
        conditions = [y for node in tree for y in node.operands[:1] if y not in tests]
        others = self.sources(values + conditions)
        for key in (key for key in keys if key.node not in others):
            for takes_ties in False, True:
                improves = self.is_set(key, partial(_improves, key.node, takes_ties))
                if improves is not None and same(improves, is_set):
                    return Leader(key, takes_ties)
        return None


def _improves(key: Node, takes_ties: bool, extreme: Node) -> Int | None:
    others = [x for x in extreme.operands if x is not key]
    if extreme.op not in (Op.MIN, Op.MAX) or len(others) != 1:
        return None
    low, high = (others[0], key) if extreme.op == Op.MIN else (key, others[0])
    return low <= high if takes_ties else low < high


def _combined(x: Carried, combiner: Op) -> Total:
    is_counted_once = combiner in (Op.ADD, Op.XOR)
    share = Carried.of(x.node, 0 if is_counted_once else x.first, x.next)
    result = across(combiner, share.last)
    if is_counted_once:
        result = wrap_to(OPERATIONS[combiner].plain(x.first, result), x.node.low, x.node.high)
    return Total([share], result, combiner)


def room_of(node: Node, first: Int) -> Int:
    """Half of what a sum can gain or lose from its first value."""
    above = node.high + 1 - first
    return (minimum(above, first - node.low) if node.low else above) >> 1


def _checked(x: Carried, total: Total, iterations: Iterations, flow: _Flow) -> Total:
    part, end = room_of(x.node, x.first) >> LANE_BITS, x.node.high + 1
    most, checks = 1 << bit_length(part >> 1), {}
    chain = flow.reach[x] & flow.sources(x.next)
    for check in (y for y in nested(iterations.body) if isinstance(y, Raise)):
        *conditions, test = conjuncts(check.mask) or [1]
        match test:
            case Node(op=Op.OUTSIDE, operands=(Node() as share, int(half), *terms)):
                if half == end and share in chain and (x.node.low or share.low >= 0):
                    # A small number plus one that fits cannot wrap round to a small one.
                    held = wrap_to(share, x.node.low, x.node.high) if terms else share
                    checks[check] = Raise(
                        all_of(conditions) & outside(held, most), None, check.line
                    )
    return total._replace(checks=checks, guard=part > 0) if checks else total


def _latest(
    x: Carried, is_set: Int, iterations: Iterations, best: tuple[Total, bool] | None
) -> Total:
    """Each lane notes when it set its share. Of the lanes with the best key, that picks one."""
    index, most = iterations.index, MOST_SEARCHED if best else MOST_ITERATIONS
    share, when = Carried.of(x.node, x.first, x.next), leaf("when", -1, most)
    stamp = Carried.of(when, -1, select(is_set, index & most if best else index, when))
    competes, takes_ties = stamp.last >= 0, True
    is_set = across(Op.OR, competes)
    if best:
        key, takes_ties = best
        competes &= key.shares[0].last == key.result
    if takes_ties:
        winner = across(Op.MAX, select(competes, stamp.last, -1))
    else:
        winner = across(Op.MIN, select(competes, stamp.last, most))
    if (value := _set_from_the_index(x, iterations)) is not None:
        at = select(is_set, clip(winner, 0, index.high), 0)
        return Total(
            [stamp], select(is_set, Substitution({index: at})(value), x.first), None, is_set
        )
    lane = across(Op.MAX, select(competes & (stamp.last == winner), LANE, 0))
    return Total([share, stamp], select(is_set, lane_of(share.last, lane), x.first), None, is_set)


def _set_from_the_index(x: Carried, iterations: Iterations) -> Int | None:
    """The one value that it may be set to, if that follows from the index alone."""
    value = changed(x)[1]
    return None if slope(value, iterations.index, iterations.changes()) is None else value
