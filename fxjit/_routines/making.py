"""New arrays, and old ones in new shapes."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from fxjit._ir.division import machine_divide, nonzero
from fxjit._ir.node import Int, Node, same
from fxjit._ir.primitives import all_of, clip, maximum, select, wrap
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._ir.structure import MOST_COUNT, either, repeat
from fxjit._ops.table import OPERATIONS
from fxjit._routines.broadcasting import Shape, is_in_c_order, size_of
from fxjit._routines.elementwise import computed, copied, views_in
from fxjit._routines.indexing import assign
from fxjit._routines.integers import cast
from fxjit._routines.lists import Buffer
from fxjit._routines.types import bare
from fxjit._routines.views import View, contiguous, new_array, steps_between
from fxjit._routines.walking import axis_of, fill_with, with_last
from fxjit._values.numpy_calls import int_type
from fxjit._values.operands import NotAnOperand, apply, common_format
from fxjit._values.records import Record
from fxjit._values.rotations import Mat3

_OTHER_SIZE = Error(ValueError, ("total size of new array must be unchanged",))
_TWO_UNKNOWN = Error(ValueError, ("multiple negative shape values",))
_OTHER_SHAPES = Error(ValueError, ("np.concatenate(): the arrays differ along another axis",))
_RAGGED = Error(ValueError, ("the rows of an array must have one shape",))
_ZERO_STEP = Error(ValueError, ("the step of arange must not be zero",))


def shape_of(shape: Any) -> Shape:
    lengths = shape if isinstance(shape, tuple) else (shape,)
    if not all(isinstance(x, int | Node) for x in lengths):
        raise NotAnOperand
    return lengths


def _dtype(dtype: Any) -> np.dtype[Any]:
    if not isinstance(dtype, str | type | np.dtype):
        raise NotAnOperand("NumPy's arrays hold floats unless told: pass a dtype, or write Q.zeros")
    return np.dtype(np.dtype(dtype).str)


def _like(a: View, dtype: Any) -> Any:
    if a.format and dtype is not None:
        raise TypeError("an array like a fixed-point one has its format, and no dtype")
    return a if dtype is None else _dtype(dtype)


def filled(result: View, value: Any) -> View:
    assign(result, value)
    return result


def zeros(shape: Any, dtype: Any = None) -> View:
    return new_array(shape_of(shape), _dtype(dtype), is_zeroed=True)


def ones(shape: Any, dtype: Any = None) -> View:
    return filled(new_array(shape_of(shape), _dtype(dtype)), 1)


def full(shape: Any, fill_value: Any, dtype: Any) -> View:
    return filled(new_array(shape_of(shape), _dtype(dtype)), fill_value)


def zeros_like(a: View, dtype: Any = None) -> View:
    return new_array(a.shape, _like(a, dtype), is_zeroed=True, in_f_order=_keeps_f_order([a]))


def ones_like(a: View, dtype: Any = None) -> View:
    return full_like(a, 1, dtype)


def full_like(a: View, fill_value: Any, dtype: Any = None) -> View:
    return filled(new_array(a.shape, _like(a, dtype), in_f_order=_keeps_f_order([a])), fill_value)


def fill(a: View, value: Any) -> None:
    if isinstance(value, View | tuple):
        raise NotAnOperand
    a.require_writable()
    assign(a, value)


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> View:
    start, stop = (0, start) if stop is None else (start, stop)
    start, stop, step = shape_of((start, stop, 1 if step is None else step))
    active().raise_if(step == 0, _ZERO_STEP)
    count = steps_between(start, stop, nonzero(step))
    result = new_array((count,), _dtype(np.int64 if dtype is None else dtype))

    def one(i: Int) -> None:
        result.store((i,), cast(wrap(start + i * step, 64), result.dtype))

    repeat(result.shape[0], one, is_independent=True)
    return result


def _keeps_f_order(views: Sequence[View]) -> bool:
    """As NumPy's functions do for plain arrays."""
    return all(x.is_in_f_order and not x.format for x in views)


def copy(a: View) -> View:
    return copied(a)


def copy_in_order(a: View) -> View:
    return copied(a, _keeps_f_order([a]))


def of_items(items: Any, like: Any, convert: Callable[[Any], Any] = bare) -> View:
    """From nested tuples and lists, whose innermost parts may be vectors or arrays."""

    def shape(x: Any) -> Shape:
        if isinstance(x, View | Record):
            return x.shape if isinstance(x, View) else x._shape
        if isinstance(x, Buffer):
            return x.length, *shape(x.example)
        first, *others = map(shape, x) if isinstance(x, tuple) and x else [()]
        for other in others:
            differs = len(other) != len(first) or sum(map(operator.ne, first, other)) > 0
            active().raise_if(differs, _RAGGED)
        return (len(x), *first) if isinstance(x, tuple) else ()

    def write(at: tuple[Int, ...], x: Any) -> None:
        if isinstance(x, tuple | Record):
            for n, part in enumerate(x.rows if isinstance(x, Mat3) else x):  # type: ignore[arg-type]
                write((*at, n), part)
        elif isinstance(x, Buffer):
            repeat(x.length, lambda i: write((*at, i), x.load(i)))
        elif isinstance(x, View):
            assign(result.part(*at), convert(x))
        elif len(at) == result.ndim:
            result.store(at, result.stored(convert(x)))

    result = new_array(shape(items), like)
    write((), items)
    return result


def astype(a: View, dtype: Any) -> View:
    own = int_type(dtype) if a.format else _dtype(dtype)

    def element(x: Any) -> Int:
        return cast(apply(OPERATIONS["trunc_int"], x) if a.format else x, own)

    return computed(element, [a], own, _keeps_f_order([a]))


def concatenate(arrays: Any, axis: Any = 0) -> View:
    if not isinstance(arrays, tuple) or len(views := views_in(arrays)) < max(len(arrays), 1):
        raise TypeError("in compiled code, concatenate takes a tuple of arrays")
    if len({x.ndim for x in views}) > 1 or not views[0].ndim:
        raise TypeError("the arrays to concatenate must have one number of axes, and not 0")
    formats = [x.format for x in views]
    like = common_format(formats) if any(formats) else np.result_type(*(x.dtype for x in views))
    axis = axis_of(views[0], axis)
    parts = [with_last(x, axis) for x in views]
    for part in parts[1:]:
        differs = map(operator.ne, part.shape[:-1], parts[0].shape)
        active().raise_if(reduce(operator.or_, differs, 0), _OTHER_SHAPES)
    total = sum(x.shape[-1] for x in parts)
    shape = tuple(select(axis == n, total, x) for n, x in enumerate(views[0].shape))
    result = new_array(shape, like, in_f_order=_keeps_f_order(views))  # type: ignore[arg-type]
    rest = with_last(result, axis).array
    for part in parts:
        own = replace(result, array=replace(rest, shape=part.shape, is_contiguous=False))
        fill_with(own, lambda x: x if result.format else cast(x, result.dtype), part)
        rest = replace(rest, address=wrap(rest.address + part.shape[-1] * rest.strides[-1], 64))
    return result


def reshape(a: View, *shape: Any) -> View:
    if not shape:
        raise NotAnOperand
    lengths = shape_of(shape[0] if len(shape) == 1 else shape)
    known: Int = 1
    for length in lengths:
        known = clip(known * select(length < 0, 1, maximum(length, 0)), 0, MOST_COUNT)
    unknown: Int = sum(x < 0 for x in lengths)
    active().raise_if(unknown > 1, _TWO_UNKNOWN)
    missing, rest = machine_divide(a.size, maximum(known, 1))
    is_wrong = select(unknown == 0, known != a.size, (rest != 0) | ((known == 0) & (a.size > 0)))
    active().raise_if(is_wrong, _OTHER_SIZE)
    lengths = tuple(clip(select(x < 0, missing, x), 0, MOST_COUNT) for x in lengths)
    if is_in_c_order(a.array):
        return replace(a, array=contiguous(a.array, lengths))
    return _view_or_copy(a, lengths, *_strides_for(a, lengths))


def _strides_for(a: View, shape: Shape) -> tuple[Int, Shape]:
    """Whether strides can give it that shape, as NumPy then does; and those strides.

    They can if each break in the old strides falls between two of the new axes.
    """
    steps = [size_of(shape[n + 1 :]) for n in range(len(shape))]  # of each axis, in elements
    strides: list[Int] = [a.array.item.size] * len(shape)
    is_possible: Int = 1
    inside: Int = 1  # how many elements the later axes hold
    follows_on: Int = 0  # the stride that would carry those on
    for length, stride in reversed(list(zip(a.shape, a.array.strides, strict=True))):
        is_break = (length > 1) & ((inside == 1) | (stride != follows_on))
        is_possible &= (is_break ^ 1) | (sum(x == inside for x in steps) > 0)
        for n, step in enumerate(steps):
            own = wrap(stride * machine_divide(step, maximum(inside, 1))[0], 64)
            strides[n] = select(is_break & (step >= inside), own, strides[n])
        inside = size_of((inside, length))
        follows_on = select(length > 1, wrap(stride * length, 64), follows_on)
    return is_possible | (a.size == 0), tuple(strides)


def _view_or_copy(a: View, shape: Shape, is_view: Int, strides: Shape) -> View:
    spare = new_array((select(is_view, 0, a.size),), a).array
    either(is_view ^ 1, lambda: fill_with(View(contiguous(spare, a.shape)), lambda x: x, a))
    own = contiguous(spare, shape)
    pairs = zip(
        (a.array.address, a.array.owner, *strides),
        (own.address, own.owner, *own.strides),
        strict=True,
    )
    address, owner, *chosen = (select(is_view, *x) for x in pairs)
    array = replace(own, address=address, owner=owner, strides=tuple(chosen))
    array.is_contiguous = all(map(same, chosen, own.strides))
    return replace(a, array=array)


def ravel(a: View) -> View:
    """As in NumPy, it is a view if the elements lie in C order, and else a copy."""
    if is_in_c_order(a.array):
        return replace(a, array=contiguous(a.array, (a.size,)))
    pairs = zip(a.shape, a.array.strides, contiguous(a.array, a.shape).strides, strict=True)
    is_in_order = all_of((length == 1) | (x == y) for length, x, y in pairs)
    return _view_or_copy(a, (a.size,), is_in_order, (a.array.item.size,))
