"""Many kernels compiled at once, through Numba's LLVM pipeline but without its front end.

That is quick enough for a campaign to work through the formats. Each is compiled for scalars and,
where fxjit would use them, for vector lanes.
"""

import ctypes
from collections.abc import Callable, Sequence
from itertools import count

from llvmlite import ir
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from fxjit._ops.call import Call
from fxjit._ops.lanes import lanes_in_a_register
from fxjit._words import Int, wrap
from fxjit._words.emit import Emitter, emit, register, splat, suits_lanes

Kernel = tuple[Call, tuple[int, ...]]  # and the width of each operand
Compiled = Callable[..., list[int]]  # the raw result and the fault: as scalars, then in lanes

_WORD = ir.IntType(64)
_serials = count()


def compile_all(kernels: Sequence[Kernel]) -> dict[Kernel, Compiled]:
    with global_compiler_lock:
        return _compile_all(kernels)


def _compile_all(kernels: Sequence[Kernel]) -> dict[Kernel, Compiled]:
    library = cpu_target.target_context.codegen().create_library("fuzz")
    module = library.create_ir_module("fuzz")
    names = {kernel: _define(module, *kernel) for kernel in kernels}
    library.add_ir_module(module)
    out = (ctypes.c_int64 * 4)()

    def wrapped(kernel: Kernel) -> Compiled:
        prototype = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, *[ctypes.c_int64] * len(kernel[1]))
        function = prototype(library.get_pointer_to_function(names[kernel]))

        def call(*raws: int) -> list[int]:
            function(out, *raws)
            return out[:]

        return call

    return {kernel: wrapped(kernel) for kernel in kernels}


def _define(module: ir.Module, call: Call, widths: tuple[int, ...]) -> str:
    signature = ir.FunctionType(ir.VoidType(), [_WORD.as_pointer(), *[_WORD] * len(widths)])
    function = ir.Function(module, signature, f"fuzzed_{next(_serials)}")
    build, (out, *args) = ir.IRBuilder(function.append_basic_block()), function.args

    def recorded(registers: Sequence[ir.Value]) -> list[tuple[Int, int]]:
        words = [
            wrap(register(x, -(2**63), 2**63 - 1), n)
            for x, n in zip(registers, widths, strict=True)
        ]
        raw, fault = call(*words)
        return [(raw, call.spec.bits), (fault, 16)]

    scalar = recorded(args)
    results = emit(build, scalar) * 2
    if suits_lanes(scalar):
        lanes = 2 * lanes_in_a_register()
        splats = [
            build.load(_hidden(build, splat(build, x, lanes), ir.VectorType(_WORD, lanes)))
            for x in args
        ]
        vectors = emit(build, recorded(splats), lanes)
        results[2:] = [
            build.trunc(build.load(_hidden(build, vector, _WORD)), like.type)
            for vector, like in zip(vectors, results, strict=False)
        ]
    for n, value in enumerate(results):
        build.store(build.sext(value, _WORD), build.gep(out, [_WORD(n)]))
    build.ret_void()
    return str(function.name)


def _hidden(build: ir.IRBuilder, vector: ir.Value, read_as: ir.Type) -> ir.Value:
    """A pointer to a copy that LLVM cannot trace, or it would do the work on one lane only."""
    address = build.ptrtoint(cgutils.alloca_once_value(build, vector), _WORD)
    return build.inttoptr(Emitter(build, None).opaque(address), read_as.as_pointer())
