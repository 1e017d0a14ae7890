"""Calls from compiled code to Python, which makes every error.

Machine code holds only the number of each such call. So it does not change when a message or a line
number does.
"""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir

from fxjit._backends.llvm.basics import (
    BYTE,
    I32,
    I64,
    POINTER,
    VOID,
    call,
    declared,
    is_zero,
    item,
    local,
    pointer,
    shared_helper,
)
from fxjit._backends.llvm.tables import constant_bytes
from fxjit._ir.locations import Location
from fxjit._ir.program import Error, Line
from fxjit._settings import BUILD

OK, FAILED, INTERRUPTED = range(3)  # a function's status. The last is for what Python has raised
ERROR_SLOT = POINTER.as_pointer()  # gets a reference to the exception, with any but OK


class Site(NamedTuple):
    """A function may return an error. It takes so many int64s, or with None their address."""

    action: Error | Callable[..., BaseException | None]
    operands: int | None
    line: Line | None


class Sites(NamedTuple):
    sites: list[Site]
    located_errors: type[BaseException]

    def __call__(self, number: int, address: int) -> BaseException | None:
        action, count, line = self.sites[number]
        args = [address] if count is None else (ctypes.c_int64 * count).from_address(address)
        if isinstance(action, Error):
            error = (action.make and action.make(*args)) or action.kind(*action.args)
        else:
            error = action(*args)
        return error and Location(line, self.located_errors).named_in(error)


def table_of(sites: Sites) -> Any:
    """Code finds its `Sites` through three int64s: the object or 0; and the address and the size of
    a pickle, from which to make it."""
    return (ctypes.py_object * 3)(ctypes.py_object(sites))


def call_host(
    build: ir.IRBuilder, error: ir.Value, table: ir.Value, number: ir.Value, operands: ir.Value
) -> ir.Value:
    """From any thread. It gives the status."""
    args = [ERROR_SLOT, I64.as_pointer(), I64, I64.as_pointer()]
    callee = shared_helper(build.module, f"fxjit_call_host_{BUILD}", I32, args, _write, "cold")
    return build.call(callee, [error, build.bitcast(table, args[1]), number, operands])


def text(build: ir.IRBuilder, words: str) -> ir.Value:
    return build.bitcast(constant_bytes(build.module, f"{words}\0".encode()), POINTER)


def none(build: ir.IRBuilder) -> ir.Value:
    return build.bitcast(declared(build.module, "_Py_NoneStruct", BYTE), POINTER)


def call_python(build: ir.IRBuilder, callee: ir.Value, code: str, *args: ir.Value) -> ir.Value:
    """A new reference, or null. `code` describes the arguments, as for `Py_BuildValue`."""
    kind = ir.FunctionType(POINTER, [POINTER, POINTER], var_arg=True)
    function = declared(build.module, "PyObject_CallFunction", kind)
    return build.call(function, [callee, text(build, code), *args])


def _write(
    build: ir.IRBuilder, error: ir.Value, table: ir.Value, number: ir.Value, operands: ir.Value
) -> ir.Value:
    gil = call(build, "PyGILState_Ensure", I32)

    def end_with(status: int) -> None:
        call(build, "PyGILState_Release", VOID, gil)
        build.ret(I32(status))

    def made(result: ir.Value) -> ir.Value:
        with build.if_then(is_zero(build, result), likely=False):
            slots = local(build, POINTER), error, local(build, POINTER)
            call(build, "PyErr_Fetch", VOID, *slots)
            call(build, "PyErr_NormalizeException", VOID, *slots)
            for slot in slots[::2]:
                call(build, "Py_DecRef", VOID, build.load(slot))
            end_with(INTERRUPTED)
        return result

    with build.if_then(is_zero(build, build.load(table))):
        start, size = (build.load(item(build, table, n)) for n in (1, 2))
        data = made(call(build, "PyBytes_FromStringAndSize", POINTER, pointer(build, start), size))
        pickle = made(call(build, "PyImport_ImportModule", POINTER, text(build, "pickle")))
        loads = made(call(build, "PyObject_GetAttrString", POINTER, pickle, text(build, "loads")))
        build.store(build.ptrtoint(made(call_python(build, loads, "N", data)), I64), table)
    sites, address = pointer(build, build.load(table)), build.ptrtoint(operands, I64)
    build.store(result := made(call_python(build, sites, "LL", number, address)), error)
    with build.if_then(build.icmp_unsigned("!=", result, none(build))):
        end_with(FAILED)
    call(build, "Py_DecRef", VOID, result)
    call(build, "PyGILState_Release", VOID, gil)
    return I32(OK)
