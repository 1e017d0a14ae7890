"""A nest that could have a queue: what that would gain, and the statement that runs it."""

from contextlib import suppress

from fxjit._ir.function import Function
from fxjit._ir.graph import Graph
from fxjit._ir.node import bounds
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import select
from fxjit._ir.program import Lanes, Load
from fxjit._passes.vectorize import cost
from fxjit._passes.vectorize.candidates import statement_for
from fxjit._passes.vectorize.flattening import flattened
from fxjit._passes.vectorize.independence import sharing, steps_in_turn
from fxjit._passes.vectorize.isolating import isolated
from fxjit._passes.vectorize.iterations import NotVectorizable, element
from fxjit._passes.vectorize.lanes import closed
from fxjit._passes.vectorize.nests import taken_apart
from fxjit._passes.vectorize.probes import sampled
from fxjit._passes.vectorize.queues import Queue, called
from fxjit._passes.vectorize.slices import (
    Sliced,
    can_be_sliced,
    joined_outputs,
    new_ends,
    on_threads,
)

_FEWEST_IN_A_SLICE = 16  # outer iterations
_WORTH_A_QUEUE = 8  # cycles a round
_INNER_LOOP = 100  # cycles, that the walk takes for one
_SAVED, _MISPREDICTED = 0.5, 4  # a share of the costly work, and cycles of each test
_WORTH_A_PROBE = 64  # outer iterations
_LONG_ENOUGH, _SPARSE_ENOUGH = 16, 3
_MOST_IN_TURN = 0.35  # of the work
_QUEUED_TIME = 0.3  # of the time as written


class Queued:
    """A nest whose innermost rounds go through a queue. It is refused unless that gains."""

    def __init__(
        self, function: Function, graph: Graph, position: int, register_lanes: int
    ) -> None:
        header = function.blocks[position].header
        assert header
        self.header, refusal = header, NotVectorizable("is no nest for a queue", header.line)
        if header.index is None or header.is_over_tuple or function.keeps_order:
            raise refusal
        flat = flattened(function, graph, position, keeps_nests=True).iterations
        self.iterations, self.given = isolated(flat)
        if not (nest := taken_apart(self.iterations)):
            raise refusal
        self.nest, self.inner, self.is_uneven = nest, nest.levels[-1].loop, nest.is_uneven()
        may_gain = self.is_uneven or (
            nest.has_a_threshold() and bounds(header.count)[1] >= _WORTH_A_PROBE
        )
        if nest.cycles() < _WORTH_A_QUEUE or not may_gain:
            raise refusal
        if not all(element(x).array.is_contiguous for x in nest.test if isinstance(x, Load)):
            raise refusal
        self.queue = Queue(nest, register_lanes)
        if sum(map(cost.of_step, steps_in_turn(self.queue.shared))) > nest.cycles() * _MOST_IN_TURN:
            raise refusal
        self.position, self.sliced = position, None
        self.as_written = cost.as_written(self.iterations, cost.LONG)
        lasts = [x.last for x in self.iterations.carried]
        if function.threads != 1 and header.outer is None:
            with suppress(NotVectorizable):
                shared = sharing(self.iterations, may_overlap=False)
                outputs, joins = joined_outputs(shared, lasts)
                if can_be_sliced(shared) and len(outputs) == len(lasts) == len(shared.totals):
                    program = self.queue.program(lasts, shared.guard, new_ends())
                    self.sliced = Sliced(program, shared, joins, _FEWEST_IN_A_SLICE)
        self.threads = function.threads if self.sliced else 1
        self.program = self.sliced.program if self.sliced else self.queue.program(lasts, 1, None)

    def gain(self) -> float:
        return min(bounds(self.header.count)[1], cost.LONG) * self.as_written * (1 - _QUEUED_TIME)

    def statements(self) -> tuple[Lanes, Lanes]:
        """A probe, and the statement that runs the queue if that finds it to suit the data."""
        body, found = sampled(self.nest)
        if self.is_uneven:
            saved = found.passed * int(self.nest.cycles() * _SAVED) + found.tested * _MISPREDICTED
            gains = found.rounds * saved >= found.loops * found.tested * _INNER_LOOP
        else:  # other lanes are quicker where most of them work
            gains = found.rounds >= found.loops * _LONG_ENOUGH
            gains &= found.passed * _SPARSE_ENOUGH <= found.tested
        is_probed = self.header.count >= _WORTH_A_PROBE
        probe, (suits,) = called(closed(body, [gains], 1), is_probed, Substitution(self.given))
        mask, each = select(is_probed, suits, int(self.is_uneven)), self.as_written * _QUEUED_TIME
        threads = self.sliced and on_threads(self.sliced, self.iterations, each, self.threads)
        return probe, statement_for(mask, self.program, self.iterations, self.given, False, threads)
