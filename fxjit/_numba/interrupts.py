"""Carries Ctrl-C out of compiled code.

A compiled caller cannot be trusted with it: its `except` catches everything, and `prange` turns an
error into a SystemError. So the error is left with the interpreter, which raises it as soon as it
runs again, and the status only serves to get there.
"""

import ctypes
import sys
from contextlib import suppress

from llvmlite import ir
from numba import threading_layer
from numba.core import cgutils
from numba.core.callconv import CPUCallConv

from fxjit._backends.llvm.basics import I32, POINTER, VOID, call, helper
from fxjit._numba.native_values import Context


def return_interrupted(context: Context, build: ir.IRBuilder, error: ir.Value) -> None:
    """Python has raised that error. This takes over its reference, and ends the block."""
    api = context.get_python_api(build)
    gil = api.gil_ensure()
    ask = api.unserialize(api.serialize_object(_is_in_prange))
    answer = cgutils.alloca_once_value(build, api.get_null_object())
    with build.if_then(cgutils.is_not_null(build, ask)):
        was_released = api.bool_from_bool(cgutils.is_not_null(build, build.load(gil)))
        build.store(api.call_function_objargs(ask, [was_released]), answer)
        api.decref(was_released)
    api.err_clear()  # of a second Ctrl-C
    is_in_prange = cgutils.is_not_null(build, answer := build.load(answer))
    is_in_prange = build.and_(is_in_prange, build.icmp_unsigned("!=", answer, api.borrow_none()))
    for reference in ask, answer:
        api.decref(reference)
    raising = helper(build.module, "fxjit_raise_pending", I32, [POINTER], _write_raising, "cold")
    call(build, "Py_AddPendingCall", I32, build.bitcast(raising, POINTER), error)
    api.gil_release(gil)
    with build.if_then(is_in_prange):
        context.call_conv.return_exc(build)  # which says that there is nothing left to raise
    CPUCallConv(context).return_user_exc(build, KeyboardInterrupt)


def _write_raising(build: ir.IRBuilder, error: ir.Value) -> ir.Value:
    kind = call(build, "PyObject_Type", POINTER, error)
    call(build, "PyErr_SetObject", VOID, kind, error)
    for reference in kind, error:
        call(build, "Py_DecRef", VOID, reference)
    return I32(-1)


def _is_in_prange(was_gil_released: bool) -> bool | None:
    """None for no. Only OpenMP tells for sure; the work queue never puts this thread to work."""
    with suppress(ValueError):  # no `prange` has run
        if was_gil_released and (layer := threading_layer()) != "workqueue":
            pool = ctypes.CDLL(sys.modules[f"numba.np.ufunc.{layer}pool"].__file__)
            return getattr(pool, "omp_get_level", lambda: 1)() > 0 or None
    return None
