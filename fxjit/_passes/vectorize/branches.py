"""Which of the user's branches each node of a loop is under, and when it can be worked out."""

from collections.abc import Iterator, Sequence

from fxjit._ir.flow import defined_in
from fxjit._ir.node import Int, Node, backward_slice
from fxjit._ir.program import Loop, Statement, nodes_in
from fxjit._passes.scheduling import Condition, guards_of, implied
from fxjit._passes.vectorize.iterations import Iterations

_NOTHING = 1, ()


class Branches:
    """For statements that run in the order of `body`. A *time* is the position of one, or of the
    end of a loop's body."""

    def __init__(self, iterations: Iterations, body: Sequence[Statement]) -> None:
        self.ready: dict[Node, int] = {}  # after which it can have its value
        self.due: dict[Node, int] = {}  # at which it must
        needs: dict[Node, frozenset[Condition]] = {}
        moments = [*_moments(body), (_NOTHING, [], nodes_in([x.next for x in iterations.carried]))]
        moments += [((x.mask, x.values), [], []) for x in iterations.appends]
        for time, ((mask, masked), defined, others) in enumerate(moments, 1):
            self.ready |= dict.fromkeys(defined, time)
            under = frozenset(implied(mask, True))
            uses = [(x, under) for x in nodes_in(masked)]
            for node, conditions in uses + [(x, frozenset()) for x in nodes_in(mask, others)]:
                needs[node] = needs.get(node, conditions) & conditions
                self.due.setdefault(node, time)
        self.roots, self.nodes = set(needs), backward_slice(needs)
        self.guards, self.users = guards_of(self.nodes, needs), dict[Node, list[Node]]()
        for node in self.nodes:
            operands = nodes_in(node.operands)
            self.ready.setdefault(node, max(map(self.ready.__getitem__, operands), default=0))
            for x in operands:
                self.users.setdefault(x, []).append(node)
        for node in reversed(self.nodes):
            dues = [self.due[x] for x in self.users.get(node, ())]
            self.due[node] = min([*dues, self.due.get(node, len(moments))])
        self.tests = {
            x
            for test in iterations.branches
            for holds in (True, False)
            for x in implied(test, holds)
        }

    def are_over(self, node: Node) -> bool:
        return not self.tests.isdisjoint(self.guards.get(node, ()))


def _moments(
    body: Sequence[Statement],
) -> Iterator[tuple[tuple[Int, object], list[Node], list[Node]]]:
    """For each time: a mask with what is needed under it, what gets a value, and what else is
    needed."""
    for x in body:
        if isinstance(x, Loop):
            yield (
                _NOTHING,
                [y.node for y in x.carried],
                nodes_in(x.mask, x.most, [y.first for y in x.carried]),
            )
            yield from _moments(x.body)
            yield (
                _NOTHING,
                [y.last for y in x.carried],
                nodes_in(x.again, [y.next for y in x.carried]),
            )
        else:
            parts = [getattr(x, name, ()) for name in ("place", "values", "operands")]
            yield (x.mask, parts), defined_in([x]), []
