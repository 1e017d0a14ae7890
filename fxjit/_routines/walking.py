"""Loops over the elements, the rows or the indices of arrays of one shape."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from fxjit._ir.node import Int, Node, same
from fxjit._ir.primitives import outside, picked, select, wrap
from fxjit._ir.program import Array, Error, from_start
from fxjit._ir.recording import active
from fxjit._ir.structure import MOST_COUNT, State, Values, repeat
from fxjit._routines.broadcasting import Shape, in_long_rows, joined_rows
from fxjit._routines.views import View
from fxjit._values.operands import NotAnOperand

_NO_SUCH_AXIS = Error(ValueError, ("the array has no such axis",))


def each_index(shape: Shape, advance: Callable[..., Values], *state: State) -> Sequence[Int]:
    """`state = advance(indices, *state)`, in C order."""

    def along(indices: tuple[Int, ...], *values: Int) -> Values:
        if len(indices) == len(shape):
            return advance(indices, *values)
        inner = (x._replace(first=y) for x, y in zip(state, values, strict=True))
        return repeat(shape[len(indices)], lambda i, *xs: along((*indices, i), *xs), *inner)

    return along((), *(x.first for x in state)) or ()


def each_row(
    views: Sequence[View], advance: Callable[..., Values], *state: State, in_order: bool = False
) -> Sequence[Int]:
    """`state = advance(rows, *state)`, for 1-D views that between them have each element once."""
    arrays = (joined_rows if in_order else in_long_rows)([x.array for x in views])

    def visit(indices: Sequence[Int], *values: Int) -> Values:
        rows = [replace(x, array=_row(y, indices)) for x, y in zip(views, arrays, strict=True)]
        return advance(rows, *values)

    return each_index(arrays[0].shape[:-1], visit, *state)


def _row(array: Array, indices: Sequence[Int]) -> Array:
    if not indices:
        return array
    offset = sum(i * stride for i, stride in zip(indices, array.strides, strict=False))
    return replace(
        array,
        address=wrap(array.address + offset, 64),
        shape=array.shape[-1:],
        strides=array.strides[-1:],
        is_contiguous=same(array.strides[-1], array.item.size),
    )


def fill_with(target: View, element: Callable[..., Int], *sources: View) -> None:
    """Each element of `target` becomes `element(*those of the sources)`, in any order."""

    def row(rows: Sequence[View]) -> None:
        def one(i: Int) -> None:
            rows[0].store((i,), element(*(x.load(i) for x in rows[1:])))

        repeat(rows[0].shape[0], one, is_independent=True)

    each_row([target, *sources], row)


def fold(
    view: View,
    advance: Callable[..., Sequence[Int]],
    *state: State,
    in_order: bool = False,
    is_independent: bool = True,
) -> Sequence[Int]:
    """`state = advance(position, element, *state)`. The position is right only `in_order`."""

    def row(rows: Sequence[View], before: Int, *values: Int) -> Values:
        def one(i: Int, *values: Int) -> Values:
            return advance(before + i & MOST_COUNT, rows[0].load(i), *values)

        inner = (x._replace(first=y) for x, y in zip(state, values, strict=True))
        count = rows[0].shape[0]
        return before + count & MOST_COUNT, *repeat(
            count, one, *inner, is_independent=is_independent
        )

    return each_row([view], row, State(0), *state, in_order=in_order)[1:]


def axis_of(view: View, axis: Any) -> Int:
    """Counted from the start."""
    if not isinstance(axis, int | Node):
        raise NotAnOperand
    active().raise_if(outside(axis, view.ndim), _NO_SUCH_AXIS)
    return from_start(wrap(axis, 64), view.ndim)


def with_last(view: View, axis: Int) -> View:
    """With that axis moved to the end."""

    def moved(sizes: Shape) -> Shape:
        own = picked(sizes, axis)
        return *(select(axis <= n, sizes[n + 1], sizes[n]) for n in range(len(sizes) - 1)), own

    if view.ndim == 1 or same(axis, view.ndim - 1):
        return view
    shape, strides = moved(view.shape), moved(view.array.strides)
    return replace(
        view, array=replace(view.array, shape=shape, strides=strides, is_contiguous=False)
    )


def each_line(views: Sequence[View], visit: Callable[..., None]) -> None:
    """`visit(indices, *lines)`, for each line along the last axis."""

    def one(indices: Sequence[Int]) -> None:
        visit(indices, *(replace(x, array=_row(x.array, indices)) for x in views))

    each_index(views[0].shape[:-1], one)
