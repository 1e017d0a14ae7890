"""Decides which of a function's loops get lanes, and says why the others do not.

Lanes run just before the loop that they come from, and do as many of its iterations as they can.
The loop then does what is left: the last few, or all of them if arrays overlap, or one that raises.
"""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from fxjit._ir.function import Block, Call, Edge, Function, Header, Instruction
from fxjit._ir.graph import Graph
from fxjit._ir.primitives import select
from fxjit._ir.verifier import verified
from fxjit._loops import cost
from fxjit._loops.candidates import Candidate
from fxjit._loops.iterations import HeldBack
from fxjit._loops.methods import methods
from fxjit._loops.queued import Queued


class Choice(NamedTuple):
    """For a loop that the user wrote."""

    header: Header
    lanes: int
    is_threaded: bool
    obstacle: HeldBack | None
    methods: tuple[str, ...] = ()


class Plan(NamedTuple):
    function: Function
    choices: list[Choice]
    gain: float  # the cycles that its own lanes may save a call


_plans: WeakKeyDictionary[Function, Plan] = WeakKeyDictionary()


def planned(function: Function, register_lanes: int) -> Plan:
    """With lanes in the functions that it calls, too. A register has so many lanes of 64 bits."""
    if function not in _plans:
        _plans[function] = _Planner(function, register_lanes).plan()
    return _plans[function]


class _Planner:
    def __init__(self, function: Function, register_lanes: int) -> None:
        self.function, self.register_lanes = function, register_lanes
        self.graph = Graph(function.blocks)
        self.headers = {n: x.header for n, x in enumerate(function.blocks) if x.header}
        self.children: dict[int | None, list[int]] = {}
        for n, header in self.headers.items():
            self.children.setdefault(header.outer, []).append(n)
        self.chosen: dict[int, Candidate | Queued] = {}
        self.queues: dict[int, Queued] = {}  # for each block of such a nest
        self.obstacles: dict[int, HeldBack] = {}

    def plan(self) -> Plan:
        gain = sum(map(self.choose, self.children.get(None, ())))
        choices = [self.choice(n) for n, x in self.headers.items() if x.is_written]
        blocks = [replace(x, body=list(map(self.with_lanes, x.body))) for x in self.function.blocks]
        for n, candidate in self.chosen.items():
            _put_before(blocks[self.graph.dominator[n]], blocks[n], candidate)
        return Plan(verified(replace(self.function, blocks=tuple(blocks))), choices, gain)

    def choice(self, position: int) -> Choice:
        header, own = self.headers[position], self.chosen.get(position)
        if isinstance(own, Candidate):
            return Choice(header, own.lanes, own.threads != 1, None, tuple(methods(own.sharing)))
        nest = self.queues.get(position)
        if nest and header.line == nest.inner.line:
            return Choice(header, nest.lanes, False, None, nest.methods())
        if nest:
            obstacle = HeldBack("has the lanes, and this loop fills its queue", nest.inner.line)
            return Choice(header, 1, own is nest and nest.threads != 1, obstacle)
        return Choice(header, 1, False, self.obstacles[position])

    def with_lanes(self, statement: Instruction) -> Instruction:
        if not isinstance(statement, Call) or statement.function.stand_in:
            return statement
        return replace(
            statement, function=planned(statement.function, self.register_lanes).function
        )

    def candidate(self, position: int) -> Candidate | None:
        header = self.headers[position]
        if not (header.is_written or header.is_independent):
            return None
        try:
            return Candidate(self.function, self.graph, position, self.register_lanes)
        except HeldBack as obstacle:
            self.obstacles[position] = obstacle.with_traceback(None)
            return None

    def queued(self, position: int) -> Queued | None:
        blocks = [self.function.blocks[n] for n in self.graph.loops.get(position, ())]
        calls = any(isinstance(x, Call) for block in blocks for x in block.body)
        if not self.headers[position].is_written or not (position in self.children or calls):
            return None
        try:
            nest = self.chosen[position] = Queued(
                self.function, self.graph, position, self.register_lanes
            )
        except HeldBack:
            return None
        self.queues |= dict.fromkeys(self.graph.loops[position], nest)
        return nest

    def choose(self, position: int) -> float:
        """Returns the cycles gained each time that the loop is run."""
        if nest := self.queued(position):
            return nest.gain()
        own, line = self.candidate(position), self.headers[position].line
        if own and not own.header.is_written:
            self.chosen[position] = own
            return own.gain()
        inner = sum(map(self.choose, self.children.get(position, ())))
        if own is None:
            return inner * cost.LONG
        inner += sum(planned(x, self.register_lanes).gain for x in own.callees)
        within = sorted(self.chosen.keys() & self.graph.loops[position])
        has_queue = not self.queues.keys().isdisjoint(within)
        if not (inner or within) or (not has_queue and own.beats(own.as_written - inner)):
            for n in within:
                del self.chosen[n]
                self.obstacles[n] = HeldBack(
                    "has the lanes, and this loop runs in each of them", line
                )
            self.chosen[position] = own
            return own.gain()
        if own.for_short_inner_loops():
            self.chosen[position] = own
        elif within:
            what = "is an inner loop that gains more from the lanes"
            self.obstacles[position] = HeldBack(what, self.headers[within[0]].line)
        else:
            what = "calls a helper whose own loop gains more from the lanes"
            self.obstacles[position] = HeldBack(what, line)
        return inner * own.rounds


def _put_before(entry: Block, loop: Block, candidate: Candidate | Queued) -> None:
    lanes, (edge,) = candidate.statement(), entry.edges
    start, *firsts = (
        select(lanes.mask, x, y) for x, y in zip(lanes.results, (0, *edge.arguments), strict=False)
    )
    entry.body.append(lanes)
    entry.edges = (Edge(edge.target, tuple(firsts)),)
    loop.header = replace(candidate.header, start=start, is_short=not candidate.moves_back)
