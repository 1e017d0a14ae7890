"""Whether one iteration can touch an element that another writes, given that arrays do not overlap.

What cannot be known until the loop runs becomes a guard. If that fails, the loop runs as written.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

from fxjit._ir.flow import Taint, defined_in
from fxjit._ir.linear import difference
from fxjit._ir.node import Int, bounds, same
from fxjit._ir.primitives import maximum, minimum
from fxjit._ir.program import Element, Load, Loop, Store, from_start, nested
from fxjit._passes.vectorize.iterations import Iterations, at_iteration, element, slope

Access = Load | Store


@dataclass
class Dependence:
    """Arrays are named by their addresses."""

    guard: Int = 1
    tangled: dict[Int, tuple[Access, Access]] = field(default_factory=dict)  # a store, and another
    in_memory: set[Int] = field(default_factory=set)  # whose elements cannot be kept in registers
    has_delays: bool = False  # whether a wider window might find more


class _Path(NamedTuple):
    """Along one axis: `start + slope * n` in iteration n."""

    start: Int
    slope: Int
    lowest: Int
    highest: Int


def by_array(iterations: Iterations) -> dict[Int, list[Access]]:
    found: dict[Int, list[Access]] = {}
    for access in iterations.accesses():
        found.setdefault(element(access).array.address, []).append(access)
    return found


def dependence(iterations: Iterations, count: Int, window: int) -> Dependence:
    """Among any `window` iterations in a row, of the first `count`."""
    found, paths = Dependence(), _Paths(iterations, count, window)
    for array, accesses in by_array(iterations).items():
        distinct = {(type(x), *element(x).indices): x for x in accesses}.values()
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
        stored = {element(x).array.address for x in iterations.accesses() if isinstance(x, Store)}
        for access in (x for x in nested(loop.body) if isinstance(x, Load | Store)):
            if moves.touches(element(access).indices):
                found.in_memory |= stored & {element(access).array.address}
    for store in (x for x in iterations.accesses() if isinstance(x, Store)):
        place = element(store)
        if place.array.address in found.in_memory and not paths.changes.touches(place.indices):
            found.tangled.setdefault(place.array.address, (store, store))  # it cannot be carried
    return found


class _Paths:
    def __init__(self, iterations: Iterations, count: Int, window: int) -> None:
        self.window, self.has_delays = window, False
        self.index, self.changes, self.count = iterations.index, iterations.changes(), count
        self.paths = cache(lambda place: list(self._paths(place)))

    def compare(self, a: Element, b: Element) -> tuple[Int, bool]:
        """A guard under which no two iterations share an element through these; and whether, in one
        iteration, they may be the same element without being written alike."""
        are_alike = all(map(same, a.indices, b.indices))
        if are_alike and not self.changes.touches(a.indices):
            return 1, False  # it will be carried from one iteration to the next, as a variable is
        own, apart = [], []
        for p, q, length in zip(*map(self.paths, (a, b)), a.array.shape, strict=True):
            if p and q and same(p.slope, q.slope) and same(difference(p.start, q.start), 0):
                own.append(_never_returns(p, length))
            elif p and q:
                self.has_delays |= same(p.slope, q.slope) and not same(p.slope, 0)
                apart.append(_never_meet(p, q, length, self.window))
        if any(same(x, 1) for x in apart):
            return 1, False
        if likely := [x for x in own if not same(x, 0)]:
            return likely[0], not are_alike
        return sum(apart[1:], apart[0]) != 0 if apart else 0, False

    def _paths(self, place: Element) -> Iterator[_Path | None]:
        for x in place.indices:
            gain = slope(x, self.index, self.changes)
            if gain is None:
                yield None
                continue
            start = at_iteration(x, self.index, 0)
            end = start + gain * maximum(self.count - 1, 0)
            is_rising = bounds(gain)[0] >= 0
            ends = (start, end) if is_rising else (minimum(start, end), maximum(start, end))
            yield _Path(start, gain, *ends)


def _never_returns(path: _Path, length: Int) -> Int:
    """Whether each iteration has its own element, though −1 and `length - 1` name the same one."""
    is_unambiguous = (path.lowest >= 0) | (path.highest - path.lowest < length)
    return (path.slope != 0) & is_unambiguous & (path.highest < 2**63)


def _never_meet(p: _Path, q: _Path, length: Int, window: int) -> Int:
    if same(p.slope, 0) and same(q.slope, 0):
        return from_start(p.start, length) != from_start(q.start, length)
    are_plain = (p.lowest >= 0) & (q.lowest >= 0) & (p.highest < 2**63) & (q.highest < 2**63)
    offset = difference(p.start, q.start)
    is_far: Int = 0  # as the two ends of a delay line are
    if same(p.slope, q.slope) and isinstance(p.slope, int):
        is_far = abs(offset) >= abs(p.slope) * window
        if isinstance(offset, int):
            return are_plain if offset % p.slope or is_far else 0
    return are_plain & (is_far | (p.highest < q.lowest) | (q.highest < p.lowest))
