"""Which iterations the lanes have, in one round of the lane loop."""

from dataclasses import dataclass

from fxjit._ir.lanes import LANE
from fxjit._ir.node import Int, Node, same
from fxjit._ir.primitives import assume, minimum, select


@dataclass(frozen=True)
class Group:
    """Lane k has iteration `start + k` if k < `count`. The lanes below `done` have had theirs."""

    lanes: int
    start: Int
    count: Int
    done: Int

    @classmethod
    def cut_short(cls, lanes: int, next: Node, stop: Int) -> "Group":
        """The last group has lanes to spare."""
        return cls(lanes, next, assume(minimum(stop - next, lanes), 1, lanes), 0)

    @classmethod
    def moved_back(cls, lanes: int, next: Node, stop: Int) -> "Group":
        """The last group reaches back into the one before, so that no access needs a mask."""
        start = assume(minimum(next, stop - lanes), 0, next.high)
        return cls(lanes, start, lanes, assume(next - start, 0, lanes - 1))

    @property
    def present(self) -> Int:
        """The mask of the lanes that are at work."""
        return self.done <= LANE if same(self.count, self.lanes) else self.count > LANE

    @property
    def iteration(self) -> Int:
        """A lane without one stands in for the first, so that every node keeps to its range."""
        return self.start + (
            LANE if same(self.count, self.lanes) else select(self.present, LANE, 0)
        )
