"""One operation over broadcast ndarrays."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numba import types

from fxjit._arrays.chunks import Array, at_index, chunks, is_one_run, loop_dtype, run_type
from fxjit._arrays.faults import act_on
from fxjit._arrays.loops import ArrayLoop, array_loop, is_interpreted
from fxjit._ir import program
from fxjit._ir.recording import Recorder
from fxjit._ir.word import Int
from fxjit._kernels import faults
from fxjit._kernels.operation import Call
from fxjit._loops.iterations import Iterations, new_index

Storage: TypeAlias = np.dtype[Any] | int  # an array's dtype, or the bits that hold a scalar

TOO_WIDE = 128

_SCALAR_TYPES = {32: types.int32, 64: types.int64}


def storage(raw: Array | Int) -> Storage:
    if not isinstance(raw, int):
        return getattr(raw, "dtype", 64)
    # A narrow factor multiplies faster.
    return 32 if -(2**31) <= raw < 2**31 else 64 if -(2**63) <= raw < 2**63 else TOO_WIDE


@cache
def mapper(
    call: Call, dtype: np.dtype[Any], storages: tuple[Storage, ...]
) -> Callable[[Sequence[Any]], Array]:
    """A function from operands to a new array. It raises for the first bad element in C order."""
    positions = [n for n, x in enumerate(storages) if not isinstance(x, int)]
    need_no_cast = all(isinstance(x, int) or x == loop_dtype(x) for x in storages)

    @cache
    def loop() -> ArrayLoop:
        kinds = [
            _SCALAR_TYPES[x] if isinstance(x, int) else run_type(loop_dtype(x)) for x in storages
        ]
        return array_loop(
            lambda *args: _iterations(call, *args), [run_type(dtype, False), *kinds], repr(call)
        )

    def fill(out: Array, inputs: list[Any], before: int, shape: tuple[int, ...]) -> None:
        """Python does what the loop leaves, which is no more than it takes to meet the error."""
        done = 0 if is_interpreted() else loop()((out, *inputs))[0]
        for i in range(done, len(out)):
            out[i], fault = call(*(x if isinstance(x, int) else _raw(x, i) for x in inputs))
            if fault:
                act_on(fault, call.spec, at_index(np.unravel_index(before + i, shape)))

    def in_one_run(operands: Sequence[Any]) -> Array:
        shape, inputs = operands[positions[0]].shape, list(operands)
        for n in positions:
            if not is_one_run(inputs[n], shape):
                return in_chunks(operands)
            inputs[n] = inputs[n].ravel()
        result = np.empty(shape, dtype)
        fill(result.ravel(), inputs, 0, shape)
        return result

    def in_chunks(operands: Sequence[Any]) -> Array:
        arrays, inputs = [operands[n] for n in positions], list(operands)
        result = np.empty(np.broadcast(*arrays).shape, dtype)
        flat, done = result.ravel(), 0
        for runs in chunks(arrays, result.shape, result.nbytes // 20):
            for n, run in zip(positions, runs, strict=True):
                inputs[n] = run
            fill(flat[done : done + len(run)], inputs, done, result.shape)
            done += len(run)
        return result

    return in_one_run if need_no_cast else in_chunks


def _raw(array: Array, i: int) -> int:
    return int(array[i : i + 1].view(np.int64)[0] if array.dtype.kind == "f" else array[i])


def _iterations(call: Call, out: program.Array, *operands: Any) -> Iterations:
    index, recorder = new_index(), Recorder()
    raws = [recorder.item(x, (index,)) if isinstance(x, program.Array) else x for x in operands]
    result, fault = call(*raws)
    faults.record(recorder, fault, call.spec)
    recorder.store(program.Element(out, (index,)), result)
    return Iterations(index, out.shape[0], tuple(recorder.body))
