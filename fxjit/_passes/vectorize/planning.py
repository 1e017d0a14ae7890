"""Decides which of a function's loops get lanes, and says why the others do not.

Lanes run just before the loop that they come from, and do as many of its iterations as they can.
The loop then does what is left: the last few, or all of them if arrays overlap, or one that raises.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from fxjit._ir.function import Block, Call, Edge, Function, Header
from fxjit._ir.graph import Graph
from fxjit._ir.node import Int
from fxjit._ir.primitives import select
from fxjit._ir.program import Lanes
from fxjit._ir.verifier import verified
from fxjit._passes.vectorize import cost
from fxjit._passes.vectorize.candidates import Candidate
from fxjit._passes.vectorize.iterations import NotVectorizable
from fxjit._passes.vectorize.methods import methods
from fxjit._passes.vectorize.queued import Queued

_GAINS_MORE = "is an inner loop that gains more from the lanes"
_QUEUED = "its iterations wait in a queue, so that short runs of them fill the lanes together"
_OR_QUEUED = "where a sample finds that few iterations do the costly work, those wait in a queue"


class Choice(NamedTuple):
    """For a loop that the user wrote."""

    header: Header
    lanes: int
    is_threaded: bool
    obstacle: NotVectorizable | None
    methods: tuple[str, ...] = ()


class Plan(NamedTuple):
    function: Function
    choices: list[Choice]
    gain: float  # the cycles that its own lanes may save a call


_plans: WeakKeyDictionary[Function, Plan] = WeakKeyDictionary()


def planned(function: Function, register_lanes: int) -> Plan:
    """A register has so many lanes of 64 bits."""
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
        self.chosen: dict[int, Candidate] = {}
        self.queues: dict[int, Queued] = {}
        self.obstacles: dict[int, NotVectorizable] = {}

    def plan(self) -> Plan:
        gain = sum(map(self.choose, self.children.get(None, ())))
        choices = [self.choice(n) for n, x in self.headers.items() if x.is_written]
        blocks = [replace(x, body=list(x.body)) for x in self.function.blocks]
        for n in sorted(self.chosen.keys() | self.queues.keys()):
            entry = blocks[self.graph.dominator[n]]
            mask: Int = 1
            if nest := self.queues.get(n):
                probe, lanes = nest.statements()
                entry.body.append(probe)
                _put_before(entry, blocks[n], lanes, is_short=False)
                mask = lanes.mask ^ 1
            if own := self.chosen.get(n):
                lanes = own.statement()
                _put_before(
                    entry, blocks[n], replace(lanes, mask=mask & lanes.mask), not own.moves_back
                )
        return Plan(verified(replace(self.function, blocks=tuple(blocks))), choices, gain)

    def choice(self, position: int) -> Choice:
        header, own, nest = self.headers[position], self.chosen.get(position), self.around(position)
        if own:
            also = [_OR_QUEUED] if nest else []
            return Choice(header, own.lanes, own.threads != 1, None, (*methods(own.sharing), *also))
        if not nest or not self.chosen.keys().isdisjoint(self.graph.loops[nest.position]):
            return Choice(header, 1, False, self.obstacles[position])
        if header.line == nest.inner.line:
            return Choice(
                header, nest.queue.lanes, False, None, (_QUEUED, *methods(nest.queue.shared))
            )
        obstacle = NotVectorizable("has the lanes, and this loop fills its queue", nest.inner.line)
        return Choice(header, 1, position == nest.position and nest.threads != 1, obstacle)

    def around(self, position: int) -> Queued | None:
        return next((x for n, x in self.queues.items() if position in self.graph.loops[n]), None)

    def candidate(self, position: int) -> Candidate | None:
        header = self.headers[position]
        if not (header.is_written or header.is_independent):
            return None
        try:
            is_busy = self.around(position) is not None
            return Candidate(self.function, self.graph, position, self.register_lanes, is_busy)
        except NotVectorizable as obstacle:
            self.obstacles[position] = obstacle.with_traceback(None)
            return None

    def queued(self, position: int) -> Queued | None:
        blocks = [self.function.blocks[n] for n in self.graph.loops.get(position, ())]
        is_nest = position in self.children or any(
            isinstance(x, Call) for y in blocks for x in y.body
        )
        if self.headers[position].is_written and is_nest and not self.around(position):
            with suppress(NotVectorizable):
                self.queues[position] = Queued(
                    self.function, self.graph, position, self.register_lanes
                )
        return self.queues.get(position)

    def choose(self, position: int) -> float:
        """Returns the cycles gained each time that the loop is run."""
        if (nest := self.queued(position)) and nest.is_uneven:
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
        nests = {
            n: x
            for n, x in self.queues.items()
            if n in self.graph.loops[position] and n != position
        }
        if uneven := [x for x in nests.values() if x.is_uneven]:
            self.obstacles[position] = NotVectorizable(_GAINS_MORE, uneven[0].inner.line)
        elif not (inner or within) or own.beats(own.as_written - inner):
            for n in nests:
                del self.queues[n]
            for n in within:
                del self.chosen[n]
                self.obstacles[n] = NotVectorizable(
                    "has the lanes, and this loop runs in each of them", line
                )
            self.chosen[position] = own
            return own.gain()
        elif own.for_short_inner_loops():
            self.chosen[position] = own
        elif within:
            self.obstacles[position] = NotVectorizable(_GAINS_MORE, self.headers[within[0]].line)
        else:
            what = "calls a helper whose own loop gains more from the lanes"
            self.obstacles[position] = NotVectorizable(what, line)
        return inner * own.rounds


def _put_before(entry: Block, loop: Block, lanes: Lanes, is_short: bool) -> None:
    assert loop.header
    (edge,) = entry.edges
    given = zip(lanes.results, (loop.header.start, *edge.arguments), strict=False)
    start, *firsts = (select(lanes.mask, x, y) for x, y in given)
    entry.body.append(lanes)
    entry.edges = (Edge(edge.target, tuple(firsts)),)
    loop.header = replace(loop.header, start=start, is_short=is_short)
