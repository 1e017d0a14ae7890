"""From elements to addresses, and the tests that each index is in range.

Lanes run ahead of a `break` or an error, where an index may be anything, so every access is tested.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fxjit._ir.division import floor_divide
from fxjit._ir.flow import Taint
from fxjit._ir.lanes import LANE, MOST_LANES
from fxjit._ir.linear import difference
from fxjit._ir.node import Int, bounds, same
from fxjit._ir.primitives import all_of, clip, maximum, minimum, outside, wrap
from fxjit._ir.program import (
    Address,
    Element,
    Load,
    Run,
    Statement,
    from_start,
    offset_of,
)
from fxjit._passes.lowering import addressed
from fxjit._passes.vectorize.iterations import Iterations, at_iteration, element, slope

_WIDEST_ROW = 4  # items, for a load by shuffles


class Located(NamedTuple):
    place: Address | Run
    misses: list[Int]  # conditions, of which any puts the element out of range


class Addresses:
    """What must hold for the whole loop gathers in `guard`, and in `limit` on its iterations."""

    def __init__(self, iterations: Iterations, group: Int, is_varying: Taint, limit: Int) -> None:
        self.index, self.group, self.is_varying = iterations.index, group, is_varying
        self.changes = iterations.changes()
        self.guard: Int = 1
        self.limit, self.is_short = limit, iterations.is_short
        self.in_range = set[tuple[Int, Int]]()  # each index that the limit keeps below a length
        self.interleaved = self._interleaved(list(map(element, iterations.accesses())))
        self.widths: dict[Int, int] = {}
        for place in map(element, iterations.accesses()):
            if (column := _column(place)) is not None:
                array = place.array.address
                self.widths[array] = max(self.widths.get(array, 1), column + 1)

    def _interleaved(self, places: Sequence[Element]) -> dict[tuple[Int, ...], tuple[Int, int]]:
        """`x[2 * i]` and `x[2 * i + 1]` are the columns of a row of two. For each such element, by
        its array and indices: the index at which its row begins, and its column."""
        rows, kin = {}, dict[tuple[tuple[Int, ...], int], list[Int]]()
        for place in places:
            (*others, index), array = place.indices, place.array
            step = slope(index, self.index, self.changes)
            is_dense = same(array.strides[-1], place.item.size)
            if is_dense and isinstance(step, int) and 1 < step <= _WIDEST_ROW:
                kin.setdefault(((array.address, *others), step), []).append(index)
        for (key, width), indices in kin.items():
            for index in indices:
                ahead = {x: n for x in indices if isinstance(n := difference(index, x), int)}
                lowest = max(ahead, key=ahead.__getitem__)
                if bounds(at_iteration(lowest, self.index, 0))[1] >= 0:
                    column = ahead[lowest] % width
                    rows[(*key, index)] = lowest + (ahead[lowest] - column), column
        return rows

    def locate(self, place: Element, count: Int, is_sure: bool) -> Located:
        """For `count` lanes. `is_sure` says that every iteration makes this access."""
        moving = [n for n, x in enumerate(place.indices) if self.is_varying(x)]
        step = (
            slope(place.indices[moving[0]], self.index, self.is_varying)
            if len(moving) == 1
            else None
        )
        if step is None:
            return self.address(place)
        array, axis = place.array, moving[0]
        index, length, stride = place.indices[axis], array.shape[axis], array.strides[axis]
        others = [n for n in range(len(array.shape)) if n != axis]
        base, misses = _base(place, others)
        first, column, width = at_iteration(index, self.index, self.group), _column(place), 1
        start = at_iteration(index, self.index, 0)
        is_limited = is_sure and isinstance(step, int) and step > 0 and not self.changes(start)
        is_dense = 1 if is_limited and self.is_short else (first >= 0) & (step > 0)
        if column is not None and (width := self.widths[array.address]) > 1:
            base, _ = _base(place, others[:-1])
            is_dense &= array.shape[-1] >= width
        row = first
        found = self.interleaved.get((array.address, *place.indices))
        if found and axis == len(array.shape) - 1:
            assert isinstance(step, int)
            row, column, width = at_iteration(found[0], self.index, self.group), found[1], step
            self.guard &= at_iteration(found[0], self.index, 0) >= 0
            is_dense = (row >= 0) & (row + step * count <= length)
        is_dense &= wrap(step * stride, 64) == width * place.item.size
        if is_limited:
            self.guard &= start >= (0 if self.is_short else -length)
            room = floor_divide(maximum(wrap(length - start, 64), 0) + (step - 1), step)[0]
            self.limit = minimum(self.limit, room)
            self.in_range.add((index, length))
        elif (index, length) not in self.in_range:
            last = first + step * (count - 1)
            is_inside = (first >= 0) & (first < length) & (last >= 0) & (last < length)
            misses.append((is_inside ^ 1) & _lanes_outside(index, first, step, length))
        run = Run(place.item, base, row, step, length, stride, is_dense, 0, column or 0, width)
        return Located(run, misses)

    def address(self, place: Element) -> Located:
        base, misses = _base(
            place, [n for n, x in enumerate(place.indices) if not self.is_varying(x)]
        )
        offset: Int = 0
        reach: Int = 0
        for x, length, stride in zip(
            place.indices, place.array.shape, place.array.strides, strict=True
        ):
            if self.is_varying(x):  # lanes compare and multiply faster in 32 bits
                self.guard &= (length < 2**31) & (wrap(stride, 32) == stride)
                short, short_length = wrap(x, 32), length & (2**31 - 1)
                index = wrap(from_start(short, short_length), 32)
                offset += index * wrap(stride, 32)
                reach += short_length * abs(wrap(stride, 32))
                misses += short != x, index & 2**32 - 1 >= short_length
        self.guard &= reach < 2**31
        return Located(Address(place.item, base, wrap(offset, 32)), misses)


def on_scalars(place: Element) -> Located:
    """For an element whose index is known only in its turn."""
    axes = range(len(place.indices))
    address = Address(place.item, place.array.address, offset_of(place, axes))
    return Located(address, _base(place, axes)[1])


def tested(body: Sequence[Statement]) -> list[Statement]:
    """On scalars that run ahead of the loop as written. A load out of range is left out."""

    def kept_in(x: Statement) -> Statement:
        if not isinstance(x, Load) or element(x).array.has_slack:
            return x
        misses = map(outside, element(x).indices, element(x).array.shape)
        return replace(x, mask=x.mask & all_of(miss ^ 1 for miss in misses))

    return list(addressed(map(kept_in, body)))


def _base(place: Element, axes: Sequence[int]) -> tuple[Int, list[Int]]:
    misses = [outside(place.indices[n], place.array.shape[n]) for n in axes]
    return wrap(place.array.address + offset_of(place, axes), 64), misses


def _column(place: Element) -> int | None:
    """Of a short row whose items lie back to back."""
    if len(place.indices) < 2 or not same(place.array.strides[-1], place.item.size):
        return None
    column = place.indices[-1]
    return column if isinstance(column, int) and 0 <= column < _WIDEST_ROW else None


def _lanes_outside(index: Int, first: Int, step: Int, length: Int) -> Int:
    if not same(step, 1):
        return outside(index, length)
    low, high = (clip(end - first, 0, MOST_LANES) for end in (-length, length))
    return (low > LANE) | (high <= LANE)
