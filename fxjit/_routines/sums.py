"""Sums of values and of their products: exact to the end, and then rounded once."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from fxjit._ir.node import Int, same
from fxjit._ir.primitives import maximum, minimum, select
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._ir.structure import either, repeat
from fxjit._ops.sums import Ending, ExactSum, ended, sum_each
from fxjit._routines.elementwise import copied
from fxjit._routines.explaining import explained
from fxjit._routines.reductions import along
from fxjit._routines.views import View, new_array
from fxjit._routines.walking import each_row, fill_with, fold
from fxjit._values import products, reductions
from fxjit._values.format import Format

_OTHER_SHAPES = Error(ValueError, ("the shapes do not multiply",))
_NO_SIGNAL = Error(ValueError, (products.NOT_TWO_SIGNALS,))
_SMALL_SQUARES = 4, 3  # which get code of their own, without loops


class _Sum(ExactSum):
    def __init__(self, name: str, format: Format, *factors: View) -> None:
        frac_bits = sum(x.format.frac_bits for x in factors if x.format)
        self.ending = Ending(format._spec, frac_bits, name)
        super().__init__([x.array for x in factors], self.ending.low_bits)


def _summed(a: View, axis: Any, name: str, in_python: Callable[..., Any]) -> Any:
    assert a.format
    own = _Sum(name, a.format, *[a] * (degree := 2 if name == "norm" else 1))

    def row(rows: Sequence[View], exact: Int) -> Sequence[Int]:
        def term(i: Int) -> Int:
            return reduce(operator.mul, [rows[0].load(i)] * degree)

        return own.added(exact, own.of(rows[0].shape[0], term))

    def of(part: View) -> Int:
        return ended(own.ending, each_row([part], row, own.state())[0], part.size)

    if hasattr(axis, "format"):
        raise TypeError("an axis is an int: write int(x)")
    with explained(in_python, a, *[axis] * (axis is not None)):
        return along(a, axis, of, a)


def exact_sum(a: View, axis: Any = None) -> Any:
    return _summed(a, axis, "sum", reductions.total)


def mean(a: View, axis: Any = None) -> Any:
    return _summed(a, axis, "mean", reductions.mean)


def norm(x: View, ord: Any = None, axis: Any = None) -> Any:
    assert x.format
    is_of_rows = axis is not None or x.ndim == 1
    if not (ord is None or (same(ord, 2) if is_of_rows else ord == "fro" and x.ndim == 2)):
        raise TypeError(reductions.NOT_EUCLIDEAN)
    x.format._spec.require_point_inside("norm")
    return _summed(x, axis, "norm", _norm_in_python)


def _norm_in_python(x: Any, axis: Any = None) -> Any:
    return reductions.norm(x, axis=axis)


def exact_cumsum(a: View) -> View:
    assert a.format
    own, result = _Sum("cumsum", a.format, a), new_array((a.size,), a)

    def advance(position: Int, x: Int, exact: Int) -> Sequence[Int]:
        (exact,) = own.added(exact, x)
        result.store((position,), ended(own.ending, exact))
        return [exact]

    with explained(reductions.running, a):
        fold(a, advance, own.state(), in_order=True, is_independent=False)
    return result


def _require_factors(name: str, dimensions: tuple[int, ...], a: Any, b: Any) -> None:
    def is_fit(x: Any) -> bool:
        return isinstance(x, View) and x.ndim in dimensions and bool(x.format or x.dtype != "u8")

    if not (is_fit(a) and is_fit(b) and (a.format or b.format)):
        shapes = " or ".join(f"{n}-D" for n in dimensions)
        raise TypeError(f"{name} takes two {shapes} arrays: fixed-point ones, or one of ints")


def _dot(own: _Sum, a: View, b: View) -> Int:
    return ended(own.ending, own.of(a.shape[0], lambda i: a.load(i) * b.load(i)))


def dot(Q: Format, a: View, b: View) -> Any:
    _require_factors("dot", (1,), a, b)
    with explained(partial(Format.dot, Q), a, b):
        active().raise_if(a.shape[0] != b.shape[0], _OTHER_SHAPES)
        return Q._value(_dot(_Sum("dot", Q, a, b), a, b))


def matmul(Q: Format, a: View, b: View) -> Any:
    _require_factors("matmul", (1, 2), a, b)
    own = _Sum("matmul", Q, a, b)
    with explained(partial(Format.matmul, Q), a, b):
        active().raise_if(a.shape[-1] != b.shape[0], _OTHER_SHAPES)
        if a.ndim == b.ndim == 1:
            return Q._value(_dot(own, a, b))
        result = new_array((*a.shape[:-1], *b.shape[1:]), Q)
        if b.ndim == 1:
            repeat(a.shape[0], lambda i: result.store((i,), _dot(own, a.part(i), b)))
        elif a.ndim == 1:
            _row_of_product(own, result, a, _with_dense_rows(b))
        else:
            _product(own, result, a, b, _SMALL_SQUARES)
        return result


def _product(own: _Sum, out: View, a: View, b: View, sizes: Sequence[int]) -> None:
    def rows(out: View, a: View, b: View) -> None:
        repeat(a.shape[0], lambda i: _row_of_product(own, out.part(i), a.part(i), b))

    lengths = *a.shape, b.shape[1]
    if not sizes or all(isinstance(x, int) for x in lengths):
        return rows(
            out, a, b if isinstance(b.shape[1], int) and b.shape[1] < 8 else _with_dense_rows(b)
        )
    squares = [replace(x, array=replace(x.array, shape=(sizes[0],) * 2)) for x in (out, a, b)]
    is_square = reduce(operator.and_, (x == sizes[0] for x in lengths))
    either(is_square, lambda: rows(*squares), lambda: _product(own, out, a, b, sizes[1:]))
    return None


def _with_dense_rows(b: View) -> View:
    return b if same(b.array.strides[1], b.array.item.size) else copied(b)


def _row_of_product(own: _Sum, out: View, a: View, b: View) -> None:
    factors = (a.array, lambda i, n: (n,)), (b.array, lambda i, n: (n, i))
    sum_each(own.ending, out.array, a.shape[0], *factors)


def convolve(Q: Format, a: View, b: View, mode: Any = "full", *, correlates: bool = False) -> View:
    _require_factors("convolve", (1,), a, b)
    if not isinstance(mode, str) or mode not in products.MODES:
        raise TypeError(f"{products.NOT_A_MODE}, and in compiled code a literal")
    own, (m,), (n,) = _Sum("correlate" if correlates else "convolve", Q, a, b), a.shape, b.shape
    before, after = products.padding(maximum(minimum(m, n), 1), products.MODES.index(mode))
    if correlates:
        before, after = select(m < n, after, before), select(m < n, before, after)

    def filtered(taps: View, signal: View) -> None:
        padded = new_array((before + signal.shape[0] + after,), signal, is_zeroed=True)
        middle = padded.part(slice(before, None))
        fill_with(
            replace(middle, array=replace(middle.array, shape=signal.shape)), lambda x: x, signal
        )
        shape, strides = (*taps.shape, *result.shape), padded.array.strides * 2
        windows = replace(padded.array, shape=shape, strides=strides, is_contiguous=False)
        _row_of_product(own, result, taps.part(slice(None, None, -1)), View(windows))

    with explained(partial(products.convolve, mode=mode, into=Q, correlates=correlates), a, b):
        active().raise_if(minimum(m, n) == 0, _NO_SIGNAL)
        result = new_array((maximum(before + after + abs(m - n) + 1, 0),), Q)
        b = b.part(slice(None, None, -1)) if correlates else b
        either(m <= n, partial(filtered, a, b), partial(filtered, b, a))
    return result
