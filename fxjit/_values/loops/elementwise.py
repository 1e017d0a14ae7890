"""One operation over broadcast ndarrays."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from fxjit._ir import assume, program
from fxjit._ir.node import Int, Op, backward_slice
from fxjit._ir.primitives import select, wrap
from fxjit._ir.program import INT64
from fxjit._ir.recording import active
from fxjit._ir.structure import repeat
from fxjit._ops import faults
from fxjit._ops.operation import Call, observers
from fxjit._ops.overflow import wrapped
from fxjit._ops.spec import Spec
from fxjit._settings import mode
from fxjit._values.faults import act_on
from fxjit._values.loops.chunks import (
    Array,
    at_index,
    chunks,
    is_one_run,
    loop_dtype,
)
from fxjit._values.loops.compiling import (
    Stopped,
    array,
    compiled,
    elements_done,
    is_interpreted,
    stops_at,
)

Storage: TypeAlias = np.dtype[Any] | int  # an array's dtype, or the bits that hold a scalar

TOO_WIDE = 128

_SCALAR_RANGES = {32: (-(2**31), 2**31 - 1), 64: INT64, 65: (0, 2**64 - 1)}
_FEWEST_COLUMNS = 16


def storage(raw: Array | Int) -> Storage:
    if not isinstance(raw, int):
        return getattr(raw, "dtype", 64)
    # A narrow factor multiplies faster.
    if -(2**63) <= raw < 2**63:
        return 32 if -(2**31) <= raw < 2**31 else 64
    return 65 if 0 <= raw < 2**64 else TOO_WIDE


@cache
def mapper(
    call: Call, dtype: np.dtype[Any], storages: tuple[Storage, ...], specs: tuple[Spec | None, ...]
) -> Callable[[Sequence[Any]], Array]:
    """A function from operands to a new array. It raises for the first bad element in C order."""
    positions = [n for n, x in enumerate(storages) if not isinstance(x, int)]
    need_no_cast = all(isinstance(x, int) or x == loop_dtype(x) for x in storages)

    name = f"{call!r} of {[x and str(x) for x in specs]}"

    @cache
    def loop(ndim: int) -> Callable[..., None]:
        layout: Any = "C" if ndim == 1 else "A"
        parameters = [
            _SCALAR_RANGES[x] if isinstance(x, int) else array(loop_dtype(x), ndim, layout)
            for x in storages
        ]
        write = partial(_elements if ndim == 1 else _rows, call, specs)
        return compiled(name, write, [array(dtype, ndim), *parameters])

    def fill(out: Array, inputs: list[Any], before: int, shape: tuple[int, ...]) -> None:
        """Python does what the loop leaves, which is no more than it takes to meet the error."""
        done = 0 if is_interpreted() else elements_done(loop(1), out, *inputs)
        on_scalars = call if is_interpreted() else call.unobserved
        for i in range(done, len(out)):
            raws: list[Int] = [x if isinstance(x, int) else _raw(x, i) for x in inputs]
            out[i], fault = on_scalars(*(raws := list(map(_in_range, specs, raws))))
            if fault:
                act_on(
                    fault, call.origin, *raws, where=at_index(np.unravel_index(before + i, shape))
                )

    def in_one_run(operands: Sequence[Any]) -> Array:
        shape, inputs = operands[positions[0]].shape, list(operands)
        for n in positions:
            if not is_one_run(inputs[n], shape):
                return in_rows(operands)
            inputs[n] = inputs[n].ravel()
        result = np.empty(shape, dtype)
        fill(result.ravel(), inputs, 0, shape)
        return result

    def in_rows(operands: Sequence[Any]) -> Array:
        """Long rows are taken where they lie, which is quicker than copying them into runs."""
        shape, inputs = operands[positions[0]].shape, list(operands)
        for n in positions:
            if inputs[n].shape != shape:
                shape = np.broadcast(*(operands[n] for n in positions)).shape
            if not 0 < inputs[n].ndim <= 2 or inputs[n].strides[-1] != inputs[n].itemsize:
                return in_chunks(operands)
            if inputs[n].ndim == 1:
                inputs[n] = inputs[n][None]
        is_long = all(inputs[n].shape[1] >= _FEWEST_COLUMNS for n in positions)
        if len(shape) == 2 and is_long and not is_interpreted():
            result = np.empty(shape, dtype)
            with suppress(Stopped):
                loop(2)(result, *inputs)
                return result
        return in_chunks(operands)  # which names the element that fails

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

    def run(operands: Sequence[Any]) -> Array:
        if observers and mode.profiler and not is_interpreted():
            mode.profiler.note_arrays(call, storages, specs, operands)
        return in_one_run(operands) if need_no_cast else in_chunks(operands)

    return run


def _raw(array: Array, i: int) -> int:
    return int(array[i : i + 1].view(np.int64)[0] if array.dtype.kind == "f" else array[i])


def _in_range(spec: Spec | None, raw: Int) -> Int:
    """Kernels rely on a value's range, whatever was written through `.raw`."""
    return raw if spec is None else wrapped(spec, raw)


def _elements(call: Call, specs: Sequence[Spec | None], out: program.Array, *operands: Any) -> None:
    def one(index: Int) -> None:
        raws = [active().item(x, (index,)) if isinstance(x, program.Array) else x for x in operands]
        result, fault = call.unobserved(
            *(assume(x, y.min, y.max) if y else x for x, y in zip(raws, specs, strict=True))
        )
        # Only those two index memory.
        if any(x.op in (Op.TABLE, Op.RARELY) for x in backward_slice([result])):
            result, fault = call.unobserved(*map(_in_range, specs, raws))
        stops_at(index)
        faults.record(active(), fault, faults.Origin(call.spec))
        active().store(program.Element(out, (index,)), result)

    repeat(out.shape[0], one, is_independent=True)


def _rows(call: Call, specs: Sequence[Spec | None], *arguments: Any) -> None:
    """Of 2-D arrays whose rows are contiguous. An operand may have one row for all."""

    def row(n: Int, x: Any) -> Any:
        if not isinstance(x, program.Array):
            return x
        address = wrap(x.address + select(x.shape[0] == 1, 0, wrap(n * x.strides[0], 64)), 64)
        strides = (x.item.size,)
        return replace(x, address=address, shape=x.shape[1:], strides=strides, is_contiguous=True)

    repeat(arguments[0].shape[0], lambda n: _elements(call, specs, *(row(n, x) for x in arguments)))
