"""Calls from compiled code to Python, and errors that Python makes from what was known then."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.callconv import CPUCallConv

from fxjit._llvm.basics import I64, item
from fxjit._llvm.numba_values import Context


def packed(build: ir.IRBuilder, values: Sequence[ir.Value]) -> ir.Value:
    """A pointer to these int64s, on the stack."""
    slots = cgutils.alloca_once(build, I64, len(values))
    for n, value in enumerate(values):
        build.store(value, item(build, slots, n))
    return slots


def call_python(
    context: Context,
    build: ir.IRBuilder,
    function: Callable[[int], object],
    slots: ir.Value,
    keeps_result: bool = False,
) -> ir.Value:
    """`function(the address of slots)`, from any thread. It is pickled into the code, so the
    disk cache can keep it. What it raises, such as Ctrl-C, ends the compiled function."""
    api = context.get_python_api(build)
    gil, result = api.gil_ensure(), cgutils.alloca_once_value(build, api.get_null_object())
    callee = api.unserialize(api.serialize_object(function))
    with build.if_then(cgutils.is_not_null(build, callee)):
        address = api.long_from_longlong(build.ptrtoint(slots, I64))
        build.store(api.call_function_objargs(callee, [address]), result)
        api.decref(address)
        api.decref(callee)
    if not keeps_result:
        api.decref(build.load(result))
    api.gil_release(gil)
    with build.if_then(cgutils.is_null(build, build.load(result)), likely=False):
        context.call_conv.return_exc(build)
    return build.load(result)


class _Made(Exception):
    """To make one is to raise the error that `make(*values)` gives."""

    def __new__(cls, make: Callable[..., Exception], where: str, *values: Any) -> NoReturn:
        error = make(*values)
        error.args = (f"{error}{where}",)
        raise error


def can_make_errors(context: Context, build: ir.IRBuilder) -> bool:
    return bool(context.enable_nrt and not getattr(build, "_in_try_block", None))


def raise_made(
    context: Context, build: ir.IRBuilder, make: Callable[..., Exception], *values: ir.Value
) -> None:
    """Ends the block. Each value is an int64, or a Python object that this takes over."""
    lowerer = getattr(build, "located_by", None)
    loc = lowerer and lowerer.loc
    where = f" ({loc.filename}, line {loc.line})" if loc else ""
    kinds = None, None, *(types.int64 if x.type == I64 else types.pyobject for x in values)
    convention = CPUCallConv(context.subtarget(enable_nrt=True))  # for the error's own memory
    convention.return_dynamic_user_exc(build, _Made, (make, where, *values), kinds, loc)
    # Numba's pruning of reference counts knows a way out by this mark on its last store.
    mark = build.module.add_metadata([ir.IntType(1)(1)])
    build.block.instructions[-2].set_metadata("numba_exception_output", mark)


def raise_returned(
    context: Context, build: ir.IRBuilder, function: Callable[[int], object], slots: ir.Value
) -> None:
    """As `call_python`, for a function that returns an error to raise, or None."""
    api, error = context.get_python_api(build), call_python(context, build, function, slots, True)
    with build.if_then(build.icmp_unsigned("!=", error, api.borrow_none())):
        raise_made(context, build, _itself, error)
    gil = api.gil_ensure()
    api.decref(error)
    api.gil_release(gil)


def _itself(error: Exception) -> Exception:
    return error
