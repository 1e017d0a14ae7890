"""Many kernels compiled at once, through Numba's LLVM pipeline but without its front end.

That is quick enough for a campaign to work through the formats. Each is compiled twice by the lane
loop: for one lane, and for vectors.
"""

import ctypes
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

from numpy.ctypeslib import as_ctypes_type

from fxjit._ir.program import Array, Element, Item, Program
from fxjit._ir.recording import Recorder
from fxjit._kernels.operation import Call
from fxjit._kernels.overflow import wrapped
from fxjit._kernels.spec import Spec
from fxjit._llvm.standalone import compiled_together
from fxjit._llvm.target import target
from fxjit._loops.independence import sharing
from fxjit._loops.iterations import Iterations, new_index
from fxjit._loops.lanes import lane_loop

Kernel = tuple[Call, tuple[Spec, ...]]  # and what holds each operand
Compiled = Callable[..., list[int]]  # the raw result and the fault: as scalars, then in lanes

INT64 = Spec(64, 0, "floor", "wrap")
_FAULTS = Spec(8, 0, "floor", "wrap")


def compile_all(kernels: Sequence[Kernel]) -> dict[Kernel, Compiled]:
    lanes = 2 * target().register_lanes
    loops = [_Loop(*kernel, count) for kernel in kernels for count in (1, lanes)]
    for loop, function in zip(loops, compiled_together([x.program for x in loops]), strict=True):
        loop.function = function
    pairs = zip(kernels, loops[::2], loops[1::2], strict=True)
    return {kernel: lambda *raws, a=a, b=b: a(raws) + b(raws) for kernel, a, b in pairs}


class _Loop:
    """Over one group of lanes. Each call uses the next lane, and leaves the others as they were."""

    function: Callable[[object, object], int]

    def __init__(self, call: Call, specs: tuple[Spec, ...], lanes: int) -> None:
        dtypes = [x.dtype for x in (*specs, call.spec, _FAULTS)]
        self.buffers: list[Any] = [(as_ctypes_type(x) * lanes)() for x in dtypes]
        self.turns, self.done = cycle(range(lanes)), (ctypes.c_int64 * 1)()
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
        raw, fault = call(*map(wrapped, specs, (recorder.item(x, (index,)) for x in operands)))
        recorder.store(Element(results, (index,)), wrapped(call.spec, raw))
        recorder.store(Element(faults, (index,)), fault)
        iterations = Iterations(index, lanes, tuple(recorder.body))
        self.program: Program = lane_loop(sharing(iterations), lanes, ())

    def __call__(self, raws: Sequence[int]) -> list[int]:
        lane = next(self.turns)
        for buffer, raw in zip(self.buffers, raws, strict=False):
            buffer[lane] = raw
        self.function(None, self.done)
        return [x[lane] for x in self.buffers[-2:]]
