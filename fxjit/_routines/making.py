"""New arrays, and old ones in new shapes."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from fxjit._ir.division import machine_divide, nonzero
from fxjit._ir.node import Int, Node
from fxjit._ir.primitives import clip, maximum, select, wrap
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._ir.structure import MOST_COUNT, repeat
from fxjit._ops.table import OPERATIONS
from fxjit._routines.broadcasting import Shape, is_in_c_order
from fxjit._routines.elementwise import computed, copied, views_in
from fxjit._routines.indexing import assign
from fxjit._routines.views import View, cast, contiguous, new_array, steps_between
from fxjit._routines.walking import axis_of, fill_with, with_last
from fxjit._values.numpy_calls import int_type
from fxjit._values.operands import NotAnOperand, apply, common_format

_OTHER_SIZE = Error(ValueError, ("total size of new array must be unchanged",))
_TWO_UNKNOWN = Error(ValueError, ("multiple negative shape values",))
_OTHER_SHAPES = Error(ValueError, ("np.concatenate(): the arrays differ along another axis",))
_ZERO_STEP = Error(ValueError, ("the step of arange must not be zero",))

Dtypes = Sequence[np.dtype[Any] | None]  # of the arguments that are ints or bools, or hold them


def shape_of(shape: Any) -> Shape:
    lengths = shape if isinstance(shape, tuple) else (shape,)
    if not all(isinstance(x, int | Node) for x in lengths):
        raise NotAnOperand
    return lengths


def _dtype(dtype: Any) -> np.dtype[Any]:
    if not isinstance(dtype, str | type | np.dtype):
        raise NotAnOperand
    return np.dtype(dtype)


def filled(result: View, value: Any) -> View:
    assign(result, value)
    return result


def zeros(shape: Any, dtype: Any = None) -> View:
    return new_array(shape_of(shape), _dtype(dtype), is_zeroed=True)


def ones(shape: Any, dtype: Any = None) -> View:
    return filled(new_array(shape_of(shape), _dtype(dtype)), 1)


def full(shape: Any, fill_value: Any, dtype: Any = None, *, dtypes: Dtypes) -> View:
    if isinstance(fill_value, View | tuple):
        raise NotAnOperand
    return filled(
        new_array(shape_of(shape), _dtype(dtypes[1] if dtype is None else dtype)), fill_value
    )


def zeros_like(a: View) -> View:
    return new_array(a.shape, a, is_zeroed=True, in_f_order=_keeps_f_order([a]))


def ones_like(a: View) -> View:
    return full_like(a, 1)


def full_like(a: View, fill_value: Any) -> View:
    return filled(new_array(a.shape, a, in_f_order=_keeps_f_order([a])), fill_value)


def fill(a: View, value: Any) -> None:
    if isinstance(value, View | tuple):
        raise NotAnOperand
    a.require_writable()
    assign(a, value)


def arange(
    start: Any, stop: Any = None, step: Any = None, dtype: Any = None, *, dtypes: Dtypes
) -> View:
    if dtype is None and np.dtype("u8") in [x for x in dtypes if x is not None]:
        raise NotAnOperand  # whose result is a float in some releases of Numba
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
    """As Numba's functions do for plain arrays."""
    return all(x.is_in_f_order and not x.format for x in views)


def copy(a: View) -> View:
    return copied(a)


def copy_in_order(a: View) -> View:
    return copied(a, _keeps_f_order([a]))


def astype(a: View, dtype: Any) -> View:
    own = int_type(dtype) if a.format else _dtype(dtype)

    def element(x: Any) -> Int:
        return cast(apply(OPERATIONS["trunc_int"], x) if a.format else x, own)

    return computed(element, [a], own, _keeps_f_order([a]))


def where(condition: Any, x: Any, y: Any, *, dtypes: Dtypes) -> View:
    if any(own is None for own in dtypes) or not views_in((condition, x, y)):
        raise NotAnOperand
    dtype = np.result_type(*dtypes[1:])
    has_one_order = all(isinstance(z, View) for z in (condition, x, y))
    in_f_order = has_one_order and _keeps_f_order([condition, x, y])
    return computed(lambda *xs: cast(select(*xs), dtype), [condition, x, y], dtype, in_f_order)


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
    if not is_in_c_order(a.array):
        raise NotAnOperand
    known: Int = 1
    for length in lengths:
        known = clip(known * select(length < 0, 1, maximum(length, 0)), 0, MOST_COUNT)
    unknown: Int = sum(x < 0 for x in lengths)
    active().raise_if(unknown > 1, _TWO_UNKNOWN)
    missing, rest = machine_divide(a.size, maximum(known, 1))
    is_wrong = select(unknown == 0, known != a.size, (rest != 0) | ((known == 0) & (a.size > 0)))
    active().raise_if(is_wrong, _OTHER_SIZE)
    lengths = tuple(clip(select(x < 0, missing, x), 0, MOST_COUNT) for x in lengths)
    return replace(a, array=contiguous(a.array, lengths))


def ravel(a: View) -> View:
    whole = a if is_in_c_order(a.array) else copied(a)
    return replace(whole, array=contiguous(whole.array, (a.size,)))
