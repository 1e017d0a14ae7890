"""Runs a function of the IR from inside one of Numba's."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.callconv import CPUCallConv, excinfo_ptr_t

from fxjit._backends.llvm import folds, programs
from fxjit._backends.llvm.basics import (
    I32,
    I64,
    POINTER,
    declared,
    helper,
    is_set,
    local_with,
    packed,
    unique,
    unpacked,
)
from fxjit._backends.llvm.functions import Unit, function_type
from fxjit._backends.llvm.host_calls import INTERRUPTED
from fxjit._ir.function import Function, Part, is_owner
from fxjit._ir.locations import Location
from fxjit._ir.node import Op, backward_slice, held_bits
from fxjit._ir.program import Flag, Line, Load, Program, Raise, Store, nodes_in
from fxjit._numba.conversion import from_numba
from fxjit._numba.interrupts import return_interrupted
from fxjit._numba.native_values import Builder, Context, Value, assembled, flattened
from fxjit._numba.tools import NUMBA_FOLDER
from fxjit._passes.lowering import addressed


def location_of(build: Builder) -> Location:
    """Of the statement that Numba is lowering. `@njit` names it only for an overflow."""
    lowering = getattr(build, "fxjit_lowering", None)
    loc: Any = getattr(lowering, "loc", None)
    is_users = getattr(loc, "line", 0) and not loc.filename.startswith(NUMBA_FOLDER)
    return Location(
        Line(loc.filename, loc.line) if is_users else None,
        getattr(lowering, "located_errors", OverflowError),
    )


def run_function(
    context: Context,
    build: Builder,
    function: Function,
    kinds: Sequence[types.Type],
    args: Sequence[Value],
    result: types.Type,
    located_errors: type[BaseException] | None = None,
) -> Value:
    """The result is a new reference. Without `located_errors`, errors name the line at hand."""
    sources = list(zip(kinds, args, strict=True))
    values = [x for source in sources for x in flattened(context, build, *source)]
    if not _is_straight(function):
        nodes = _call(context, build, function, values, located_errors)
        return assembled(context, build, result, iter(nodes), sources)
    program = Program(function.inputs, tuple(addressed(function.blocks[0].body)), function.outputs)
    widths = [max(8, 1 << (held_bits(x) - 1).bit_length()) for x in from_numba(result).leaves("")]
    nodes = programs.emit(
        build, program, values, widths, partial(_raise, context, build, located_errors)
    )
    value = assembled(context, build, result, iter(nodes), sources)
    if context.enable_nrt:
        context.nrt.incref(build, result, value)
    return value


def _is_straight(function: Function) -> bool:
    """Whether it can be emitted in place. An error must not need memory once it has been raised."""
    (block, *others), simple = function.blocks, Load | Store | Flag | Raise | Part
    if others or not block.returns or not all(isinstance(x, simple) for x in block.body):
        return False
    has_data = any(x.op == Op.DATA for x in backward_slice(nodes_in(block.body, function.outputs)))
    return not (
        has_data or any(is_owner(y) for x in block.body for y in getattr(x, "operands", ()))
    )


def _raise(
    context: Context,
    build: Builder,
    located_errors: Any,
    statement: Raise,
    operands: Sequence[Value],
) -> None:
    assert statement.error
    kind, args, make = statement.error
    location = Location(statement.line, located_errors) if located_errors else location_of(build)
    if make and not getattr(build, "_in_try_block", None):
        raise_made(context, build, make, location, *operands)
    else:
        context.call_conv.return_user_exc(build, kind, location.added_to(kind, args))


def _call(
    context: Context,
    build: Builder,
    function: Function,
    values: Sequence[Value],
    located_errors: Any,
) -> list[Value]:
    """The caller gets a reference for each owner among the outputs."""
    library, convention = context.active_code_library, CPUCallConv(context)
    symbols = vars(library).setdefault("fxjit_symbols", {})
    if function not in symbols:
        unit = Unit()
        symbols[function] = unit.symbol(function)
        unit.finish(located_errors or BaseException)
        library.add_ir_module(unit.module)
        folds.mark(build.module)
    callee = declared(build.module, symbols[function], function_type(len(values)))
    outputs = packed(build, [I64(0)] * len(function.outputs))  # a `try` goes on after an error
    code = build.call(callee, [outputs, error := local_with(build, POINTER(None)), *values])
    with build.if_then(is_set(build, code), likely=False):
        write = partial(
            _write_failure, context, Location(None) if located_errors else location_of(build)
        )
        args = [I64.as_pointer(), excinfo_ptr_t.as_pointer(), I32, POINTER]
        failure, info = (
            helper(build.module, unique("fail"), I32, args, write, "cold"),
            local_with(build, excinfo_ptr_t(None)),
        )
        status = convention._get_return_status(
            build, build.call(failure, [outputs, info, code, build.load(error)]), build.load(info)
        )
        with cgutils.if_unlikely(build, status.is_python_exc):  # which no `except` may hide
            convention.return_exc(build)
        convention.return_status_propagate(build, status)
    return unpacked(build, outputs, len(function.outputs))


def _write_failure(context: Context, location: Location, build: Builder, *args: Value) -> Value:
    """From a status and an error of fxjit's, to those of Numba's convention."""
    *_, code, error = args
    with build.if_then(build.icmp_signed("==", code, I32(INTERRUPTED))):
        return_interrupted(context, build, error)
    with build.if_then(cgutils.true_bit):
        raise_made(context, build, _itself, location, error)
    return I32(0)


class _Made(Exception):
    """To make one is to raise the error that `make(*values)` gives."""

    def __new__(cls, make: Callable[..., Exception], location: Location, *values: Any) -> NoReturn:
        raise location.named_in(make(*values))


def raise_made(
    context: Context,
    build: Builder,
    make: Callable[..., Exception],
    location: Location,
    *values: Value,
) -> None:
    """Ends the block. Each value is an int64, or a Python object that this takes over."""
    kinds = None, None, *(types.int64 if x.type == I64 else types.pyobject for x in values)
    convention = CPUCallConv(context.subtarget(enable_nrt=True))  # for the error's own memory
    convention.return_dynamic_user_exc(build, _Made, (make, location, *values), kinds)
    # Numba's pruning of reference counts knows a way out by this mark on its last store.
    mark = build.module.add_metadata([ir.IntType(1)(1)])
    build.block.instructions[-2].set_metadata("numba_exception_output", mark)


def _itself(error: Exception) -> Exception:
    return error
