"""Brings each index that can have it to the form `start + step * iteration`, and tests it once.

Lanes take only the iterations in which all such indices are in range, and in which none counts from
the end, wraps round or is clamped. The loop as written does the few others.
"""

from fxjit._ir.division import machine_divide
from fxjit._ir.flow import Taint
from fxjit._ir.linear import difference
from fxjit._ir.node import Int, Node, Op, backward_slice, bounds, held_bits, same
from fxjit._ir.operations import OPERATIONS, Substitution, within
from fxjit._ir.primitives import conjuncts, maximum, minimum, select, wrap
from fxjit._ir.program import Error, Leave, Loop, Raise, from_start, mapped, nested
from fxjit._passes.vectorize.iterations import MOST_ITERATIONS, Iterations, element, parted, slope

_FAR = 2**62  # two numbers within this can be subtracted
_LONG = 256  # iterations, between two at which an index wraps round or stops


class Limits:
    """The iterations, from the origin on, in which certain nodes stay in their ranges."""

    def __init__(self, iterations: Iterations, changes: Taint) -> None:
        self.iterations, self.changes = iterations, changes
        self._ranges: dict[tuple[Int, Int], tuple[Int, Int]] = {}

    def slope(self, x: Int) -> Int | None:
        return slope(x, self.iterations.index, self.changes) if held_bits(x) <= 64 else None

    def first(self, x: Int) -> Int:
        return self.iterations.at(x, self.iterations.origin)

    def keep(self, x: Int, low: Int, high: Int, mask: Int = 1) -> None:
        """For a node that has a slope. Of the mask, only what never changes counts."""
        key = x, parted(mask, self.changes).others
        lowest, highest = self._ranges.get(key, bounds(x))
        self._ranges[key] = maximum(lowest, low), minimum(highest, high)

    def rule_out(self, exit: Raise | Leave) -> bool:
        """Sees to it that an exit is never taken, if it never changes or is a check of a node that
        has a slope."""
        if not self.changes(mask := exit.mask):
            self.keep(mask, 0, 0)
            return True
        match exit, conjuncts(mask)[-1]:
            case Raise(error=Error()), Node(op=Op.OUTSIDE, operands=(x, half, *_)):
                if not self.changes(half) and self.slope(x) is not None:
                    self.keep(x, -half, half - 1, mask)
                    return True
        return False

    def count(self) -> Int:
        holds: Int = 1
        rounds: Int = MOST_ITERATIONS
        for (x, mask), (low, high) in self._ranges.items():
            first, step = self.first(x), self.slope(x)
            assert step is not None
            holds &= (mask ^ 1) | (first >= low) & (first <= high)
            if not same(step, 0):
                room = maximum(select(step < 0, first - low, high - first), 0)
                more = machine_divide(room, maximum(abs(step), 1))[0]
                own = minimum(more, MOST_ITERATIONS - 1) + 1
                rounds = minimum(rounds, select(mask & (step != 0), own, MOST_ITERATIONS))
        end = self.iterations.origin + select(holds, rounds, 0)
        return minimum(minimum(self.iterations.count, end), MOST_ITERATIONS)


def straightened(iterations: Iterations) -> tuple[Iterations, Int]:
    """Also gives the count up to which it is the same loop."""
    limits, places = Limits(iterations, iterations.changes()), map(element, iterations.accesses())
    axes = {x for y in places for x in zip(y.indices, y.array.shape, strict=True)}
    rounds = [x.most for x in nested(iterations.body) if isinstance(x, Loop) and x.most is not None]
    periods = {length for index, length in axes if index is iterations.index}
    new = _Straightening(limits, periods)
    for x in *(index for index, _ in axes), *rounds:
        new(x)
    changed = Substitution({x: y for x, y in new.new.items() if x is not y})
    return mapped(iterations, changed) if changed.new else iterations, limits.count()


def position(index: Int, length: Int, limits: Limits) -> Int:
    """Of an index that has a slope. One that begins at the end is taken to stay negative."""
    if not limits.changes(index):
        return from_start(index, length)
    return wrap(index + length, 64) if _runs_back_from_the_end(index, limits) else index


def _runs_back_from_the_end(x: Int, limits: Limits) -> bool:
    step = limits.slope(x)
    return step is not None and bounds(step)[1] < 0 and bounds(limits.iterations.at(x, 0))[1] <= 0


class _Straightening(Substitution):
    def __init__(self, limits: Limits, periods: set[Int]) -> None:
        super().__init__()
        self.limits, self.periods = limits, periods

    def revise(self, x: Int) -> Int:
        if not isinstance(x, Node) or len(x.operands) != 2 or not self.limits.changes(x):
            return x
        steps = [self.limits.slope(y) for y in x.operands]
        if not all(isinstance(step, int) for step in steps):
            return x
        found = self._side_by_side(x) if steps[0] == steps[1] else self._one_piece(x, *steps)  # type: ignore[arg-type]
        return x if found is None else within(x, found)

    def _side_by_side(self, x: Node) -> Int | None:
        """For two nodes with one slope, as the ends of a window that slides."""
        if x.op not in (Op.SUB, Op.LT, Op.EQ, Op.MIN, Op.MAX):
            return None
        a, b = x.operands
        for end in a, b:
            self.limits.keep(end, -_FAR, _FAR - 1)
        gap = self.limits.first(difference(a, b))
        found = gap if x.op == Op.SUB else OPERATIONS[x.op].plain(gap, 0)
        return wrap(b + found, 64) if x.op in (Op.MIN, Op.MAX) else found

    def _one_piece(self, x: Node, step: int, other_step: int) -> Int | None:
        """For a node that moves and one that does not."""
        limits, (a, b) = self.limits, x.operands
        if step and other_step:
            return None
        moving, fixed = (a, b) if step else (b, a)
        low, high = bounds(moving)
        match x.op, b:
            case Op.LT, int(0):
                is_negative = _runs_back_from_the_end(a, limits)
                limits.keep(a, *((low, -1) if is_negative else (0, high)))
                return int(is_negative)
            case Op.MAX, _ if isinstance(fixed, int) and fixed <= 1:
                limits.keep(moving, fixed, high)
                return moving
            case Op.MIN, _ if not isinstance(fixed, int) or fixed >= _LONG:
                limits.keep(moving, low, fixed)
                return moving
            case Op.AND, int() if _LONG <= b + 1 < _FAR and b & b + 1 == 0:
                return self._in_one_period(a, b + 1)
            case Op.REMAINDER, _ if step and self._is_long(b):
                return self._in_one_period(a, b)
        return None

    def _is_long(self, period: Int) -> bool:
        if isinstance(period, int):
            return period >= _LONG
        return period.low >= 0 and not self.periods.isdisjoint(backward_slice([period]))

    def _in_one_period(self, x: Int, period: Int) -> Int:
        base = (first := self.limits.first(x)) - machine_divide(first, period)[1]
        self.limits.keep(x, base, base + period - 1)
        return wrap(x - base, 64)
