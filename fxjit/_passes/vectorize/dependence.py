"""Whether one iteration can touch an element that another writes, given that arrays do not overlap.

What cannot be known until the loop runs becomes a guard. If that fails, the loop runs as written.
"""

from dataclasses import dataclass, field
from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

from fxjit._ir.flow import Taint, defined_in
from fxjit._ir.linear import difference
from fxjit._ir.node import Int, same
from fxjit._ir.primitives import maximum, minimum
from fxjit._ir.program import Element, Load, Loop, Store, nested
from fxjit._passes.vectorize.iterations import Access, Iterations, element
from fxjit._passes.vectorize.limits import Limits, position


@dataclass
class Dependence:
    """Arrays are named by their addresses."""

    guard: Int = 1
    tangled: dict[Int, tuple[Access, Access]] = field(default_factory=dict)  # a store, and another
    in_memory: set[Int] = field(default_factory=set)  # whose elements cannot be kept in registers
    has_delays: bool = False  # whether a wider window might find more


class _Path(NamedTuple):
    """Along one axis, counted from its start. Lanes never take an iteration where it is not."""

    at: Int
    slope: Int
    lowest: Int
    highest: Int


def dependence(iterations: Iterations, window: int) -> Dependence:
    """Among any `window` iterations in a row."""
    found, paths, stored = Dependence(), _Paths(iterations, window), iterations.arrays(Store)
    for array, accesses in iterations.by_array().items():
        distinct = {(type(x), *element(x).indices): x for x in accesses if array in stored}.values()
        guard: Int = 1
        for a, b in combinations_with_replacement(distinct, 2):
            if isinstance(a, Load) and isinstance(b, Load):
                continue
            holds, may_coincide = paths.compare(element(a), element(b))
            guard &= holds
            # A pair with a load explains more than two stores do.
            if same(holds, 0) and (array not in found.tangled or Load in (type(a), type(b))):
                found.tangled[array] = (a, b) if isinstance(a, Store) else (b, a)
            if same(holds, 0) or may_coincide:
                found.in_memory.add(array)
        if array not in found.tangled:
            found.guard &= guard
    found.has_delays = paths.has_delays
    for loop in (x for x in nested(iterations.body) if isinstance(x, Loop)):
        moves = Taint(defined_in([loop]))
        for access in (x for x in nested(loop.body) if isinstance(x, Load | Store)):
            if moves.touches(element(access).indices):
                found.in_memory |= stored & {element(access).array.address}
    for store in (x for x in iterations.accesses() if isinstance(x, Store)):
        place = element(store)
        if place.array.address in found.in_memory and not paths.changes.touches(place.indices):
            found.tangled.setdefault(place.array.address, (store, store))  # it cannot be carried
    return found


class _Paths:
    def __init__(self, iterations: Iterations, window: int) -> None:
        self.window, self.has_delays, self.changes = window, False, iterations.changes()
        self.limits, self.path = Limits(iterations, self.changes), cache(self._path)

    def compare(self, a: Element, b: Element) -> tuple[Int, bool]:
        """A guard under which no two iterations share an element through these; and whether, in one
        iteration, they may be the same element without being written alike."""
        are_alike = all(map(same, a.indices, b.indices))
        if are_alike and not self.changes.touches(a.indices):
            return 1, False  # it will be carried from one iteration to the next, as a variable is
        own, apart = [], []
        for x, y, length in zip(a.indices, b.indices, a.array.shape, strict=True):
            p, q = self.path(x, length), self.path(y, length)
            if p and q and same(difference(p.at, q.at), 0):
                own.append(p.slope != 0)
            elif p and q:
                self.has_delays |= same(p.slope, q.slope) and not same(p.slope, 0)
                apart.append(_never_meet(p, q, self.window))
        if any(same(x, 1) for x in apart):
            return 1, False
        if likely := [x for x in own if not same(x, 0)]:
            return likely[0], not are_alike
        return sum(apart[1:], apart[0]) != 0 if apart else 0, False

    def _path(self, index: Int, length: Int) -> _Path | None:
        limits, iterations = self.limits, self.limits.iterations
        if (step := limits.slope(index)) is None:
            return None
        at = position(index, length, limits)
        start = limits.first(at)
        way = step * maximum(iterations.count - iterations.origin - 1, 0)
        return _Path(at, step, start + minimum(way, 0), start + maximum(way, 0))


def _never_meet(p: _Path, q: _Path, window: int) -> Int:
    is_far: Int = 0  # as the two ends of a delay line are
    if same(p.slope, q.slope) and isinstance(p.slope, int):
        offset = difference(p.at, q.at)
        if isinstance(offset, int):
            return int(not p.slope or offset % p.slope != 0 or abs(offset) >= abs(p.slope) * window)
        is_far = p.slope and abs(p.lowest - q.lowest) >= abs(p.slope) * window
    return is_far | (p.highest < q.lowest) | (q.highest < p.lowest)
