"""Puts a loop's plans before it, in a loop of their own.

Each round of that lets a plan do as many iterations as it can. The loop as written then does the
next few, which may be the last ones, or raise, or count from the end of an array. If a plan does
none, the loop as written does twice as many as before.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fxjit._ir.function import Block, Edge, Function, Header, HostCall, Pick
from fxjit._ir.graph import Graph
from fxjit._ir.node import Int, Node, bounds, leaf, twin
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import clip, maximum, minimum, select
from fxjit._ir.program import Lanes
from fxjit._ir.structure import MOST_COUNT
from fxjit._passes.vectorize.iterations import MOST_ITERATIONS
from fxjit._passes.vectorize.plans import Plan
from fxjit._passes.vectorize.slices import joined


def dispatched(function: Function, graph: Graph, plans: Mapping[int, Sequence[Plan]]) -> Function:
    """The plans are by the first blocks of their loops."""
    loops = {n: _Dispatcher(n, function.blocks[n], x) for n, x in plans.items()}
    timed = {n: x for n, x in loops.items() if x.is_timed}
    blocks: dict[Hashable, Any] = {}  # in order. Until the end, they name each other by these keys

    def routed(source: int, edge: Edge) -> Edge:
        target, loop = function.blocks[edge.target], function.blocks[source].loop
        key: Any = loops[edge.target] if edge.target in loops and edge.target > source else None
        own = Edge(key or edge.target, edge.arguments, edge.line)
        around = (x for n, x in timed.items() if source in graph.loops[n])
        left = [x for x in around if edge.target not in graph.loops[x.position]]
        if not left or not (target.edges or target.returns):
            return own
        picks: list[Any] = [x.last_pick(is_done=source == x.position) for x in left]
        blocks[edge] = Block((), picks, 1, (own,), loop=loop, is_rare=target.is_rare)
        return Edge(edge, (), edge.line)  # type: ignore[arg-type]

    for n, block in enumerate(function.blocks):
        if own := loops.get(n):
            blocks[own] = own.before
        blocks[n] = block = replace(block, header=own.header if own else block.header)
        if own and own.resumes:
            blocks[n, "after"] = after = Block(condition=own.goes_on, loop=n)
        block.edges = tuple(routed(n, x) for x in block.edges)
        if own and own.resumes:
            after.edges = own.back, block.edges[1]
            block.edges = block.edges[0], Edge((n, "after"))  # type: ignore[arg-type]
    positions = {key: n for n, key in enumerate(blocks)}
    for block in blocks.values():
        block.edges = tuple(replace(x, target=positions[x.target]) for x in block.edges)
        block.loop = positions.get(block.loop)
        block.header = block.header and replace(
            block.header, outer=positions.get(block.header.outer)
        )
    for n, own in loops.items():
        (entry,) = blocks[graph.dominator[n]].edges
        entry.arguments += own.firsts
    return replace(function, blocks=tuple(blocks.values()))


def _let_python_run() -> None:
    """So that it sees Ctrl-C, and its other threads have a turn."""


class _Dispatcher:
    def __init__(self, position: int, loop: Block, plans: Sequence[Plan]) -> None:
        header = loop.header
        assert header and header.index is not None
        self.position, self.plans, self.index = position, plans, header.index
        self.count = count = clip(header.count, 0, MOST_COUNT)
        self.is_timed = len(plans) > 1 or not plans[0].is_certain
        self.resumes = header.is_written or self.is_timed or bool(plans[0].threads)
        self.body: list[Any] = []
        values, nodes, firsts = tuple(map(twin, loop.parameters)), list[Node](), list[Int]()

        def carried(name: str, first: Int, high: int) -> Int:
            nodes.extend([leaf(name, 0, max(high, 1))] * self.resumes)
            firsts.extend([first] * self.resumes)
            return nodes[-1] if self.resumes else first

        at, stretch = carried("at", 0, bounds(count)[1]), carried("stretch", 0, MOST_ITERATIONS)
        self.choice: list[Int] = [0, count, 0]  # as the results of a `Pick`
        if self.is_timed:
            before = [
                carried("plan", len(plans), len(plans)),
                carried("stop", 0, bounds(count)[1]),
                carried("is timed", 0, 1),
            ]
            pick = self._pick(at >= before[1], at, count, min(x.fewest for x in plans))
            self.body.append(pick)
            self.choice = [select(pick.mask, *x) for x in zip(pick.results, before, strict=True)]
        done, until, stretch, starts = self._run(at, stretch, values)
        own: Any = self if self.resumes else header.outer
        self.firsts, self.goes_on = tuple(firsts), until < count
        self.before = Block(
            (*values, *nodes), self.body, 1, (Edge(position, tuple(starts)),), loop=own,
            header=Header(header.line, header.outer) if self.resumes else None,
        )  # fmt: skip
        self.back = Edge(own, (*loop.parameters, until, stretch, *self.choice * self.is_timed))
        is_short = not (self.is_timed or plans[0].fills_groups)
        end = until if self.resumes else header.count
        self.header = replace(header, outer=own, start=done, count=end, is_short=is_short)

    def _run(self, at: Int, stretch: Int, values: Sequence[Int]) -> tuple[Int, Int, Int, list[Int]]:
        """Gives the ends of what is left to the loop as written, and what that starts from."""
        chosen, stop, _ = self.choice
        done, until, next_stretch, starts = at, stop, stretch, list(values)
        for n, plan in enumerate(self.plans):
            lanes = self._lanes(plan, chosen == n, at, stop, values)
            own, hint, *outputs = lanes.results
            barrier: Int = stop
            stands: Int = 1
            lasts: Sequence[Int] = outputs
            self.body.append(lanes)
            if plan.threads and plan.sliced:
                *outputs, barrier, was_long = outputs
                stands, lasts = joined(plan.sliced, plan.iterations.carried, values, outputs)
                self.body.append(HostCall(lanes.mask & was_long, _let_python_run, (), None))
            takes = lanes.mask & stands
            done = select(takes, minimum(own, self.count), done)
            starts = [select(takes, *x) for x in zip(lasts, starts, strict=True)]
            doubled = clip(select(done > at, 0, 2 * stretch), 1, MOST_ITERATIONS)
            next_stretch = select(lanes.mask, maximum(hint, doubled), next_stretch)
            until = select(lanes.mask, minimum(done + next_stretch, barrier), until)
        return done, minimum(until, self.count), next_stretch, starts

    def _lanes(
        self, plan: Plan, is_chosen: Int, at: Int, stop: Int, values: Sequence[Int]
    ) -> Lanes:
        program, iterations = plan.program(), plan.iterations
        origin, end = minimum(at, iterations.index.high), minimum(stop, iterations.index.high + 1)
        leaves: Any = iterations.origin, iterations.count, *(x.first for x in iterations.carried)
        now = Substitution(dict(zip(leaves, (origin, end, *values), strict=True)))
        outside = Substitution(now.new | {x: now(y) for x, y in plan.given.items()})
        arguments = list(map(outside, program.inputs))
        results = [leaf("a result", *bounds(x)) for x in program.outputs]
        is_enough = end - at >= plan.fewest
        if threads := plan.threads:  # which may have done even the last few
            arguments[-2:], is_enough = (origin, end), (end > at) & (self.count >= plan.fewest)
            results += leaf("barrier", 0, MOST_ITERATIONS), leaf("was long", 0, 1)
            assert plan.sliced
            may_share = outside(plan.sliced.for_threads)
            threads = replace(threads, is_worth_it=threads.is_worth_it & may_share)
        mask = is_chosen & is_enough & outside(plan.guard)
        return Lanes(mask, program, tuple(arguments), tuple(results), plan.is_inlined, threads)

    def _pick(self, mask: Int, at: Int, count: Int, shortest: int = 0) -> Pick:
        threads = (*(x.threads.most if x.threads else 1 for x in self.plans), 1)
        ends = len(self.plans), max(bounds(self.count)[1], 1), 1
        results = tuple(leaf("a choice", 0, x) for x in ends)
        fewest = max(x.lanes for x in self.plans)
        return Pick(mask, self.position, threads, fewest, shortest, at, count, results)

    def last_pick(self, is_done: bool) -> Pick:
        reached = self.count if is_done else self.index + 1
        return self._pick(self.choice[2], reached, reached)
