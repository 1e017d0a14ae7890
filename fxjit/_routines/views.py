"""An array in compiled code, and the views that ints and slices make of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fxjit._ir.arrays import Layout, item_of
from fxjit._ir.division import machine_divide, nonzero
from fxjit._ir.function import New, Part, new_owner
from fxjit._ir.node import Int, Node, bounds, leaf, same
from fxjit._ir.primitives import assume, clip, maximum, minimum, outside, outside_of, select, wrap
from fxjit._ir.program import (
    INT64,
    OUT_OF_RANGE,
    Array,
    Element,
    Error,
    from_start,
    offset_of,
)
from fxjit._ir.recording import active
from fxjit._ir.structure import MOST_COUNT
from fxjit._routines.broadcasting import Shape, is_in_c_order, size_of
from fxjit._routines.integers import cast
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.loading import loaded
from fxjit._values.operands import NotAnOperand, common_format

UNNAMED = "a new array"

_DOES_NOT_FIT = "{0} does not fit {1}. Use a wider type, clamp it, or write np.{1}(n) to wrap"
_ZERO_STEP = Error(ValueError, ("slice step cannot be zero",))
_NEGATIVE = Error(ValueError, ("negative dimensions not allowed",))
_TOO_BIG = Error(ValueError, ("array is too big: its bytes cannot be counted in an int64",))


@dataclass(frozen=True, eq=False)
class View:
    array: Array
    format: Format | None = None
    is_writable: bool = True
    is_field: bool = False  # of a struct; or an item of a `List`, or a view of either

    @property
    def shape(self) -> Shape:
        return self.array.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Int:
        return size_of(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        item = self.array.item
        return np.dtype(bool if self.array.holds_bools else f"{'ui'[item.signed]}{item.size}")

    @property
    def raw(self) -> View:
        return replace(self, format=None)

    @property
    def T(self) -> View:
        axes = [(n, None) for n in reversed(range(self.ndim))]
        array = replace(self.array, shape=self.shape[::-1], strides=self.array.strides[::-1])
        active().add(Part(array, self.array, (0,) * self.ndim, tuple(axes)))
        return replace(self, array=array)

    @property
    def layout(self) -> Layout:
        return "F" if self.is_in_f_order else "C" if self.array.is_contiguous else "A"

    @property
    def is_in_f_order(self) -> bool:
        return self.array.is_contiguous and not is_in_c_order(self.array)

    def require_writable(self) -> None:
        if not self.is_writable:
            raise TypeError("the array is read-only, as every global is: pass it as an argument")

    def value(self, raw: Int) -> Any:
        """An element as users see it."""
        return self.format._item(raw) if self.format else raw

    def stored(self, value: Any) -> Int:
        """The reverse, as an assignment converts it."""
        if isinstance(value, Fixed) and self.format:
            common_format([self.format, value.format])
            return value._raw
        if not isinstance(value, int | Node):
            raise NotAnOperand
        if self.format:
            return self.stored(loaded("load_int", self.format, value))
        return narrowed(value, self.dtype)

    def load(self, *indices: Int) -> Int:
        """An element that is known to be there, as it is in memory."""
        return active().item(self.array, indices)

    def store(self, indices: Sequence[Int], raw: Int) -> None:
        active().store(Element(self.array, tuple(indices)), raw)

    def get(self, *indices: Any) -> Any:
        if not self.is_element(indices):
            return self.part(*indices)
        return self.value(self.load(*map(checked, indices, self.shape)))

    def set(self, indices: Sequence[Int], value: Any) -> None:
        raw = self.stored(value)
        self.store(list(map(checked, indices, self.shape)), raw)

    def is_element(self, indices: Sequence[Any]) -> bool:
        return len(indices) == self.ndim and all(isinstance(x, int | Node) for x in indices)

    def part(self, *indices: Any) -> View:
        """For ints, slices, None and `...`."""
        parent, indices = self.array, spelled_out(indices, self.ndim)
        starts: list[Int] = []
        axes: list[tuple[int | None, Int | None]] = []
        lengths: list[Int] = []
        for index in indices:
            axis = len(starts)
            if index is None:
                axes.append((None, None))
                lengths.append(1)
            elif isinstance(index, slice):
                start, length, step = sliced(index, parent.shape[axis])
                starts.append(start)
                axes.append(
                    (axis, None if length is parent.shape[axis] and same(step, 1) else step)
                )
                lengths.append(length)
            else:
                starts.append(checked(index, parent.shape[axis]))
        strides = (
            0 if n is None else wrap(parent.strides[n] * (1 if step is None else step), 64)
            for n, step in axes
        )
        address = wrap(
            parent.address + offset_of(Element(parent, tuple(starts)), range(self.ndim)), 64
        )
        array = replace(parent, address=address, shape=tuple(lengths), strides=tuple(strides))
        array.is_contiguous = is_in_c_order(parent) and _are_last(axes, self.ndim)
        active().add(Part(array, parent, tuple(starts), tuple(axes)))
        return replace(self, array=array)


def narrowed(x: Int, dtype: np.dtype[Any]) -> Int:
    """As `cast`, for an int that is stored and so must fit."""
    result = cast(x, dtype)
    if active().checks.overflow and dtype.kind != "b":
        make = partial(_does_not_fit, dtype.name, bounds(x)[0] >= 0)
        error = Error(OverflowError, (_DOES_NOT_FIT.format("the int", dtype.name),), make)
        active().raise_if(outside_of(x, *item_of(dtype).range), error, wrap(x, 64))
    return result


def _does_not_fit(dtype: str, is_unsigned: bool, x: int) -> OverflowError:
    return OverflowError(_DOES_NOT_FIT.format(x % 2**64 if is_unsigned else x, dtype))


def checked(index: Any, length: Int) -> Int:
    if not isinstance(index, int | Node):
        raise NotAnOperand
    if active().checks.indices:
        active().raise_if(outside(index, length), OUT_OF_RANGE)
    return index


def spelled_out(indices: Sequence[Any], ndim: int) -> tuple[Any, ...]:
    """With a slice for each axis that `...` stands for, or that is left out."""
    at = next((n for n, x in enumerate(indices) if x is ...), len(indices))
    missing = ndim - sum(x is not None and x is not ... for x in indices)
    if missing < 0:
        raise NotAnOperand
    return *indices[:at], *[slice(None)] * missing, *indices[at + 1 :]


def steps_between(start: Int, stop: Int, step: Int) -> Int:
    """The length of a range, however long. The step is not 0."""
    low, high = select(step < 0, stop, start), select(step < 0, start, stop)
    span = assume(maximum(high, low) - low, 0, max(bounds(high)[1] - bounds(low)[0], 0))
    whole, rest = machine_divide(span, maximum(abs(step), 1))
    return assume(whole + (rest != 0), 0, bounds(span)[1])


def sliced(cut: slice, length: Int) -> tuple[Int, Int, Int]:
    """Its start, length and step."""
    step = 1 if cut.step is None else wrap(cut.step, 64)
    if cut.start is None and cut.stop is None and same(step, 1):
        return 0, length, 1
    active().raise_if(step == 0, _ZERO_STEP)
    step, is_back = nonzero(step), step < 0
    low, high = 0 - is_back, length - is_back
    start, stop = (
        usual if end is None else minimum(maximum(from_start(wrap(end, 64), length), low), high)
        for end, usual in (
            (cut.start, select(is_back, high, low)),
            (cut.stop, select(is_back, low, high)),
        )
    )
    return maximum(start, 0), minimum(steps_between(start, stop, step), MOST_COUNT), step


def _are_last(axes: Sequence[tuple[int | None, Int | None]], ndim: int) -> bool:
    """Whether they are the parent's last, all whole but for the first, which has no gaps."""
    if [n for n, _ in axes] != list(range(ndim - len(axes), ndim)):
        return False
    return all(step is None or (k == 0 and same(step, 1)) for k, (_, step) in enumerate(axes))


def contiguous(array: Array, shape: Shape, in_f_order: bool = False) -> Array:
    """The same memory, in that shape."""
    finer = (shape[:n] if in_f_order else shape[n + 1 :] for n in range(len(shape)))
    strides = tuple(size_of((array.item.size, *x)) for x in finer)
    return replace(array, shape=shape, strides=strides, is_contiguous=True)


def new_array(
    shape: Shape,
    like: Format | np.dtype[Any] | View,
    is_zeroed: bool = False,
    in_f_order: bool = False,
) -> View:
    recorder, format = active(), like.format if isinstance(like, View) else like
    dtype = like if isinstance(like, np.dtype) else like.dtype
    if dtype.kind not in "iub" or not dtype.isnative:
        raise NotAnOperand
    item, address, owner = item_of(dtype), leaf(UNNAMED, *INT64), new_owner()
    size: Int = item.size
    for length in shape:
        recorder.raise_if(length < 0, _NEGATIVE)
    for length in shape:
        size = minimum(size * clip(length, 0, MOST_COUNT + 1), MOST_COUNT + 1)
    recorder.raise_if(size > MOST_COUNT, _TOO_BIG)
    recorder.spend(size)
    recorder.add(New(address, owner, minimum(size, MOST_COUNT), item, is_zeroed, recorder.line))
    recorder.made.add(owner)
    array = Array(UNNAMED, item, address, (), (), True, dtype.kind == "b", owner)
    array = contiguous(array, tuple(clip(x, 0, MOST_COUNT) for x in shape), in_f_order)
    return View(array, format if isinstance(format, Format) else None)
