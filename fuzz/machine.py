"""Many kernels compiled at once, through Numba's LLVM pipeline but without its front end.

That is quick enough for a campaign to work through the formats. Each is compiled by the lane loop
for one lane, for vectors, and for vectors that share one of the operands.
"""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import Any

from numpy.ctypeslib import as_ctypes_type

from fxjit._backends.llvm import programs
from fxjit._backends.llvm.basics import unique
from fxjit._backends.llvm.engine import engine
from fxjit._backends.llvm.functions import new_module
from fxjit._backends.llvm.linking import object_code, printed
from fxjit._backends.llvm.target import target
from fxjit._ir.program import Array, Element, Item, Program
from fxjit._ir.recording import Recorder
from fxjit._numba import registration  # noqa: F401
from fxjit._ops.operation import Call
from fxjit._ops.overflow import wrapped
from fxjit._ops.spec import Spec
from fxjit._passes.vectorize.independence import sharing
from fxjit._passes.vectorize.iterations import Iterations, new_index
from fxjit._passes.vectorize.lanes import lane_loop

Kernel = tuple[Call, tuple[Spec, ...]]  # and what holds each operand
Compiled = Callable[..., list[list[int]]]  # the raw result and the fault, in each of those ways

INT64 = Spec(64, 0, "floor", "modular")
_FAULTS = Spec(8, 0, "floor", "modular")


def compiled_together(batch: Sequence[Program]) -> list[Callable[[Any, Any], int]]:
    """As `programs.function` describes them, for ctypes. It is quicker than one at a time."""
    module, kind = new_module(), ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
    names = [programs.function(module, x, unique("program")).name for x in batch]
    with engine().lock:
        engine().load(object_code(printed(module, *names)), names[0])
        return [kind(engine().address(x)) for x in names]


def compile_all(kernels: Sequence[Kernel]) -> dict[Kernel, Compiled]:
    lanes = 2 * target().register_lanes
    ways = {
        (call, specs): [
            _Loop(call, specs, 1),
            _Loop(call, specs, lanes),
            *(_Loop(call, specs, lanes, n) for n in range(len(specs)) if len(specs) == 2),
        ]
        for call, specs in kernels
    }
    loops = [loop for own in ways.values() for loop in own]
    for loop, function in zip(loops, compiled_together([x.program for x in loops]), strict=True):
        loop.function = function
    return {kernel: partial(_run_all, own) for kernel, own in ways.items()}


def _run_all(loops: Sequence["_Loop"], *raws: int) -> list[list[int]]:
    return [loop(raws) for loop in loops]


class _Loop:
    """Over one group of lanes. Each call uses the next lane, and leaves the others as they were."""

    function: Callable[[object, object], int]

    def __init__(
        self, call: Call, specs: tuple[Spec, ...], lanes: int, shared: int | None = None
    ) -> None:
        self.shared = shared
        dtypes = [x.dtype for x in (*specs, call.spec, _FAULTS)]
        self.buffers: list[Any] = [(as_ctypes_type(x) * lanes)() for x in dtypes]
        self.turns, self.done = cycle(range(lanes)), (ctypes.c_int64 * 2)()
        *operands, results, faults = (
            Array(
                "buffer",
                Item(8 * y.itemsize, y.kind == "i"),
                ctypes.addressof(x),
                (lanes,),
                (y.itemsize,),
                True,
            )
            for x, y in zip(self.buffers, dtypes, strict=True)
        )
        index, recorder = new_index(), Recorder()
        raws = (recorder.item(x, (0 if n == shared else index,)) for n, x in enumerate(operands))
        raw, fault = call(*map(wrapped, specs, raws))
        recorder.store(Element(results, (index,)), wrapped(call.spec, raw))
        recorder.store(Element(faults, (index,)), fault)
        iterations = Iterations(index, lanes, tuple(recorder.body))
        self.program: Program = lane_loop(sharing(iterations), lanes, ())

    def __call__(self, raws: Sequence[int]) -> list[int]:
        lane = next(self.turns)
        for n, raw in enumerate(raws):
            self.buffers[n][0 if n == self.shared else lane] = raw
        self.function(None, self.done)
        return [x[lane] for x in self.buffers[-2:]]
