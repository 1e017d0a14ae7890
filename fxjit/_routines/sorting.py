"""Sorts, which are all stable, and the search of a sorted array."""

from collections.abc import Callable, Sequence
from typing import Any

from fxjit._ir.node import Int, Node, same
from fxjit._ir.primitives import select
from fxjit._ir.structure import State, counted_up, either, repeat, repeat_until
from fxjit._routines.elementwise import computed, copied
from fxjit._routines.reductions import INDEX
from fxjit._routines.views import View, new_array
from fxjit._routines.walking import axis_of, each_line, with_last
from fxjit._values.operands import NotAnOperand

_MOST_RANKED = 24  # keys, for which it is quickest to compare each with every other
_DIGITS = 256

Put = Callable[[Int, Int, Int], None]  # gets a place in the order, the key, and where that was


def sort(a: View, axis: Any = -1, kind: Any = None) -> None:
    def of_line(_: Any, line: View) -> None:
        _sorted(line, lambda place, key, _: line.store((place,), key), tracks=False)

    a.require_writable()
    each_line([with_last(a, axis_of(a, axis))], of_line)


def sorted_copy(a: View, axis: Any = -1, kind: Any = None) -> View:
    sort(result := copied(a), axis)
    return result


def argsort(a: View, axis: Any = -1, kind: Any = None, *, stable: Any = 0) -> View:
    def of_line(_: Any, line: View, order: View) -> None:
        _sorted(line, lambda place, _, origin: order.store((place,), origin), tracks=True)

    if not a.format and kind not in ("stable", "mergesort") and not same(stable, 1):
        raise NotAnOperand('the order of ties would depend on the CPU: pass kind="stable"')
    axis, result = axis_of(a, axis), new_array(a.shape, INDEX)
    each_line([with_last(x, axis) for x in (a, result)], of_line)
    return result


def _sorted(line: View, put: Put, tracks: bool) -> None:
    """A radix sort, a byte at a time from the lowest, back and forth between two rows."""
    (count,), item = line.shape, line.array.item
    keys = new_array((2, count), line.dtype)
    origins = new_array((2, count), INDEX) if tracks else None

    def move(row: Int, place: Int, key: Int, origin: Int) -> None:
        keys.store((row, place), key)
        if origins:
            origins.store((row, place), origin)

    def entry(row: Int, i: Int) -> tuple[Int, Int]:
        return keys.load(row, i), origins.load(row, i) if origins else 0

    def rank(i: Int) -> None:
        def advance(j: Int, place: Int) -> Sequence[Int]:
            other = keys.load(0, j)
            return [counted_up(place, (other < key) | ((other == key) & (j < i)))]

        key = keys.load(0, i)
        put(repeat(count, advance, State(0))[0], key, i)

    def by_byte(byte: Int) -> None:
        def next_place(key: Int) -> Int:
            digit = key - item.range[0] >> 8 * byte & _DIGITS - 1
            places.store((digit,), (place := places.load(digit)) + 1)
            return counted_up(place, 0)

        def accumulate(digit: Int, before: Int) -> Sequence[Int]:
            own = places.load(digit)
            places.store((digit,), before)
            return [counted_up(before, own)]

        def deal(i: Int) -> None:
            key, origin = entry(byte & 1, i)
            move(byte & 1 ^ 1, next_place(key), key, origin)

        def tally(i: Int) -> None:
            next_place(keys.load(byte & 1, i))

        places = new_array((_DIGITS,), INDEX, is_zeroed=True)
        repeat(count, tally)
        repeat(_DIGITS, accumulate, State(0))
        repeat(count, deal)

    def by_bytes() -> None:
        repeat(item.size, by_byte)
        repeat(count, lambda i: put(i, *entry(item.size & 1, i)))

    repeat(count, lambda i: move(0, i, line.load(i), i))
    either(count <= _MOST_RANKED, lambda: repeat(count, rank), by_bytes)


def searchsorted(a: View, v: Any, side: Any = "left") -> Any:
    if not isinstance(side, str) or side not in ("left", "right") or a.ndim != 1:
        raise TypeError(
            "searchsorted takes a 1-D array, and a side of 'left' or 'right', literally"
        )

    def place_of(value: Any) -> Int:
        if not (a.format or isinstance(value, int | Node)):
            raise NotAnOperand
        key = a.stored(value) if a.format else value

        def halve(low: Int, high: Int) -> tuple[Int, Sequence[Int]]:
            x = a.load(middle := low + high >> 1)
            is_after = x < key if side == "left" else x <= key
            low, high = select(is_after, counted_up(middle, 1), low), select(is_after, high, middle)
            return low >= high, (low, high)

        def search() -> Sequence[Int]:
            return repeat_until(halve, State(0), State(a.shape[0]))[:1]

        return either(a.shape[0] > 0, search, lambda: [0])[0]

    return computed(place_of, [v], INDEX) if isinstance(v, View) else place_of(v)
