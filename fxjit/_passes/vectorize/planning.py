"""Decides which of a function's loops get which plans, and says why the others get none."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from fxjit._ir.function import Call, Function, Header
from fxjit._ir.graph import Graph
from fxjit._ir.node import bounds
from fxjit._ir.program import Line
from fxjit._ir.verifier import verified
from fxjit._passes.vectorize import cost
from fxjit._passes.vectorize.dispatch import dispatched
from fxjit._passes.vectorize.iterations import NotVectorizable
from fxjit._passes.vectorize.methods import methods
from fxjit._passes.vectorize.plans import Plan, on_lanes, with_a_queue

_TIE = 1.35  # between a loop and those inside it


class Choice(NamedTuple):
    """For a loop that the user wrote."""

    header: Header
    lanes: int
    is_threaded: bool
    obstacle: NotVectorizable | None
    methods: tuple[str, ...] = ()


class Planned(NamedTuple):
    function: Function
    choices: list[Choice]


_planners: WeakKeyDictionary[Function, "_Planner"] = WeakKeyDictionary()


def planned(function: Function, register_lanes: int) -> Planned:
    """A register has so many lanes of 64 bits."""
    own = _planner(function, register_lanes)
    choices = [own.choice(n) for n, x in own.headers.items() if x.is_written]
    if own.plans:
        function = verified(dispatched(function, own.graph, own.plans))
    return Planned(function, choices)


def _planner(function: Function, register_lanes: int) -> "_Planner":
    if function not in _planners:
        _planners[function] = _Planner(function, register_lanes)
    return _planners[function]


class _Planner:
    def __init__(self, function: Function, register_lanes: int) -> None:
        self.register_lanes, self.graph = register_lanes, Graph(function.blocks)
        self.headers = {n: x.header for n, x in enumerate(function.blocks) if x.header}
        self.children: dict[int | None, list[int]] = {}
        for n, header in self.headers.items():
            self.children.setdefault(header.outer, []).append(n)
        self.plans: dict[int, list[Plan]] = {}
        self.obstacles: dict[int, NotVectorizable] = {}
        self.gain = sum(self._choose(function, n, True) for n in self.children.get(None, ()))

    def choice(self, position: int) -> Choice:
        header, plans = self.headers[position], self.plans.get(position, [])
        around = [y for n, x in self.plans.items() if position in self.graph.loops[n] for y in x]
        queue = next((x for x in around if x.queued), None)
        is_threaded = any(x.threads for x in plans)
        if own := next((x for x in plans if not x.queued), None):
            return Choice(header, own.lanes, is_threaded, None, (*methods(own, queue),))
        if queue and position not in self.obstacles:
            if header.line == queue.queued:
                return Choice(header, queue.lanes, False, None, (*methods(queue, None),))
            obstacle = NotVectorizable("has the lanes, and this loop fills its queue", queue.queued)
            return Choice(header, 1, is_threaded, obstacle)
        return Choice(header, 1, is_threaded, self.obstacles[position])

    def _choose(self, function: Function, position: int, may_queue: bool) -> float:
        """Returns the cycles gained each time that the loop is run."""
        header, blocks = self.headers[position], self.graph.loops[position]
        if not (header.is_written or header.is_independent):
            return cost.LONG * sum(
                self._choose(function, n, may_queue) for n in self.children.get(position, ())
            )
        rounds, arguments = (
            min(bounds(header.count)[1], cost.LONG),
            (function, self.graph, position, self.register_lanes),
        )
        calls = any(isinstance(x, Call) for n in blocks for x in function.blocks[n].body)
        plans: list[Plan] = []
        if (
            may_queue
            and header.is_written
            and (header.outer is None or position in self.children or calls)
        ):
            with suppress(NotVectorizable):
                plans.append(with_a_queue(*arguments))
        if plans and plans[0].is_uneven:
            self.plans[position] = plans
            return rounds * cost.LONG * plans[0].cost.plain
        own = self._attempt(position, lambda: on_lanes(*arguments))
        inner = 0.0
        if not own or header.is_written:
            inner = sum(
                self._choose(function, n, may_queue and not plans)
                for n in self.children.get(position, ())
            )
        within = [n for n in self.plans if n in blocks]
        if own:
            inner += sum(_planner(x, self.register_lanes).gain for x in own.callees)
            if self._wins(own, inner, within):
                plans.insert(0, own)
                inner = own.cost.plain - own.cost.on_lanes
                self._hand_up(within, header.line)
            elif within:
                what = "is an inner loop that gains more from the lanes"
                self.obstacles[position] = NotVectorizable(what, self.headers[within[0]].line)
            else:
                what = "calls a helper whose own loop gains more from the lanes"
                self.obstacles[position] = NotVectorizable(what, header.line)
        if plans:
            self.plans[position] = plans
            if not any(n in self.plans for n in within) and plans[0].queued:
                self.obstacles = {n: x for n, x in self.obstacles.items() if n not in blocks}
        return inner * (rounds if header.index is not None else cost.LONG)

    def _attempt(self, position: int, make: Callable[[], Plan]) -> Plan | None:
        try:
            return make()
        except NotVectorizable as obstacle:
            self.obstacles[position] = obstacle.with_traceback(None)
            return None

    def _wins(self, own: Plan, inner_gain: float, within: Iterable[int]) -> bool:
        """In a tie the outer loop does, since an inner one may well be short; but not if its lanes
        lie across the rows, for then the outer one may well be, as a few channels are."""
        if not inner_gain:
            return True
        if any(x.is_uneven for n in within for x in self.plans[n]):
            return False
        others = max(own.cost.plain - inner_gain, own.cost.plain / (2 * self.register_lanes))
        is_heavy = others > cost.LONG**2
        return own.cost.on_lanes <= others * _TIE ** (
            1 if is_heavy or not own.cost.is_scattered else -1
        )

    def _hand_up(self, loops: Iterable[int], line: Line | None) -> None:
        for n in loops:
            del self.plans[n]
            what = "has the lanes, and this loop runs in each of them"
            self.obstacles[n] = NotVectorizable(what, line)
