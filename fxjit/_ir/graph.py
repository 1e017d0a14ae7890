"""The dominators and loops of a function. Blocks go by their positions."""

from collections.abc import Sequence

from fxjit._ir.function import Block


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
