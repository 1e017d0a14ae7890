"""`array[index]` and `array[index] = source`, for every kind of index."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fxjit._ir.node import Int, Node
from fxjit._ir.primitives import outside
from fxjit._ir.program import OUT_OF_RANGE, Error
from fxjit._ir.recording import active
from fxjit._ir.structure import State, counted_up, either
from fxjit._routines.broadcasting import Shape, are_apart, is_same
from fxjit._routines.elementwise import broadcast, copied, overwrite, views_in
from fxjit._routines.integers import cast
from fxjit._routines.reductions import count_nonzero, has
from fxjit._routines.views import View, new_array, spelled_out
from fxjit._routines.walking import each_index, fill_with, fold
from fxjit._routines.whole import Formula, Whole
from fxjit._values.operands import NotAnOperand, common_format
from fxjit._values.records import Row

_OTHER_LENGTH = Error(ValueError, ("cannot assign a sequence to a slice of another length",))
_OTHER_MASK = Error(IndexError, ("the mask does not have the shape of the array that it indexes",))


def get_item(view: View, index: Any) -> Any:
    indices = index if isinstance(index, tuple) else (index,)
    if not views_in(indices):
        return view.get(*indices)
    rest, shape, locate = _picked(view, indices)
    result = new_array(shape, view)
    each_index(shape, lambda at: result.store(at, rest.load(*locate(at))))
    return result


def set_item(view: View, index: Any, source: Any) -> None:
    indices = index if isinstance(index, tuple) else (index,)
    view.require_writable()
    if view.is_element(indices):
        view.set(indices, source)
    elif views_in(indices):
        _scatter(*_picked(view, [_apart_from(view, x) for x in indices]), source)
    else:
        assign(view.part(*indices), source)


def _apart_from(target: View, index: Any) -> Any:
    """An index that the assignment could overwrite is read first."""
    is_risky = isinstance(index, View) and not index.array.holds_bools
    return copied(index) if is_risky and not are_apart(target.array, index.array) else index


def assign(target: View, source: Any) -> None:
    if not target.ndim:
        target.set((), source)
    elif isinstance(source, tuple | Row) and target.ndim == 1:
        raws = list(map(target.stored, source))
        active().raise_if(target.shape[0] != len(raws), _OTHER_LENGTH)
        for n, raw in enumerate(raws):
            target.store((n,), raw)
    elif not isinstance(source, View):
        raw = target.stored(source)
        fill_with(target, lambda: raw)
    elif target.format and not source.format:
        Whole(Formula("load_int", (1,), target.format), "assign").record(target, source)
    else:
        # `a[i] += x` ends by assigning `a[i]` to itself.
        differs = is_same(target.array, source.array) ^ 1 if target.dtype == source.dtype else 1
        either(differs, lambda: _copy(target, source))


def _copy(target: View, source: View) -> None:
    if source.format:
        Whole(1, "assign").record(target, source)
    else:
        overwrite(target, partial(_converted, target), [source], may_fail=False)


def _converted(target: View, item: Any) -> Int:
    """An element of another array. As in NumPy, that is a cast."""
    return target.stored(item) if target.format else cast(item, target.dtype)


def nonzero(view: View) -> tuple[View, ...]:
    """Each has room for one more, so that the loop needs no branch."""
    count = count_nonzero(view)
    found = [new_array((count + 1,), np.dtype(np.int64)) for _ in view.shape]

    def note(at: Sequence[Int], kept: Int) -> tuple[Int]:
        for out, i in zip(found, at, strict=True):
            out.store((kept,), i)
        return (counted_up(kept, view.load(*at) != 0),)

    each_index(view.shape, note, State(0))
    return tuple(replace(x, array=replace(x.array, shape=(count,))) for x in found)


def flatnonzero(a: View) -> View:
    count = count_nonzero(a)
    found = new_array((count + 1,), np.dtype(np.int64))

    def note(position: Int, x: Int, kept: Int) -> tuple[Int]:
        found.store((kept,), position)
        return (counted_up(kept, x != 0),)

    fold(a, note, State(0), in_order=True, is_independent=False)
    return replace(found, array=replace(found.array, shape=(count,)))


def require_in_range(shape: Shape, indices: Sequence[Any]) -> None:
    """For the arrays among the indices. A mask has the shape of the axes that it stands for."""
    if not (active().checks.indices and views_in(indices)):
        return
    spread: list[Any] = []
    for x in indices:
        spread += zip(x.shape) if isinstance(x, View) and x.array.holds_bools else [x]
    axes = (x for x in spelled_out(spread, len(shape)) if x is not None)
    for index, length in zip(axes, shape, strict=True):
        if isinstance(index, tuple):
            active().raise_if(index[0] != length, _OTHER_MASK)
        elif isinstance(index, View):
            active().raise_if(has(index, partial(outside, half=length)), OUT_OF_RANGE)


def _picked(view: View, indices: Sequence[Any]) -> tuple[View, Shape, Callable[..., list[Int]]]:
    """For indices among which are arrays: what the others leave of the view, the shape of the
    result, and a function from an index of that to one of the view that is left."""
    if any(x.format or not x.ndim for x in views_in(indices)):
        raise NotAnOperand
    require_in_range(view.shape, indices)
    each = (nonzero(x) if isinstance(x, View) and x.array.holds_bools else [x] for x in indices)
    indices = spelled_out([y for x in each for y in x], view.ndim)
    advanced = [n for n, x in enumerate(indices) if isinstance(x, View | int | Node)]
    if advanced != list(range(advanced[0], advanced[-1] + 1)):
        raise NotAnOperand("put the indices that are ints or arrays next to each other")
    rest = view.part(*(slice(None) if isinstance(x, View) else x for x in indices))
    picks, first = broadcast(views_in(indices)), advanced[0]
    end = first + picks[0].ndim

    def locate(at: Sequence[Int]) -> list[Int]:
        found = [x.load(*at[first:end]) for x in picks]
        return [*at[:first], *found, *at[end:]]

    return rest, (*rest.shape[:first], *picks[0].shape, *rest.shape[first + len(picks) :]), locate


def _scatter(target: View, shape: Shape, locate: Callable[..., list[Int]], source: Any) -> None:
    if isinstance(source, View) and source.format and not target.format:
        raise NotAnOperand
    if isinstance(source, tuple | Row) and len(shape) == 1:
        assign(items := new_array(shape, target), source)
        source = items
    if not isinstance(source, View):
        raw = target.stored(source)
        each_index(shape, lambda at: target.store(locate(at), raw))
        return
    if target.format and not source.format:
        source = Whole(Formula("load_int", (0,), target.format)).record(source)
    if source.format:
        common_format([target.format, source.format])
    own = source if are_apart(target.array, source.array) else copied(source)
    (items,) = broadcast([own], shape)
    each_index(
        shape, lambda at: target.store(locate(at), _converted(target, items.value(items.load(*at))))
    )
