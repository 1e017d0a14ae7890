"""Carries an error from the threads of a `prange` loop to its caller.

Numba hands each thread a pointer that it has no use for. Here that leads to a slot for the error.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.callconv import RETCODE_USEREXC, excinfo_ptr_t
from numba.np.ufunc.wrappers import _GufuncWrapper

from fxjit._numba.native_values import Context

_NONE = excinfo_ptr_t(None)


@contextmanager
def passed_on(context: Context, build: ir.IRBuilder) -> Iterator[None]:
    """For the block in which Numba builds one such loop's wrapper, and the call of that."""
    numbas, slot = _GufuncWrapper.gen_loop_body, cgutils.alloca_once(build, excinfo_ptr_t)
    build.store(_NONE, slot)
    pointer = build.bitcast(slot, cgutils.voidptr_t)
    _GufuncWrapper.gen_loop_body = _body
    try:
        yield
    finally:
        _GufuncWrapper.gen_loop_body = numbas
    instructions = (x for block in build.function.blocks for x in block.instructions)
    *_, call = (x for x in instructions if x.opname == "call" and ".kernel." in x.callee.name)
    call.operands[-1] = pointer
    status = context.call_conv._get_return_status(build, RETCODE_USEREXC, build.load(slot))
    with build.if_then(cgutils.is_not_null(build, build.load(slot)), likely=False):
        context.call_conv.return_status_propagate(build, status)


def _body(wrapper: Any, build: ir.IRBuilder, api: Any, function: Any, args: Any) -> Any:
    signature = wrapper.signature
    status, _ = wrapper.call_conv.call_function(
        build, function, signature.return_type, signature.args, args
    )
    with build.if_then(status.is_user_exc, likely=False):
        slot = build.bitcast(build.function.args[-1], excinfo_ptr_t.as_pointer())
        build.cmpxchg(slot, _NONE, status.excinfoptr, "seq_cst")
    return status.code, status.is_error
