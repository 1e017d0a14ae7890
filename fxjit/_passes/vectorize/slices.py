"""A loop in slices, for threads, and how a slice's results join those of the slices before it."""

from collections.abc import Sequence

from fxjit._ir.node import Int, Node, Op, leaf, same
from fxjit._ir.operations import OPERATIONS
from fxjit._ir.primitives import select, wrap_to
from fxjit._ir.program import Carried, Leave, Load, Store, nested
from fxjit._passes.vectorize.independence import Sharing
from fxjit._passes.vectorize.iterations import MOST_ITERATIONS
from fxjit._passes.vectorize.totals import Total, room_of


def can_be_sliced(shared: Sharing) -> bool:
    iterations, changes = shared.iterations, shared.iterations.changes()
    statements = list(nested(iterations.body))
    # A slice is done again if the sum before it has left too little room.
    is_redone = any(x.checks for x in shared.totals.values())
    return not (
        same(shared.for_threads, 0)
        or shared.in_turn
        or shared.serial
        or iterations.appends
        or shared.after
        or (is_redone and iterations.arrays(Load) & iterations.arrays(Store))
        or any(isinstance(x, Leave) for x in statements)
        or not all(changes.touches(x.place) for x in statements if isinstance(x, Store))
    )


def new_ends() -> tuple[Node, Node]:
    return leaf("start", 0, MOST_ITERATIONS), leaf("stop", 0, MOST_ITERATIONS)


def outputs_for_joining(shared: Sharing, carried: Sequence[Carried]) -> list[Int]:
    """Three for each: its last value, its first, and whether the slice has set it."""
    totals = _by_last(shared)
    return [y for x in carried for y in (x.last, x.first, getattr(totals.get(x.last), "is_set", 1))]


def joined(
    shared: Sharing, carried: Sequence[Carried], befores: Sequence[Int], outputs: Sequence[Int]
) -> tuple[Int, list[Int]]:
    """Whether the slice can stand, and if so what the loop carries after it."""
    totals, positions = _by_last(shared), {x.last: n for n, x in enumerate(carried)}
    lasts, firsts, are_set = (outputs[n::3] for n in range(3))

    def value(n: int) -> Int:
        total, before, last = totals.get(carried[n].last), befores[n], lasts[n]
        if total and total.combiner in (Op.ADD, Op.XOR):
            gain = last - firsts[n] if total.combiner == Op.ADD else last ^ firsts[n]
            whole = OPERATIONS[total.combiner].plain(before, gain)
            return wrap_to(whole, carried[n].node.low, carried[n].node.high)
        if total and total.combiner:
            return OPERATIONS[total.combiner].plain(before, last)
        wins = are_set[n]
        if total and total.leader:
            best = value(key := positions[total.leader.key.last])
            wins &= best == lasts[key] if total.leader.takes_ties else best != befores[key]
        return select(wins, last, before)

    stands: Int = 1
    for x, before, first in zip(carried, befores, firsts, strict=True):
        if x.last in totals and totals[x.last].checks:
            gain = before - first
            stands &= (abs(gain) <= room_of(x.node, first)) & (x.node.low < 0 or gain >= 0)
    return stands, list(map(value, range(len(carried))))


def _by_last(shared: Sharing) -> dict[Node, Total]:
    return {x.last: total for x, total in shared.totals.items()}
