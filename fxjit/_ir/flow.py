"""Which nodes depend on which."""

from collections.abc import Callable, Iterable, Sequence

from fxjit._ir.lanes import LANE
from fxjit._ir.node import Int, Node, Op, backward_slice
from fxjit._ir.program import Lanes, Load, Loop, Statement, nested, nodes_in


def dependents(
    seeds: Iterable[Node],
    body: Sequence[Statement],
    *more: object,
    passes_on: Callable[[Node], bool] = lambda node: True,
    masks_matter: bool = True,
) -> set[Node]:
    """The seeds, and each node in `body` and `more` whose value they can change."""
    sources: dict[Node, Sequence[Int]] = {}
    for statement in nested(body):
        if isinstance(statement, Load):
            sources[statement.node] = nodes_in(statement.place, masks_matter and statement.mask)
        elif isinstance(statement, Lanes):
            sources |= dict.fromkeys(statement.results, (statement.mask, *statement.arguments))
        elif isinstance(statement, Loop):
            for x in statement.carried:
                sources[x.node] = x.first, x.next
                sources[x.last] = x.first, x.next, statement.mask, statement.again
    users: dict[Int, list[Node]] = {}
    for node in filter(passes_on, backward_slice(nodes_in(tuple(body), more))):
        for source in sources.get(node, node.operands):
            users.setdefault(source, []).append(node)
    found, pending = set(), list(seeds)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += users.get(node, ())
    return found


class Taint:
    """Tells whether a node is made from any of `nodes`, even if it was recorded after them."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._known = dict.fromkeys(nodes, True)

    def __call__(self, x: Int) -> bool:
        if not isinstance(x, Node):
            return False
        for node in backward_slice([x], self._known):
            operands = node.operands if self.passes_on(node) else ()
            self._known[node] = any(isinstance(x, Node) and self._known[x] for x in operands)
        return self._known[x]

    def add(self, node: Node) -> Node:
        self._known[node] = True
        return node

    def touches(self, *parts: object) -> bool:
        return any(map(self, nodes_in(parts)))

    @staticmethod
    def passes_on(node: Node) -> bool:
        return True


class Varying(Taint):
    """Tells whether a node may differ from lane to lane."""

    def __init__(self, body: Sequence[Statement], seeds: Iterable[Node] = ()) -> None:
        seeds = [LANE, *seeds]
        super().__init__(dependents(seeds, body, passes_on=self.passes_on, masks_matter=False))

    @staticmethod
    def passes_on(node: Node) -> bool:
        return node.op not in (Op.ACROSS, Op.LANE_OF, Op.LANE_BITS)


def defined_in(body: Sequence[Statement]) -> list[Node]:
    """The leaves to which these statements give values."""
    leaves = []
    for statement in nested(body):
        if isinstance(statement, Load):
            leaves.append(statement.node)
        elif isinstance(statement, Lanes):
            leaves += statement.results
        elif isinstance(statement, Loop):
            leaves += [node for x in statement.carried for node in (x.node, x.last)]
    return leaves
