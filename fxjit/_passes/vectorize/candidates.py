"""A loop that could have lanes: what they would gain, and the statement that runs them."""

import math
from contextlib import suppress
from dataclasses import replace

from fxjit._ir.flow import Taint
from fxjit._ir.function import Function, Header, defines
from fxjit._ir.graph import Graph
from fxjit._ir.node import Int, Node, bounds, leaf, same
from fxjit._ir.operations import Substitution
from fxjit._ir.program import Element, Lanes, Loop, Program, Threads, mapped, nested
from fxjit._passes.vectorize import cost
from fxjit._passes.vectorize.branches import Branches
from fxjit._passes.vectorize.flattening import flattened
from fxjit._passes.vectorize.independence import Sharing, has_light_turns, only_adds, sharing
from fxjit._passes.vectorize.isolating import isolated
from fxjit._passes.vectorize.iterations import (
    MOST_ITERATIONS,
    Iterations,
    NotVectorizable,
    as_short,
)
from fxjit._passes.vectorize.lanes import lane_loop
from fxjit._passes.vectorize.slices import (
    can_be_sliced,
    on_threads,
    sliced,
)
from fxjit._passes.vectorize.sparse import with_sparse_work

_FEWEST_ITERATIONS = 5
_FEWEST_ELEMENTS = 8  # of an operation on arrays
_WORTH_TAKING_TURNS = 0.6  # of the time as written
_TIE = 1.35
_HEAVY_ROUND = 50  # cycles
_SHORT_ROUNDS = 8
_FEWEST_IN_A_GROUP = 3
_IDLING = 2  # how much longer lanes take in an inner loop of uneven length
_ALONE = 2  # how much longer a group takes with no other to overlap it


class Candidate:
    """Raises NotVectorizable if there is no way. Costs are for one iteration."""

    def __init__(
        self, function: Function, graph: Graph, position: int, register_lanes: int, is_busy: bool
    ) -> None:
        """It `is_busy` if most lanes take its branches, since a queue serves where they do not."""
        header = function.blocks[position].header
        assert header
        self.header, self.register_lanes, most = header, register_lanes, bounds(header.count)[1]
        if header.index is None:
            what = "is a `while` loop, and lanes need to know the number of iterations"
            raise NotVectorizable(what, header.line)
        if most < (_FEWEST_ITERATIONS if header.is_written else _FEWEST_ELEMENTS):
            raise NotVectorizable(f"has no more than {most} iterations", header.line)
        if header.is_over_tuple:
            raise NotVectorizable(
                "runs over a tuple, and not over a range or an array", header.line
            )
        self.rounds = most if isinstance(header.count, int) else min(most, cost.LONG)
        iterations, self.callees = flattened(function, graph, position)
        iterations, self.given = isolated(iterations)
        self.as_written = cost.as_written(iterations, cost.LONG)
        # Heavy bodies are worth a group of which a few lanes work, and lose little to its masks.
        self.is_light = self.as_written <= cost.LIGHT
        self.guard: Int = 1
        if self.is_light and not header.is_written:
            iterations, self.guard = _dense(iterations)
        if is_uneven := header.is_written and _is_uneven(function, graph, position):
            iterations = as_short(iterations)
        self.iterations = iterations
        self.sharing = _best_sharing(iterations, function, header)
        if header.is_written and not is_busy and not self.sharing.clashes:
            self.sharing = with_sparse_work(self.sharing, register_lanes)
        # Operations on arrays are long and small, so they can have more in flight than a user's.
        few_steps = 24 if header.is_written else 10 * register_lanes
        self.lanes = cost.lanes_for(self.sharing.iterations, register_lanes, few_steps)
        if self.sharing.clashes or header.is_crowded:
            self.lanes = 2 * register_lanes
        self.uneven_loops = cost.uneven_loops(self.sharing.iterations)
        if is_uneven or self.uneven_loops:
            self.lanes = min(self.lanes, 4 * register_lanes)
        if self.uneven_loops:
            few = cost.most_stragglers(self.uneven_loops, self.lanes, register_lanes)
            self.sharing = replace(self.sharing, stragglers=few)
        self.moves_back = (
            self.is_light and header.is_written and not (self.sharing.clashes or is_uneven)
        )
        is_nested = header.outer is not None
        self.is_inlined = is_nested and (self.is_light or is_uneven or not header.is_written)
        is_threaded = function.threads != 1 and not self.is_inlined and can_be_sliced(self.sharing)
        self.threads = function.threads if is_threaded and most > self.lanes else 1
        self.program = self._built()
        self.once, group = cost.of_program(self.program, register_lanes, cost.LONG)
        self.on_lanes = group / self.lanes
        self.plain = self.as_written
        if header.is_written:
            self._weigh()
        elif self.on_lanes >= self.as_written:
            raise NotVectorizable("gains nothing from lanes", header.line)

    def _weigh(self) -> None:
        """Against the loop as written, which skips most of what is under its branches."""
        if self.iterations.branches:
            branches = Branches(self.iterations, self.iterations.body)
            skipping = cost.as_written(self.iterations, cost.LONG, branches) + cost.MISPREDICTIONS
            self.plain = min(skipping, self.as_written)
        obstacle = self.sharing.obstacle
        if obstacle and not only_adds(self.sharing):
            if self.on_lanes > _WORTH_TAKING_TURNS * self.plain:
                raise obstacle
        if self.uneven_loops and cost.scatters_in_inner_loops(self.program):
            if self.on_lanes > _WORTH_TAKING_TURNS * self.plain / _IDLING:
                what = "is an inner loop of uneven length, in which lanes would read far apart"
                raise NotVectorizable(what, self.uneven_loops[0].line)
        if not same(are_dense := cost.density_guard(self.program), 1):
            group = cost.of_program(self.program, self.register_lanes, cost.LONG, are_strided=True)
            if group.each / self.lanes > _WORTH_TAKING_TURNS * self.plain:
                self.guard &= are_dense

    def _built(self) -> Program:
        lasts = [x.last for x in self.iterations.carried]
        if self.threads == 1:
            return lane_loop(self.sharing, self.lanes, lasts, _FEWEST_IN_A_GROUP, self.moves_back)
        self.sliced = sliced(self.sharing, self.lanes, lasts, _FEWEST_IN_A_GROUP, self.moves_back)
        return self.sliced.program

    def gain(self) -> float:
        return max(self.rounds * (self.as_written - self.on_lanes) - self.once, 0)

    def beats(self, inner_lanes: float) -> bool:
        """In a tie the outer loop wins, since an inner one may well be short; but not if its lanes
        lie across the rows, for then the outer one may well be, as a few channels are."""
        is_heavy = inner_lanes > _HEAVY_ROUND * cost.LONG
        if is_heavy or not cost.scatters_in_inner_loops(self.program):
            return self.on_lanes <= _TIE * inner_lanes
        return self.on_lanes * _TIE <= inner_lanes

    def for_short_inner_loops(self) -> bool:
        """Keeps it for the calls in which they are too short for lanes, if it gains then."""
        changes = self.iterations.changes()
        counts = [x.most for x in nested(self.iterations.body) if isinstance(x, Loop)]
        known = [x for x in counts if x is not None and not isinstance(x, int) and not changes(x)]
        if not known:
            return False
        group = cost.of_program(self.program, self.register_lanes, cost.SHORT).each
        if group / self.lanes > _WORTH_TAKING_TURNS * cost.as_written(self.iterations, cost.SHORT):
            return False
        are_short: Int = sum(x >= _SHORT_ROUNDS for x in known) == 0
        self.sharing = replace(self.sharing, guard=self.sharing.guard & are_short)
        self.program = self._built()
        return True

    def statement(self) -> Lanes:
        """Its results begin with how many iterations were done, and what those carried."""
        to_gain = math.ceil((_ALONE * self.on_lanes * self.lanes + self.once) / self.plain)
        fewest = (
            self.lanes if self.moves_back else min(max(to_gain, _FEWEST_IN_A_GROUP), self.lanes)
        )
        if not self.header.is_written:
            fewest = min(fewest, _FEWEST_ELEMENTS)
        mask = (self.header.count >= fewest) & Substitution(self.given)(self.guard)
        threads = None
        if self.threads != 1:
            threads = on_threads(self.sliced, self.iterations, self.on_lanes, self.threads)
        return statement_for(
            mask, self.program, self.iterations, self.given, self.is_inlined, threads
        )


def statement_for(
    mask: Int,
    program: Program,
    iterations: Iterations,
    given: dict[Node, Int],
    is_inlined: bool,
    threads: Threads | None,
) -> Lanes:
    outside = Substitution(given)
    results = [leaf("done", 0, MOST_ITERATIONS), *(x.last for x in iterations.carried)]
    results += [leaf("spare", *bounds(x)) for x in program.outputs[len(results) :]]
    arguments = tuple(map(outside, program.inputs))
    alone = Lanes(mask, program, arguments, tuple(results), is_inlined)
    if not threads:
        return alone
    ends = 0, MOST_ITERATIONS
    return replace(alone, arguments=(*arguments[:-2], *ends), threads=mapped(threads, outside))


def _best_sharing(iterations: Iterations, function: Function, header: Header) -> Sharing:
    shared = sharing(iterations, function.keeps_order, not header.is_independent)
    if not has_light_turns(shared):
        with suppress(NotVectorizable):
            early = sharing(iterations, function.keeps_order, reads_early=True)
            if early.clashes and has_light_turns(early):
                return early
    return shared


def _is_uneven(function: Function, graph: Graph, position: int) -> bool:
    """Whether each round of the loop around reads its length from memory. Such a one is short."""
    header = function.blocks[position].header
    assert header
    around = [function.blocks[n] for n in graph.loops.get(header.outer, ())]  # type: ignore[arg-type]
    found = [y for block in around for x in block.body for y in defines(x)]
    return Taint(found)(header.count)


def _dense(iterations: Iterations) -> tuple[Iterations, Int]:
    """So light a loop gains only where lanes need not gather. Also gives the guard for that."""
    guard: Int = 1
    sizes: dict[Node, Int] = {}
    for access in iterations.accesses():
        assert isinstance(access.place, Element)
        array, indices = access.place.array, access.place.indices
        for index, stride in zip(indices, array.strides, strict=True):
            is_pair = len(indices) == 2 and same(array.shape[1], 2) and isinstance(stride, int)
            if index is iterations.index and not (is_pair and array.is_contiguous):
                guard &= stride == array.item.size
                sizes |= {stride: array.item.size} if isinstance(stride, Node) else {}
    if same(guard, 0):
        raise NotVectorizable("has elements that lie apart", None)
    return mapped(iterations, Substitution(sizes)), guard
