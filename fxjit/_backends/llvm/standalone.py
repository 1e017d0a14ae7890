"""A program that Python can call, with ndarrays and ints."""

import ctypes
from collections.abc import Callable, Sequence
from itertools import count
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from fxjit._backends.llvm import programs
from fxjit._backends.llvm.cache import keep_on_disk
from fxjit._backends.llvm.numba_values import Context, flattened
from fxjit._ir.program import Program

Emit = Callable[[Context, ir.IRBuilder, list[ir.Value]], list[ir.Value]]  # int64s, in and out
_POINTERS_TO_CODE = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
_serials = count()


def _call(arguments: tuple[Any, ...]) -> Any:
    return run(arguments)  # type: ignore[name-defined] # noqa: F821


def compiled(
    make: Callable[[], Emit], kinds: Sequence[types.Type], name: str, outputs: int = 1
) -> Callable[[tuple[Any, ...]], tuple[int, ...]]:
    """From a tuple of arguments to the outputs. It drops the GIL, and trusts the arguments' types.

    It is kept on disk, by a `name` that must tell all that `make` depends on.
    """

    @intrinsic
    def run(typing_context: Any, arguments: types.Type) -> Any:
        result = types.UniTuple(types.int64, outputs)

        def codegen(context: Context, build: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            values = make()(context, build, flattened(context, build, arguments, args[0]))
            return context.make_tuple(build, result, values)

        return result(arguments), codegen

    function = FunctionType(_call.__code__, {"run": run, "__name__": __name__})
    # Uncounted references cannot leak.
    dispatcher = numba.njit(function, nogil=True, _nrt=False, no_cfunc_wrapper=True)
    keep_on_disk(dispatcher, lambda args: (f"{name}{kinds}", ""))
    entry: Callable[[tuple[Any, ...]], tuple[int, ...]] = dispatcher.compile((types.Tuple(kinds),))
    return entry


def compiled_together(batch: Sequence[Program]) -> list[Callable[[Any, Any], int]]:
    """As `programs.function` describes them, for ctypes. It is quicker than one at a time."""
    with global_compiler_lock:
        library = cpu_target.target_context.codegen().create_library("fxjit")
        module = library.create_ir_module("fxjit")
        functions = [programs.function(module, x, f"fxjit_{next(_serials)}") for x in batch]
        library.add_ir_module(module)
        return [_POINTERS_TO_CODE(library.get_pointer_to_function(x.name)) for x in functions]
