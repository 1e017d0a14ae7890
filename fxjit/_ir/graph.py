"""A function's dominators and loops, and where its nodes are used. Blocks go by position."""

from collections.abc import Sequence

from fxjit._ir.function import Block, Function, ending, leaves_of, uses
from fxjit._ir.node import Node, Op
from fxjit._ir.program import nodes_in


class Graph:
    """A block dominates another if every way to that one leads through it."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.predecessors: list[list[int]] = [[] for _ in blocks]
        for n, block in enumerate(blocks):
            for edge in block.edges:
                self.predecessors[edge.target].append(n)
        self.dominator = [0] * len(blocks)  # the nearest
        for n, sources in enumerate(self.predecessors):
            earlier = [x for x in sources if x < n]
            self.dominator[n] = earlier[0] if earlier else 0
            for source in earlier[1:]:
                self.dominator[n] = self.common(self.dominator[n], source)
        self.loops: dict[int, set[int]] = {n: set() for n, x in enumerate(blocks) if x.header}
        for n, block in enumerate(blocks):
            loop = block.loop
            while loop is not None:
                self.loops[loop].add(n)
                loop = blocks[loop].header.outer  # type: ignore[union-attr]

    def common(self, a: int, b: int) -> int:
        """The nearest block that dominates both."""
        while a != b:
            a, b = min(a, b), self.dominator[max(a, b)]
        return a


def needs(function: Function, graph: Graph) -> list[list[Node]]:
    """For each block, the nodes that its statements and its edges take."""
    found = [
        [*(x for statement in block.body for x in uses(statement)), *ending(function, block)]
        for block in function.blocks
    ]
    for n in graph.loops:
        found[graph.dominator[n]] += nodes_in(function.blocks[n].header.start)  # type: ignore[union-attr]
    return found


def earliest(function: Function, nodes: list[Node]) -> dict[Node, int]:
    """The first block in which each of a backward slice of nodes can have its value."""
    first = {x: n for n, block in enumerate(function.blocks) for x in leaves_of(block)}
    first |= dict.fromkeys(function.inputs, 0)
    for node in nodes:
        if node.op != Op.LEAF:
            first[node] = max((first[x] for x in node.operands if isinstance(x, Node)), default=0)
    return first
