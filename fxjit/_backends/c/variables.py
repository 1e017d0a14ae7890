"""Which nodes get a variable, and which share one.

A node without a name that is used once is written where it is used. A block's parameter shares a
variable with what the edges bring, unless both are needed at once.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any, NamedTuple

from fxjit._backends.c.values import is_copy
from fxjit._ir.function import (
    Call,
    Function,
    New,
    Release,
    defines,
    ending,
    is_owner,
    line_of_node,
    uses,
)
from fxjit._ir.graph import Graph
from fxjit._ir.node import Node, Op, same
from fxjit._ir.program import Load, Store, nodes_in
from fxjit._passes.demands import Demands
from fxjit._passes.scheduling import Skip, Step

_MOST_INLINED = 6  # steps in one expression
_REPEAT_OPERANDS = Op.MIN, Op.MAX, Op.ABS, Op.DIVIDE, Op.REMAINDER, Op.TABLE

Ranges = dict[int, list[tuple[int, int]]]  # in each block, the steps after which a value is needed


class _Point(NamedTuple):
    block: int
    position: int
    step: Any  # None for the block's end
    scope: Skip | None
    reads: list[Node]


class Variables:
    """`names` gains those that pass from a copy to its original."""

    def __init__(
        self,
        function: Function,
        steps: Sequence[Sequence[Step]],
        demands: Demands,
        type_of: Callable[[Node], str],
        names: dict[Node, str],
    ) -> None:
        self.function, self.demands, self.type_of, self.names = function, demands, type_of, names
        self.skipped: set[Node] = set()  # that are declared before the branch that sets them
        self.blocks = [self._points(n, x) for n, x in enumerate(steps)]
        self.users: dict[Node, list[_Point]] = defaultdict(list)
        for point in (x for block in self.blocks for x in block):
            for node in point.reads:
                self.users[node].append(point)
        self.inlined: dict[Node, list[Node]] = {}  # with what each reads
        for block in reversed(self.blocks):
            self._inline(block)

    def _points(self, block: int, steps: Sequence[Step]) -> list[_Point]:
        def flat(steps: Sequence[Any], scope: Skip | None) -> Iterator[tuple[Any, Any, list[Node]]]:
            for x in steps:
                if isinstance(x, Skip):
                    self.skipped.update(x.kept)
                    yield x, scope, [x.condition[0]]
                    yield from flat(x.steps, x)
                elif isinstance(x, Node):
                    own = x.operands[2:] if x.op == Op.OUTSIDE and x.operands[2:] else x.operands
                    yield x, scope, [y for y in nodes_in(own) if y in self.demands.bits]
                else:
                    yield x, scope, uses(x)

        last = None, None, ending(self.function, self.function.blocks[block])
        return [_Point(block, n, *x) for n, x in enumerate([*flat(steps, None), last])]

    def _inline(self, points: list[_Point]) -> None:
        roots = list(range(len(points)))  # where each is written
        sizes, next_write = [0] * len(points), len(points)
        for point in reversed(points):
            step, node = point.step, getattr(point.step, "node", point.step)
            if isinstance(step, Store | Call | New | Release):
                next_write = point.position
            if not isinstance(node, Node) or node in self.skipped:
                continue
            if self._is_alias(node):
                if node in self.names and point.reads:
                    self.names.setdefault(point.reads[0], self.names[node])
                self.inlined[node] = point.reads
            elif self._may_inline(node, point):
                root = roots[self.users[node][0].position]
                is_safe = not isinstance(step, Load) or (same(step.mask, 1) and root <= next_write)
                if is_safe and sizes[root] < _MOST_INLINED:
                    self.inlined[node], roots[point.position] = point.reads, root
                    sizes[root] += not (isinstance(step, Node) and is_copy(step, self.demands))

    def _is_alias(self, node: Node) -> bool:
        """Whether it is a copy of a variable, or a constant's address."""
        if node.op == Op.DATA:
            return True
        original = node.operands[0] if node.operands else None
        return (
            isinstance(original, Node)
            and original in self.demands.bits
            and is_copy(node, self.demands)
            and len(self.users[original]) > 1
            and self.type_of(original) == self.type_of(node)
        )

    def _may_inline(self, node: Node, point: _Point) -> bool:
        if node in self.names or len(self.users[node]) != 1 or self.demands.width(node) > 64:
            return False
        user = self.users[node][0]
        if (user.block, user.scope) != (point.block, point.scope):
            return False
        if not isinstance(user.step, Node):
            return not isinstance(user.step, New)
        is_repeated = user.step.op in _REPEAT_OPERANDS or self.demands.span(user.step) > 64
        lines = {line_of_node(self.function, x) for x in (node, user.step)}
        return not is_repeated and (len(lines - {None}) < 2 or node.op == Op.LEAF)

    def shared(self, apart: Container[Node]) -> list[list[Node]]:
        """The nodes of each variable that is set in several places. Those `apart` have none."""
        blocks = self.function.blocks
        pairs = [
            (parameter, self._original(x))
            for block in blocks
            for edge in block.edges
            for parameter, x in zip(blocks[edge.target].parameters, edge.arguments, strict=True)
            if isinstance(x, Node) and parameter not in apart
        ]
        indices = {x.header.index for x in blocks if x.header}
        groups = {x: [x] for block in blocks for x in block.parameters if x not in apart}
        ranges = self._ranges({x for pair in pairs for x in pair})
        for a, b in pairs:
            if b in self.inlined or b in self.skipped or b in indices or is_owner(a):
                continue
            first, second = groups[a], groups.get(b, [b])
            names = {self.names.get(x[0]) for x in (first, second)} - {None}
            if first is second or len(names) > 1 or self.type_of(a) != self.type_of(b):
                continue
            if len(first) < len(second):
                first, second = second, first
            if not _overlap(kept := ranges[first[0]], added := ranges[second[0]]):
                for block_number, spans in added.items():
                    kept.setdefault(block_number, []).extend(spans)
                first += second
                groups |= dict.fromkeys(second, first)
                if name := next(iter(names), None):
                    self.names[first[0]] = name
        return list({id(x): x for x in groups.values()}.values())

    def _original(self, node: Node) -> Node:
        while node in self.inlined and node.operands and self._is_alias(node):
            node = self.inlined[node][0]
        return node

    def _ranges(self, wanted: set[Node]) -> dict[Node, Ranges]:
        predecessors = Graph(self.function.blocks).predecessors
        homes = dict.fromkeys(self.function.inputs, (0, -1))
        last: dict[Node, dict[int, int]] = defaultdict(dict)  # use in each block
        for n, points in enumerate(self.blocks):
            header = self.function.blocks[n].header
            own = nodes_in(self.function.blocks[n].parameters, header and header.index)
            homes |= dict.fromkeys(own, (n, -1))
            for point in points:
                made = [point.step] if isinstance(point.step, Node) else defines(point.step)
                homes |= dict.fromkeys(made, (n, point.position))
                pending = [] if any(x in self.inlined for x in made) else list(point.reads)
                for node in pending:
                    pending += self.inlined.get(node, ())
                    # A call's results are cleared before it reads its arguments.
                    last[node][n] = point.position + isinstance(point.step, Call | New)
        found: dict[Node, Ranges] = {}
        for node in wanted - self.inlined.keys():
            (home, start), ends = homes[node], last[node]
            pending_blocks = [x for x in ends if x != home]
            entered = set(pending_blocks)
            for n in pending_blocks:
                for source in predecessors[n]:
                    ends[source] = len(self.blocks[source])
                    if source != home and source not in entered:
                        entered.add(source)
                        pending_blocks.append(source)
            ends[home] = max(ends.get(home, start), start + 1)
            found[node] = {n: [(start if n == home else -1, end)] for n, end in ends.items()}
        return found


def _overlap(large: Ranges, small: Ranges) -> bool:
    return any(
        a < d and c < b for n, spans in small.items() for a, b in spans for c, d in large.get(n, ())
    )
