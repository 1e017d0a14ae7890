"""Identity and diagonal matrices, and small linear systems."""

import operator
from functools import partial
from typing import Any

import numpy as np

from fxjit._ir.node import Int, Node
from fxjit._ir.primitives import clip, maximum, minimum, picked, select, wrap
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._ir.structure import either, repeat
from fxjit._ops import faults
from fxjit._routines.explaining import explained
from fxjit._routines.making import shape_of
from fxjit._routines.views import View, new_array
from fxjit._values import solving
from fxjit._values.format import Format
from fxjit._values.operands import NotAnOperand

_NOT_A_SYSTEM = Error(ValueError, (solving.NOT_A_SYSTEM,))
_TOO_MANY_ROWS = Error(ValueError, (solving.TOO_MANY_ROWS,))


def _identity(n: Any, like: Any, one: Int) -> View:
    result = new_array(shape_of((n, n)), like, is_zeroed=True)
    repeat(result.shape[0], lambda i: result.store((i, i), one))
    return result


def eye(Q: Format, n: Any) -> View:
    return _identity(n, Q, Q(1).raw)


def diag(v: View, k: Any = 0) -> View:
    if v.ndim not in (1, 2) or not isinstance(k, int | Node):
        raise NotAnOperand
    k = clip(k, -(2**62), 2**62)
    top, left = maximum(-k, 0), maximum(k, 0)
    if v.ndim == 1:
        result = new_array((v.shape[0] + abs(k),) * 2, v, is_zeroed=True)
        repeat(
            v.shape[0], lambda i: result.store((wrap(top + i, 64), wrap(left + i, 64)), v.load(i))
        )
    else:
        result = new_array((maximum(minimum(v.shape[0] - top, v.shape[1] - left), 0),), v)
        repeat(
            result.size, lambda i: result.store((i,), v.load(wrap(top + i, 64), wrap(left + i, 64)))
        )
    return result


def solve(Q: Format, a: Any, b: Any) -> View:
    """A smaller system is the corner of a 4 × 4 one, whose other rows are the identity's."""
    if not (isinstance(a, View) and isinstance(b, View) and (a.format or b.format)):
        raise TypeError("solve takes two arrays: fixed-point ones, or one of ints")
    if a.ndim != 2 or b.ndim not in (1, 2):
        raise TypeError(solving.NOT_A_SYSTEM)
    recorder, size, rows = active(), a.shape[0], range(solving.MOST_ROWS)
    call = solving.division(Q._spec, a.format, b.format)

    def at(view: View, last: int, indices: tuple[Int, ...], otherwise: int) -> Int:
        return either(size > last, lambda: [view.load(*indices)], lambda: [otherwise])[0]

    def of_row(i: Int) -> None:
        weights = [picked(x, i) for x in zip(*adjugate, strict=True)]

        def of_column(*j: Int) -> None:
            exact = sum(map(operator.mul, weights, (at(b, n, (n, *j), 0) for n in rows)))
            raw, fault = call(exact, determinant)
            faults.record(recorder, fault, call.origin)
            result.store((i, *j), raw)

        repeat(b.shape[1], of_column) if b.ndim == 2 else of_column()

    with explained(partial(Format.solve, Q), a, b):
        recorder.raise_if((size != a.shape[1]) | (size != b.shape[0]), _NOT_A_SYSTEM)
        recorder.raise_if(size > solving.MOST_ROWS, _TOO_MANY_ROWS)
        matrix = [[at(a, max(i, j), (i, j), int(i == j)) for j in rows] for i in rows]
        (adjugate, determinant), result = solving.adjugate(matrix), new_array(b.shape, Q)
        if b.ndim == 2:  # which may have no element to fail
            is_singular = (b.shape[1] == 0) & (determinant == 0)
            faults.record(recorder, select(is_singular, faults.SINGULAR, faults.NONE), call.origin)
        repeat(minimum(size, solving.MOST_ROWS), of_row)
    return result


def inverse(a: View) -> View:
    assert a.format
    size = minimum(a.shape[0], solving.MOST_ROWS + 1)
    active().raise_if(size > solving.MOST_ROWS, _TOO_MANY_ROWS)
    return solve(a.format, a, _identity(size, np.dtype(np.int8), 1))
