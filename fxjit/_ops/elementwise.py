"""One operation over broadcast ndarrays."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import types

from fxjit._kernels.faults import FLAGGED
from fxjit._ops.build import compile_loop
from fxjit._ops.call import Call
from fxjit._ops.chunks import Array, at_index, chunks, loop_dtype, run_type
from fxjit._ops.flag import act_on
from fxjit._ops.lowering import Inlined, elements

Loop = Callable[[Array, tuple[Any, ...]], int]

# A scalar is passed in the narrowest of these: a narrow factor multiplies faster.
_SCALAR_TYPES = {32: types.int32, 64: types.int64}


def map_arrays(call: Call, operands: Sequence[Array | int], dtype: np.dtype[Any]) -> Array:
    """A new array of results. Raises for the first bad element in C order. Ints fit in int64."""
    arrays = [x for x in operands if not isinstance(x, int)]
    shape = arrays[0].shape
    for array in arrays[1:]:
        if array.shape != shape:
            shape = np.broadcast_shapes(*(array.shape for array in arrays))
    kinds = tuple(
        [
            (32 if -(2**31) <= x < 2**31 else 64) if isinstance(x, int) else loop_dtype(x)
            for x in operands
        ]
    )
    loop = _loop(call, dtype, kinds)
    result = np.empty(shape, dtype)
    flat, done, faults = result.ravel(), 0, 0
    for runs in chunks(arrays, shape, result.nbytes // 20):
        out = flat[done : done + len(runs[0])]
        inputs = tuple([x if isinstance(x, int) else runs.pop(0) for x in operands])
        faults |= loop(out, inputs)
        if faults > FLAGGED:
            position, fault = _first_error(loop, out, inputs)
            act_on(fault, call.spec, at_index(np.unravel_index(done + position, shape)))
        done += len(out)
    if faults:
        act_on(faults, call.spec)
    return result


def _first_error(loop: Loop, out: Array, inputs: tuple[Any, ...]) -> tuple[int, int]:
    """Found by halving, so that the loop has no early exit to keep it from vectorising."""

    def run(start: int, stop: int) -> int:
        return loop(
            out[start:stop], tuple(x if isinstance(x, int) else x[start:stop] for x in inputs)
        )

    low, high = 0, len(out)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if run(low, middle) > FLAGGED else (middle, high)
    return low, run(low, high)


@cache
def _loop(call: Call, dtype: np.dtype[Any], kinds: tuple[np.dtype[Any] | int, ...]) -> Loop:
    kernel = Inlined(call)

    def elementwise(out: Array, operands: tuple[Any, ...]) -> int:
        faults = 0
        for i in range(len(out)):
            out[i], fault = kernel(*elements(operands, i))
            faults |= fault
        return faults

    operands = [_SCALAR_TYPES[kind] if isinstance(kind, int) else run_type(kind) for kind in kinds]
    return compile_loop(elementwise, [run_type(dtype, False), types.Tuple(operands)], repr(call))
