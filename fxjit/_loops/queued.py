"""A nest that could have a queue: what that would gain, and the statement that runs it."""

from contextlib import suppress

from fxjit._ir.function import Function
from fxjit._ir.graph import Graph
from fxjit._ir.program import Lanes, Load
from fxjit._ir.word import bounds
from fxjit._loops import cost
from fxjit._loops.candidates import statement_for
from fxjit._loops.dependence import element
from fxjit._loops.flattening import flattened
from fxjit._loops.independence import sharing
from fxjit._loops.isolating import isolated
from fxjit._loops.iterations import HeldBack
from fxjit._loops.methods import methods
from fxjit._loops.nests import taken_apart
from fxjit._loops.queues import Queue
from fxjit._loops.slices import (
    Sliced,
    can_be_sliced,
    joined_outputs,
    new_ends,
    on_threads,
)

_FEWEST_IN_A_SLICE = 16  # outer iterations
_WORTH_A_QUEUE = 8  # cycles a round
_QUEUED_TIME = 0.3  # of the time as written


class Queued:
    """A nest whose innermost rounds go through a queue. Raises HeldBack unless that gains."""

    moves_back = True  # so that the loop as written stays as quick as it is without lanes

    def __init__(
        self, function: Function, graph: Graph, position: int, register_lanes: int
    ) -> None:
        header = function.blocks[position].header
        assert header
        self.header, refusal = header, HeldBack("is no nest for a queue", header.line)
        if header.index is None or header.is_over_tuple or function.keeps_order:
            raise refusal
        flat = flattened(function, graph, position, keeps_nests=True).iterations
        self.iterations, self.given = isolated(flat)
        if not (nest := taken_apart(self.iterations)):
            raise refusal
        self.inner = nest.levels[-1].loop
        if nest.cycles() < _WORTH_A_QUEUE:
            raise refusal
        if not all(element(x).array.is_contiguous for x in nest.test if isinstance(x, Load)):
            raise refusal
        self.queue = Queue(nest, register_lanes)
        self.lanes, self.sliced = self.queue.lanes, None
        self.as_written = cost.as_written(self.iterations, cost.LONG)
        lasts = [x.last for x in self.iterations.carried]
        if function.threads != 1 and header.outer is None:
            with suppress(HeldBack):
                shared = sharing(self.iterations, may_overlap=False)
                outputs, joins = joined_outputs(shared, lasts)
                if can_be_sliced(shared) and len(outputs) == len(lasts) == len(shared.totals):
                    program = self.queue.program(lasts, shared.guard, new_ends())
                    self.sliced = Sliced(program, shared, joins, _FEWEST_IN_A_SLICE)
        self.threads = function.threads if self.sliced else 1
        self.program = self.sliced.program if self.sliced else self.queue.program(lasts, 1, None)

    def methods(self) -> tuple[str, ...]:
        queued = (
            "its iterations wait in a queue, so that short runs of them fill the lanes together"
        )
        return queued, *methods(self.queue.shared)

    def gain(self) -> float:
        return min(bounds(self.header.count)[1], cost.LONG) * self.as_written * (1 - _QUEUED_TIME)

    def statement(self) -> Lanes:
        each = self.as_written * _QUEUED_TIME
        threads = self.sliced and on_threads(self.sliced, self.iterations, each, self.threads)
        return statement_for(1, self.program, self.iterations, self.given, False, threads)
