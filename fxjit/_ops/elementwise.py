"""One operation over broadcast ndarrays."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numba import types

from fxjit._kernels.faults import FLAGGED
from fxjit._ops.call import Call
from fxjit._ops.chunks import Array, at_index, chunks, is_one_run, loop_dtype, run_type
from fxjit._ops.flag import act_on
from fxjit._ops.loops import Loop, elementwise_loop

Holder: TypeAlias = np.dtype[Any] | int  # an array's dtype, or the bits that hold a scalar

TOO_WIDE = 128

_SCALAR_TYPES = {32: types.int32, 64: types.int64}


def holder(raw: Array | int) -> Holder:
    if not isinstance(raw, int):
        return raw.dtype
    # A narrow factor multiplies faster.
    return 32 if -(2**31) <= raw < 2**31 else 64 if -(2**63) <= raw < 2**63 else TOO_WIDE


@cache
def mapper(
    call: Call, dtype: np.dtype[Any], holders: tuple[Holder, ...]
) -> Callable[[Sequence[Any]], Array]:
    """A function from operands to a new array. It raises for the first bad element in C order."""
    kinds = [_SCALAR_TYPES[x] if isinstance(x, int) else run_type(loop_dtype(x)) for x in holders]
    loop = elementwise_loop(call, run_type(dtype, readonly=False), kinds)
    positions = [n for n, x in enumerate(holders) if not isinstance(x, int)]
    need_no_cast = all(isinstance(x, int) or x == loop_dtype(x) for x in holders)

    def in_one_run(operands: Sequence[Any]) -> Array:
        shape, inputs = operands[positions[0]].shape, list(operands)
        for n in positions:
            if not is_one_run(inputs[n], shape):
                return in_chunks(operands)
            inputs[n] = inputs[n].ravel()
        result = np.empty(shape, dtype)
        if faults := loop(result.ravel(), tuple(inputs)):
            settle(faults, result.ravel(), inputs, 0, shape)
        return result

    def in_chunks(operands: Sequence[Any]) -> Array:
        arrays, inputs = [operands[n] for n in positions], list(operands)
        result = np.empty(np.broadcast(*arrays).shape, dtype)
        flat, done = result.ravel(), 0
        for runs in chunks(arrays, result.shape, result.nbytes // 20):
            for n, run in zip(positions, runs, strict=True):
                inputs[n] = run
            out = flat[done : done + len(run)]
            if faults := loop(out, tuple(inputs)):
                settle(faults, out, inputs, done, result.shape)
            done += len(out)
        return result

    def settle(faults: int, out: Array, inputs: list[Any], done: int, shape: Any) -> None:
        where = ""
        if faults > FLAGGED:
            position, faults = _first_error(loop, out, inputs)
            where = at_index(np.unravel_index(done + position, shape))
        act_on(faults, call.spec, where)

    return in_one_run if need_no_cast else in_chunks


def _first_error(loop: Loop, out: Array, inputs: list[Any]) -> tuple[int, int]:
    """Found by halving, so that the loop has no early exit to keep it from vectorising."""

    def run(start: int, stop: int) -> int:
        part = tuple(x if isinstance(x, int) else x[start:stop] for x in inputs)
        return loop(out[start:stop], part)

    low, high = 0, len(out)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if run(low, middle) > FLAGGED else (middle, high)
    return low, run(low, high)
