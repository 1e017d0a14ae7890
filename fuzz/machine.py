"""Many kernels compiled at once, through Numba's LLVM pipeline but without its front end.

That is quick enough for a campaign to work through the formats. Each is compiled twice by the lane
loop: for one lane, and for vectors.
"""

import ctypes
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

from fxjit._ir.primitives import wrap
from fxjit._ir.program import Array, Element, Item, Program
from fxjit._ir.recording import Recorder
from fxjit._kernels.operation import Call
from fxjit._llvm.standalone import compiled_together
from fxjit._llvm.target import target
from fxjit._loops.independence import sharing
from fxjit._loops.iterations import Iterations, new_index
from fxjit._loops.lanes import lane_loop

Kernel = tuple[Call, tuple[int, ...]]  # and the width of each operand
Compiled = Callable[..., list[int]]  # the raw result and the fault: as scalars, then in lanes

_TYPES = {8: ctypes.c_int8, 16: ctypes.c_int16, 32: ctypes.c_int32, 64: ctypes.c_int64}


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

    def __init__(self, call: Call, widths: tuple[int, ...], lanes: int) -> None:
        widths = (*widths, call.spec.bits, 8)
        self.buffers: list[Any] = [(_TYPES[bits] * lanes)() for bits in widths]
        self.turns, self.done = cycle(range(lanes)), (ctypes.c_int64 * 1)()
        *operands, results, faults = (
            Array("buffer", Item(bits, True), ctypes.addressof(x), (lanes,), (bits // 8,), True)
            for x, bits in zip(self.buffers, widths, strict=True)
        )
        index, recorder = new_index(), Recorder()
        raw, fault = call(*(recorder.item(x, (index,)) for x in operands))
        recorder.store(Element(results, (index,)), wrap(raw, call.spec.bits))
        recorder.store(Element(faults, (index,)), fault)
        iterations = Iterations(index, lanes, tuple(recorder.body))
        self.program: Program = lane_loop(sharing(iterations), lanes, ())

    def __call__(self, raws: Sequence[int]) -> list[int]:
        lane = next(self.turns)
        for buffer, raw in zip(self.buffers, raws, strict=False):
            buffer[lane] = raw
        self.function(None, self.done)
        return [x[lane] for x in self.buffers[-2:]]
