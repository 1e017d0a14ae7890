"""What is found among the elements of an array without arithmetic on values; and sums of ints."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fxjit._ir.arrays import item_of
from fxjit._ir.node import Int
from fxjit._ir.primitives import maximum, minimum, select
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._ir.structure import State, counted_up
from fxjit._routines.integers import cast
from fxjit._routines.views import View, new_array
from fxjit._routines.walking import axis_of, each_line, fold, with_last

INDEX = np.dtype(np.int64)


def along(a: View, axis: Any, reduce: Callable[[View], Int], like: Any) -> Any:
    """`reduce` of all of it, or of each line along an axis. It gives what an array `like` holds."""
    lines = a if axis is None else with_last(a, axis_of(a, axis))
    if axis is None or a.ndim == 1:
        format = like.format if isinstance(like, View) else None
        return format._item(reduce(a)) if format else reduce(a)
    result = new_array(lines.shape[:-1], like)
    each_line([lines], lambda at, line: result.store(at, reduce(line)))
    return result


def _range(a: View) -> tuple[int, int]:
    return (0, 1) if a.array.holds_bools else a.array.item.range


def _extreme(a: View, axis: Any, pick: Callable[[Int, Int], Int]) -> Any:
    empty = f"zero-size array to reduction operation {pick.__name__} which has no identity"
    low, high = _range(a)

    def of(part: View) -> Int:
        active().raise_if(part.size == 0, Error(ValueError, (empty,)))
        state = State(high if pick is minimum else low, low, high)
        return fold(part, lambda _, x, best: [pick(x, best)], state)[0]

    return along(a, axis, of, a)


def least(a: View, axis: Any = None) -> Any:
    return _extreme(a, axis, minimum)


def greatest(a: View, axis: Any = None) -> Any:
    return _extreme(a, axis, maximum)


def _place(a: View, axis: Any, name: str, beats: Callable[[Int, Int], Int]) -> Any:
    low, high = _range(a)

    def advance(position: Int, x: Int, best: Int, place: Int) -> Sequence[Int]:
        return select(beats(x, best), x, best), select(beats(x, best), position, place)

    def of(part: View) -> Int:
        empty = Error(ValueError, (f"attempt to get {name} of an empty sequence",))
        active().raise_if(part.size == 0, empty)
        worst = State(high if beats is operator.lt else low, low, high)
        return fold(part, advance, worst, State(0), in_order=True)[1]

    return along(a, axis, of, INDEX)


def argmin(a: View, axis: Any = None) -> Any:
    return _place(a, axis, "argmin", operator.lt)


def argmax(a: View, axis: Any = None) -> Any:
    return _place(a, axis, "argmax", operator.gt)


def any_of(a: View, axis: Any = None) -> Any:
    return along(a, axis, lambda part: has(part, lambda x: x != 0), np.dtype(bool))


def all_of(a: View, axis: Any = None) -> Any:
    return along(a, axis, lambda part: has(part, lambda x: x == 0) ^ 1, np.dtype(bool))


def has(a: View, test: Callable[[Int], Int]) -> Int:
    return fold(a, lambda _, x, found: [found | test(x)], State(0, 0, 1))[0]


def count_nonzero(a: View) -> Int:
    (count,) = fold(a, lambda _, x, count: [counted_up(count, x != 0)], State(0))
    return minimum(count, a.size)  # which bounds the arrays that are made for them


def _widened(a: View) -> tuple[np.dtype[Any], State]:
    dtype = np.dtype(np.uint64 if a.dtype.kind == "u" else np.int64)
    return dtype, State(0, *item_of(dtype).range)


def int_sum(a: View, axis: Any = None) -> Any:
    dtype, zero = _widened(a)
    return along(
        a, axis, lambda part: fold(part, lambda _, x, y: [cast(y + x, dtype)], zero)[0], dtype
    )


def int_cumsum(a: View) -> View:
    dtype, zero = _widened(a)
    result = new_array((a.size,), dtype)

    def advance(position: Int, x: Int, total: Int) -> Sequence[Int]:
        result.store((position,), total := cast(total + x, dtype))
        return [total]

    fold(a, advance, zero, in_order=True, is_independent=False)
    return result
