"""The last few lanes in an inner loop finish it in turn, on scalars, while the others wait."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from fxjit._ir.flow import Taint, defined_in
from fxjit._ir.lanes import LANE, lane_of
from fxjit._ir.node import Int, Node, Op, backward_slice, leaf
from fxjit._ir.operations import Substitution, call
from fxjit._ir.primitives import select
from fxjit._ir.program import Carried, Leave, Load, Loop, Raise, Statement, mapped, nodes_in
from fxjit._passes.vectorize.addresses import on_scalars
from fxjit._passes.vectorize.iterations import element
from fxjit._passes.vectorize.turns import each_lane_of


def can_straggle(loop: Loop) -> bool:
    return all(isinstance(x, Load | Raise | Leave) for x in loop.body)


def finished_in_turn(
    loop: Loop,
    lanes: Int,
    resumed: Sequence[Int],
    results: Sequence[Int],
    is_varying: Taint,
    limited: Callable[[], tuple[list[Carried], Int]],
) -> Loop:
    """Those `lanes` go on from the `resumed` values of what the loop carries, and the others have
    their `results`. This gives the loop's `last`s. `limited` gives more to carry, and a mask under
    which to hand over."""
    lane, turns = each_lane_of(lanes, 1)

    def own(x: Int) -> Int:
        return lane_of(x, lane) if is_varying(x) else x

    inside = [x for x in defined_in([loop]) if x not in {y.last for y in loop.carried}]
    moves = Taint(inside)
    roots = nodes_in(loop.body, [x.next for x in loop.carried], loop.again)
    used = [*roots, *(x for node in filter(moves, backward_slice(roots)) for x in node.operands)]
    fixed = {x: own(x) for x in nodes_in(used) if not moves(x) and x.op != Op.SPARSELY}
    new = _OnScalars(fixed | {x: leaf(x.detail, x.low, x.high) for x in inside})
    body: list[Statement] = []
    for step in mapped(loop.body, new):
        if isinstance(step, Load):
            place, misses = on_scalars(element(step))
            body += Leave(step.mask & (sum(misses) != 0)), replace(step, place=place)
        else:
            assert isinstance(step, Raise | Leave)
            body.append(Leave(step.mask))
    carried, merged = [], []
    for x, first, result in zip(loop.carried, resumed, results, strict=True):
        carried.append(one := replace(mapped(Carried.of(x.node, 0, x.next), new), first=own(first)))
        so_far = leaf(x.node.detail, x.node.low, x.node.high)
        merged.append(Carried(so_far, result, select(lane == LANE, one.last, so_far), x.last))
    more, gives_up = limited()
    rest = Loop(1, (*carried, *more), (*body, Leave(gives_up)), new(loop.again), 1, loop.line)
    return replace(turns, carried=(*turns.carried, *merged), body=(rest,))


class _OnScalars(Substitution):
    def revise(self, x: Int) -> Int:
        if isinstance(x, Node) and x.op == Op.RESULT and isinstance(made := x.operands[0], Node):
            index: int = x.detail
            return call(made.detail, made.operands[2:])[index]
        return x
