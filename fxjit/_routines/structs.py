"""Writing and copying the fields of structs and the items of `List`s."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from fxjit._ir.node import Int, Node, Op, bounds, same
from fxjit._ir.primitives import all_of, minimum, wrap
from fxjit._ir.program import INT64, Error
from fxjit._ir.recording import active
from fxjit._ir.structure import MOST_COUNT, repeat
from fxjit._routines import integers
from fxjit._routines.broadcasting import is_same, size_of
from fxjit._routines.generators import Generator
from fxjit._routines.indexing import assign
from fxjit._routines.integers import BOOL, Integer, Member, cast, integer
from fxjit._routines.references import Reference
from fxjit._routines.types import bare, type_of
from fxjit._routines.views import View, contiguous
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.records import Record
from fxjit._values.rng import Rng
from fxjit._values.structs import layouts
from fxjit._values.structs.layouts import Layout
from fxjit._values.structs.places import ANOTHER_PLACE, DOES_NOT_FIT, Place, int_range

_MOST_UNROLLED = 9  # numbers in a field that is copied


def write(place: Reference, value: Any, is_assigned: bool = False) -> None:
    """As `Place.write`, or `Place.assign`. The value is known to be of the right kind."""
    place.will_change()
    if isinstance(value, Reference):
        _refuse_if(is_assigned and value.is_part & (value.is_at(place) ^ 1), place.label)
        copy(place, value)
    elif isinstance(value, View | Generator):
        assign_array(
            place.view(), value if isinstance(value, View) else value.view, place.label, is_assigned
        )
    else:
        for at, raw in zip(np.ndindex(place.layout.shape), _raws(place, value), strict=True):
            place.store(at, raw)


def _raws(place: Reference, value: Any) -> list[Int]:
    own, recorder = place.layout, active()
    if own.kind not in (int, Fixed) or (number := integer(value)) is None:
        return type_of(value).flatten(value)
    (low, high), x, holder = int_range(own), number.node, str(own.format or own.dtype)
    if own.format or recorder.checks.overflow:
        make = partial(_does_not_fit, place.label, holder, bounds(x)[0] >= 0)
        error = Error(OverflowError, (DOES_NOT_FIT.format("the int", place.label, holder),), make)
        recorder.raise_if((x < low) | (x > high), error, wrap(x, 64))
    if not own.format:
        return [cast(x, own.dtype)]
    shift = own.format.frac_bits
    return [cast(x << shift if shift >= 0 else (x >> -shift - 1) + 1 >> 1, own.dtype)]


def fill(place: Reference, default: Place) -> None:
    """For new memory, which is zeros."""
    for target, raw in zip(place.leaves(), default.arrays(), strict=True):
        if raw.size <= _MOST_UNROLLED:
            for at in zip(*np.nonzero(raw), strict=True) if raw.ndim else [()] * bool(raw):
                target.store(tuple(map(int, at)), int(raw[at]))
        elif raw.any():
            data = Node(Op.DATA, *INT64, detail=raw.copy())
            source = replace(
                target, address=data, shape=target.shape[len(target.indices) :], indices=(), owner=0
            )
            copy(target, source)


def assign_array(target: View, source: View, label: str, is_assigned: bool) -> None:
    fits = all_of(a == b for a, b in zip(source.shape, target.shape, strict=True))
    active().raise_if(
        fits ^ 1, Error(TypeError, (f"{label} cannot take an array of another shape",))
    )
    target.require_writable()
    if is_assigned and source.is_field:
        _refuse_if(is_same(source.array, target.array) ^ 1, label)
    else:
        assign(target.raw, View(replace(source.array, shape=target.shape)))


def _refuse_if(is_another_place: Int, label: str) -> None:
    active().raise_if(is_another_place, Error(TypeError, (ANOTHER_PLACE.format(label),)))


def _does_not_fit(label: str, holder: str, is_unsigned: bool, x: int) -> OverflowError:
    return OverflowError(DOES_NOT_FIT.format(x % 2**64 if is_unsigned else x, label, holder))


def rewrite(
    change: Callable[..., Sequence[Int]], *places: Reference, count: Int = 1, are_apart: bool = True
) -> None:
    """Number by number, the first places get `change(*what they all hold)`. So do the items after
    them, up to `count`, in order."""
    for leaves in zip(*(x.leaves() for x in places), strict=True):
        first = leaves[0]
        inner: Any = first.shape[len(first.indices) :] + first.layout.shape
        if same(count, 1) and math.prod(inner) <= _MOST_UNROLLED:
            for at in np.ndindex(inner):
                for target, raw in zip(
                    leaves, change(*(x.load(*at) for x in leaves)), strict=False
                ):
                    target.store(at, raw)
            continue
        length = minimum(
            count * math.prod(inner) & MOST_COUNT, size_of(first.shape + first.layout.shape)
        )
        runs = [_run(x, length) for x in leaves]

        def one(i: Int, runs: list[View] = runs) -> None:
            for target, raw in zip(runs, change(*(x.load(i) for x in runs)), strict=False):
                target.store((i,), raw)

        repeat(length, one, is_independent=are_apart)


def _run(start: Reference, length: Int) -> View:
    array = contiguous(start.column().array, (length,))
    return View(
        replace(array, address=wrap(start.address + start.position * start.layout.nbytes, 64))
    )


def copy(target: Reference, source: Reference, count: Int = 1) -> None:
    rewrite(lambda _, x: [x], target, source, count=count, are_apart=same(count, 1))


def copy_of(source: Reference) -> Reference:
    copy(new := Reference.new(source.layout), source)
    return new


def detached(source: Reference) -> Any:
    """What it holds, in memory of its own."""
    if isinstance(value := source.read(), View | Generator):
        view = replace(copy_of(source).view(), is_field=False)
        return view if isinstance(value, View) else Generator(view)
    return copy_of(source) if isinstance(value, Reference) else value


def layout_of(x: Any, usual: Layout | None = None) -> Layout | None:
    """As `layouts.layout_of`. An array whose shape is not known is taken to have the usual one."""
    match x := getattr(x, "value", x) if isinstance(bare(x), Fixed) else x:
        case Reference():
            return x.layout  # type: ignore[no-any-return]
        case Integer():
            is_wide = x.origin == "python" and x.dtype != BOOL
            return layouts.layout_of(0 if is_wide else x.dtype.type(0))
        case Member():
            return layouts.leaf(x.kind, integers.INT64, (), None)
        case Generator():
            return layouts.leaf(Rng, integers.INT64, (2,), None)
        case View():
            shape: Any = x.shape
            if not all(isinstance(n, int) for n in shape):
                shape = getattr(usual, "shape", None)
            kind = FixedArray if x.format else np.ndarray
            is_fit = shape is not None and len(shape) == x.ndim
            return layouts.leaf(kind, x.dtype, shape, x.format) if is_fit else None
    return layouts.layout_of(x) if isinstance(x, Fixed | Record | Enum | int | np.generic) else None
