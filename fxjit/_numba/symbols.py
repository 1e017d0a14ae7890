"""What stands for a value of compiled code while it is being recorded.

An int or a bool is a word. A value, a record or a tuple is the very Python object, made of words,
so that compiled code follows the rules that Python does by running the same code.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from numba import types

from fxjit._ir.division import floor_divide
from fxjit._ir.primitives import clip, maximum, minimum, wrap, wrap_to
from fxjit._ir.program import OUT_OF_RANGE, Array, Element, from_start, is_out_of_range
from fxjit._ir.recording import Recorder
from fxjit._ir.word import Int, Word, same
from fxjit._llvm.inputs import array_of, leaves, range_of
from fxjit._llvm.numba_values import held_as, is_integer
from fxjit._numba.kinds import FixedArrayType, FixedType, RecordType, fixed_type, record_type
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.records import Record


@dataclass(frozen=True, eq=False)
class Opaque:
    """Something that words cannot stand for."""

    kind: types.Type


@dataclass(frozen=True, eq=False)
class Axis:
    """Of a view: `length` elements from `start` along its array's axis `number`."""

    number: int
    length: Int
    start: Int | None = None  # None: all of it


@dataclass(frozen=True, eq=False)
class View:
    """An array, or a part of one. `fixed` has an index for each axis that is not in `axes`."""

    array: Array
    format: Format | None
    axes: tuple[Axis, ...]
    fixed: tuple[tuple[int, Int], ...] = ()

    @property
    def shape(self) -> tuple[Int, ...]:
        return tuple(axis.length for axis in self.axes)

    def part(self, indices: tuple[Any, ...], recorder: Recorder) -> View:
        """For ints, and slices without a step."""
        axes, fixed = [], list(self.fixed)
        for axis, index in zip(self.axes, indices, strict=False):
            if isinstance(index, slice):
                axes.append(_sliced(axis, index))
                continue
            if axis.start is not None or recorder.checks_indices:
                recorder.raise_if(is_out_of_range(index, axis.length), OUT_OF_RANGE)
            if axis.start is not None:
                index = wrap(axis.start + from_start(index, axis.length), 64)
            fixed.append((axis.number, index))
        return replace(self, axes=(*axes, *self.axes[len(indices) :]), fixed=tuple(fixed))

    def get(self, indices: tuple[Any, ...], recorder: Recorder) -> Any:
        part = self.part(indices, recorder)
        if part.axes:
            return part
        raw = recorder.item(self.array, part.element.indices)
        return self.format._item(raw) if self.format else raw

    def set(self, indices: tuple[Any, ...], raw: Int, recorder: Recorder) -> None:
        recorder.store(self.part(indices, recorder).element, raw)

    def is_same(self, other: View) -> bool:
        def parts(view: View) -> list[Any]:
            axes = (y for x in view.axes for y in (x.number, x.length, x.start))
            return [view.array.address, *axes, *(y for x in view.fixed for y in x)]

        return all(a is b or same(a, b) for a, b in zip_longest(parts(self), parts(other)))

    @property
    def element(self) -> Element:
        return Element(
            self.array, tuple(index for _, index in sorted(self.fixed, key=lambda x: x[0]))
        )


def _sliced(axis: Axis, cut: slice) -> Axis:
    if cut.start is None and cut.stop is None:
        return axis
    start, stop = (
        usual if end is None else minimum(maximum(from_start(end, axis.length), 0), axis.length)
        for end, usual in ((cut.start, 0), (cut.stop, axis.length))
    )
    before = 0 if axis.start is None else axis.start
    return Axis(axis.number, maximum(stop - start, 0), wrap(before + start, 64))


@dataclass(frozen=True, eq=False)
class Range:
    kind: types.Integer
    start: Int
    stop: Int
    step: Int  # not 0

    @property
    def count(self) -> Int:
        span = wrap(self.stop - self.start, self.kind.bitwidth)
        return clip(
            -floor_divide(-span, self.step)[0] if not same(self.step, 1) else span, 0, 2**63 - 1
        )

    def item(self, n: Int) -> Int:
        return wrap_to(self.start + n * self.step, *range_of(self.kind))


def value_of(kind: types.Type, words: Iterator[Int]) -> Any:
    """From words in the order of `leaves`."""
    raw = held_as(kind)
    if isinstance(kind, FixedType):
        return kind.format._value(next(words))
    if isinstance(kind, RecordType):
        return kind.record._of(value_of(raw, words))
    if isinstance(kind, types.BaseTuple):
        return tuple(value_of(part, words) for part in kind)
    if isinstance(raw, types.Array):
        array = array_of(raw, [next(words) for _ in range(1 + 2 * raw.ndim)])
        axes = tuple(Axis(n, length) for n, length in enumerate(array.shape))
        is_view = isinstance(kind, FixedArrayType | types.Array)
        return View(array, getattr(kind, "format", None), axes) if is_view else Opaque(kind)
    if isinstance(kind, types.RangeType):
        start, stop, step = (next(words) for _ in range(3))
        return Range(kind.dtype, start, stop, step)
    if isinstance(kind, types.Literal):
        return kind.literal_value
    if is_integer(raw):
        return next(words)
    if isinstance(kind, types.Module):
        return kind.pymod
    return None if kind == types.none else getattr(kind, "constant", Opaque(kind))


def fresh(kind: types.Type, name: str) -> tuple[Any, list[Word]]:
    words = leaves(kind, name)
    return value_of(kind, iter(words)), words


def is_plain(kind: types.Type) -> bool:
    """Whether words are all that there is to it."""
    raw = held_as(kind)
    return (
        all(map(is_plain, raw))
        if isinstance(raw, types.BaseTuple)
        else is_integer(raw) or raw == types.none
    )


def words_of(kind: types.Type, value: Any) -> list[Int]:
    """The reverse of `value_of`, for a plain type."""
    raw = held_as(kind)
    if isinstance(raw, types.BaseTuple):
        parts = value._parts if isinstance(value, Record) else value
        return [x for pair in zip(raw, parts, strict=True) for x in words_of(*pair)]
    if isinstance(raw, types.Literal) or raw == types.none:
        return []
    return [value._raw if isinstance(value, Fixed) else value]


def kind_of(value: Any, ints: types.Type) -> types.Type:
    """Of what a recorded function gives, in which a word is of type `ints`."""
    if isinstance(value, Fixed):
        return fixed_type(value._format)
    if isinstance(value, Record):
        return record_type(type(value), value._format)
    if isinstance(value, tuple):
        return types.Tuple([kind_of(x, ints) for x in value])
    if isinstance(value, Word) and value.high >= 2**63:
        return types.uint64
    return types.none if value is None else ints
