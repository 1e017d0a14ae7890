"""One function of the elements of broadcast arrays, into a new array or over an old one."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from fxjit._ir.node import Int, same
from fxjit._ir.primitives import select
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._ir.structure import either
from fxjit._routines.broadcasting import Shape, common_shape, may_clash, stretched, stretches_to
from fxjit._routines.views import View, new_array
from fxjit._routines.walking import fill_with
from fxjit._values.operands import NotAnOperand

Element = Callable[..., Int]  # from one of each operand, as users see those, to what is stored

_NO_COMMON_SHAPE = Error(ValueError, ("the arrays' shapes cannot be broadcast together",))


def broadcast(views: Sequence[View], shape: Shape | None = None) -> list[View]:
    """To their common shape, or to that one."""
    shape = common_shape([x.shape for x in views]) if shape is None else shape
    if not shape:
        raise NotAnOperand
    fits: Int = reduce(operator.and_, (stretches_to(x.shape, shape) for x in views), 1)
    active().raise_if(fits ^ 1, _NO_COMMON_SHAPE)
    return [replace(x, array=stretched(x.array, shape)) for x in views]


def views_in(operands: Sequence[Any]) -> list[View]:
    return [x for x in operands if isinstance(x, View)]


def _of_raws(element: Element, operands: Sequence[Any]) -> Element:
    def of_raws(*raws: Int) -> Int:
        rest = iter(raws)
        return element(*(x.value(next(rest)) if isinstance(x, View) else x for x in operands))

    return of_raws


def computed(
    element: Element, operands: Sequence[Any], like: Any, in_f_order: bool = False
) -> View:
    sources = broadcast(views_in(operands))
    result = new_array(sources[0].shape, like, in_f_order=in_f_order)
    target, *sources = (x.T if in_f_order else x for x in (result, *sources))
    fill_with(target, _of_raws(element, operands), *sources)
    return result


def copied(view: View, in_f_order: bool = False) -> View:
    return replace(computed(lambda x: x, [view.raw], view.dtype, in_f_order), format=view.format)


def overwrite(target: View, element: Element, operands: Sequence[Any], may_fail: bool) -> None:
    """As if every operand were read before anything is written."""
    sources, element = broadcast(views_in(operands), target.shape), _of_raws(element, operands)
    is_apart = 1 if may_fail else _clashes(target, sources)
    if same(is_apart, 0):
        return fill_with(target, element, *sources)
    own, (rows, *others) = target.array, target.shape
    spare = new_array((select(is_apart, rows, 0), *others), target).array
    spare = replace(spare, shape=own.shape)
    out = replace(
        own,
        address=select(is_apart, spare.address, own.address),
        strides=tuple(
            select(is_apart, x, y) for x, y in zip(spare.strides, own.strides, strict=True)
        ),
        is_contiguous=same(is_apart, 1),
        owner=select(is_apart, spare.owner, own.owner),
    )
    fill_with(View(out), element, *sources)
    either(is_apart, lambda: fill_with(target, lambda x: x, View(spare)))
    return None


def _clashes(target: View, sources: Sequence[View]) -> Int:
    return reduce(operator.or_, (may_clash(target.array, x.array) for x in sources), 0)
