"""From elements to the places of lanes, and the tests of the indices that have no slope."""

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from fxjit._ir.flow import Taint
from fxjit._ir.linear import based, difference
from fxjit._ir.node import Int, same
from fxjit._ir.primitives import all_of, outside, wrap
from fxjit._ir.program import SHORT_ROWS, Address, Element, Run, from_start
from fxjit._passes.vectorize.groups import Group
from fxjit._passes.vectorize.iterations import element, slope
from fxjit._passes.vectorize.limits import Limits, position

WIDEST_ROW = SHORT_ROWS[-1]


class Row(NamedTuple):
    """An element's neighbours along the last axis, which the same iteration uses."""

    column: int = 0
    width: int = 1


class Addresses:
    def __init__(self, limits: Limits, group: Group, is_varying: Taint, hands_over: bool) -> None:
        """It `hands_over` if the loop as written can take a group at any time."""
        self.limits, self.group, self.is_varying = limits, group, is_varying
        self.hands_over, self.iterations = hands_over, limits.iterations
        self.places = {x: list(map(element, y)) for x, y in self.iterations.by_array().items()}

    def located(self, place: Element, mask: Int) -> Address | Run:
        """A run `is_full` if each lane that has an iteration may load."""
        array, positions = place.array, self._positions(place, mask)
        steps = [x for x in map(self._step, positions) if x is not None]
        if len(steps) < len(positions) or all(same(x, 0) for x in steps):
            return self.address(place, mask)
        stride = wrap(sum(map(mul, steps, array.strides)), 64)
        row, is_dense = self._row(place, positions[-1], mask)
        firsts = [self.iterations.at(x, self.group.start) for x in positions]
        base, offset = based(firsts[-1])
        firsts[-1] = base + (offset - row.column)  # one node for all the columns of a row
        start = array.address + sum(map(mul, firsts, array.strides))
        is_dense &= stride == row.width * place.item.size
        is_full = all_of(map(self._is_inside, place.indices, array.shape))
        return Run(place.item, wrap(start, 64), stride, is_dense, is_full, *row)

    def address(self, place: Element, mask: Int) -> Address:
        """Lanes multiply faster in 32 bits."""
        array, base = place.array, place.array.address
        offset: Int = 0
        reach: Int = 0
        axes = zip(place.indices, self._positions(place, mask), array.shape, strict=True)
        for (index, at, length), stride in zip(axes, array.strides, strict=True):
            if not self.is_varying(at):
                base += at * stride
                continue
            self.limits.keep((length < 2**31) & (wrap(stride, 32) == stride), 1, 1)
            has_slope = self.limits.slope(index) is not None
            offset += (wrap(at, 32) if has_slope else _short(index, length)) * wrap(stride, 32)
            reach += (length & 2**31 - 1) * abs(wrap(stride, 32))
        self.limits.keep(reach < 2**31, 1, 1)
        return Address(place.item, wrap(base, 64), wrap(offset, 32))

    def misses(self, index: Int, length: Int) -> Int:
        """As `outside`. Where lanes hand over, a negative index may count as a miss."""
        if not self.is_varying(index) or self.limits.changes(length):
            return outside(index, length)
        if self._step(index) is not None:
            return (self._is_inside(index, length) ^ 1) & ((index >= length) | (index < 0))
        self.limits.keep(length < 2**31, 1, 1)
        return (wrap(index, 32) != index) | (
            _short(index, length) & 2**32 - 1 >= length & 2**31 - 1
        )

    def _positions(self, place: Element, mask: Int) -> list[Int]:
        found = []
        for index, length in zip(place.indices, place.array.shape, strict=True):
            if self.limits.slope(index) is None:
                found.append(index if self.is_varying(index) else from_start(index, length))
                continue
            found.append(position(index, length, self.limits))
            self.limits.keep(found[-1], 0, length - 1, mask)
        return found

    def _step(self, x: Int) -> Int | None:
        """From one lane to the next."""
        if self.is_varying(x) and not self.hands_over:
            return self.limits.slope(x)
        return slope(x, self.iterations.index, self.is_varying)

    def _is_inside(self, index: Int, length: Int) -> Int:
        """In all the group's lanes, for an index that has a step."""
        if self.limits.slope(index) is not None:
            return 1
        if not self.is_varying(index):
            return outside(index, length) ^ 1
        first, step = self.iterations.at(index, self.group.start), self._step(index)
        assert step is not None
        last = first + step * (self.group.count - 1)
        return (first >= 0) & (first < length) & (last >= 0) & (last < length)

    def _row(self, place: Element, at: Int, mask: Int) -> tuple[Row, Int]:
        """`p[i, 0]` and `p[i, 1]` are the columns of a row, and so are `x[2 * i]` and
        `x[2 * i + 1]`. Also gives whether the whole row is in the array."""
        array, index, step = place.array, place.indices[-1], self.limits.slope(at)
        if not same(array.strides[-1], place.item.size):
            return Row(), 1
        others = [x.indices[-1] for x in self.places[array.address]]
        if isinstance(index, int) and 0 <= index < WIDEST_ROW:
            width = 1 + max(x for x in (index, *others) if isinstance(x, int) and x < WIDEST_ROW)
            width = _known_width(array.shape, width)
            return Row(index, width), array.shape[-1] >= width if width > 1 else 1
        if isinstance(step, int) and 1 < step <= WIDEST_ROW:
            gaps = [n for x in (index, *others) if isinstance(n := difference(index, x), int)]
            column = max(gaps) % step
            self.limits.keep(at, column, array.shape[-1] - step + column, mask)
            return Row(column, step), 1
        return Row(), 1


def _known_width(shape: Sequence[Int], used: int) -> int:
    return shape[-1] if isinstance(shape[-1], int) and used <= shape[-1] <= WIDEST_ROW else used


def _short(index: Int, length: Int) -> Int:
    return wrap(from_start(wrap(index, 32), length & 2**31 - 1), 32)
