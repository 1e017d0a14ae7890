"""Products of two matrices, of which a convolution is one."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from fxjit._backends.llvm import standalone
from fxjit._ir import Int, program
from fxjit._ir.recording import Recorder
from fxjit._ops.operation import observers
from fxjit._ops.total import MOST_TERMS
from fxjit._passes.vectorize.iterations import Iterations
from fxjit._values.loops.chunks import Array, loop_dtype, rows_type
from fxjit._values.loops.compiling import ArrayLoop, in_rows, is_interpreted, row_of
from fxjit._values.loops.sums import Ending, sum_each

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
    return out if _loop(ending, a.dtype, b.dtype)((out, a, b))[0] else None


def row_of_product(
    ending: Ending, row: Int, out: program.Array, a: program.Array, b: program.Array
) -> Iterations:
    """Each lane makes one element. The rows of `out` and of `b` are contiguous."""
    b = replace(b, strides=(b.strides[0], b.item.size))

    def term(recorder: Recorder, column: Int, n: Int) -> Int:
        return recorder.item(a, (row, n)) * recorder.item(b, (n, column))

    return sum_each(ending, row_of(out, row), a.shape[1], term)


@cache
def _loop(ending: Ending, *dtypes: np.dtype[Any]) -> ArrayLoop:
    kinds = [rows_type(ending.spec.dtype, "C", False), *map(rows_type, dtypes)]
    make = partial(in_rows, partial(row_of_product, ending), kinds)
    return standalone.compiled(make, kinds, f"matrix product {ending}")
