"""Products of two matrices, of which a convolution is one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from fxjit._ir import Int, program
from fxjit._ir.primitives import minimum, wrap
from fxjit._ir.structure import repeat
from fxjit._ops.operation import observers
from fxjit._ops.sums import Ending, sum_each
from fxjit._ops.total import MOST_TERMS
from fxjit._values.loops.chunks import Array, loop_dtype
from fxjit._values.loops.compiling import Stopped, array, compiled, is_interpreted, stops_at

FEWEST_COLUMNS = 8
_FEWEST_PRODUCTS = 256


def product_on_lanes(ending: Ending, a: Array, b: Array) -> Array | None:
    """None if an element would raise, or if lanes do not suit the shapes."""
    (rows, terms), columns = a.shape, b.shape[1]
    is_small = max(rows, columns) < FEWEST_COLUMNS or a.size * columns < _FEWEST_PRODUCTS
    if is_interpreted() or observers or is_small or terms > MOST_TERMS:
        return None
    if columns < FEWEST_COLUMNS:  # then the rows have the lanes, unless a sum's own terms can
        turned = product_on_lanes(ending, b.T, a.T) if terms < rows else None
        return None if turned is None else np.ascontiguousarray(turned.T)
    a, b = (np.require(x, loop_dtype(x.dtype), "A") for x in (a, b))
    b = b if b.strides[1] == b.itemsize else np.ascontiguousarray(b)
    out = np.empty((rows, columns), ending.spec.dtype)
    with suppress(Stopped):
        _loop(ending, a.dtype, b.dtype)(out, a, b)
        return out
    return None


@cache
def _loop(ending: Ending, *dtypes: np.dtype[Any]) -> Callable[..., None]:
    def write(out: program.Array, a: program.Array, b: program.Array) -> None:
        def one(row: Int) -> None:
            address = wrap(out.address + row * out.strides[0], 64)
            own = replace(out, address=address, shape=out.shape[1:], strides=out.strides[1:])
            sum_each(ending, own, terms, (a, lambda i, n: (row, n)), (b, lambda i, n: (n, i)))

        b, terms = replace(b, strides=(b.strides[0], b.item.size)), minimum(a.shape[1], MOST_TERMS)
        stops_at(0)
        repeat(out.shape[0], one)

    parameters = [array(ending.spec.dtype, 2), *(array(x, 2, "A") for x in dtypes)]
    return compiled(f"matrix product {ending}", write, parameters)
