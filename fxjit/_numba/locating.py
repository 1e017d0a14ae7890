"""Adds the user's file and line to the message of each error."""

import ctypes
import pickle
from functools import cache
from typing import Any, NoReturn

from numba import types
from numba.core import callconv, ir

from fxjit._llvm import Builder
from fxjit._llvm.numba_values import if_static_error
from fxjit._numba.lowering import Lowering
from fxjit._numba.translation.frames import METADATA


class LocatingLowering(Lowering):
    calls_a_twin = False

    def init(self) -> None:
        super().init()
        context = self.context  # this function's own copy
        context.__class__ = _locating(type(context))  # type: ignore[arg-type]
        context.error_model = type(context.error_model)(context.call_conv)

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.builder.located_by = self

    def lower_call(self, result: types.Type, call: ir.Expr) -> Any:
        callee = getattr(self.typeof(call.func.name), "dispatcher", None)
        compiled = getattr(callee, "overloads", {}).get(self.fndesc.calltypes[call].args)
        self.calls_a_twin = METADATA in (getattr(compiled, "metadata", None) or ())
        value = super().lower_call(result, call)
        self.calls_a_twin = False
        return value


class _Convention(callconv.CPUCallConv):
    """Functions that all code shares are lowered with it too, by builders of their own."""

    def set_static_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> None:
        if lowerer := getattr(builder, "located_by", None):
            loc, func_name = loc or lowerer.loc, func_name or lowerer.func_ir.func_id.func_name
            exc_args = _located(exc, exc_args, loc.filename, loc.line)
        super().set_static_user_exc(builder, exc, exc_args, loc, func_name)

    def return_status_propagate(self, builder: Builder, status: Any) -> None:
        """A shared function cannot know the line, so its error is wrapped in one that does."""
        lowerer = getattr(builder, "located_by", None)
        is_caught = getattr(builder, "_in_try_block", None)
        if lowerer and self.context.enable_nrt and not (is_caught or lowerer.calls_a_twin):
            with if_static_error(builder, status) as pickled:
                args = lowerer.loc.filename, lowerer.loc.line, *pickled
                kinds = None, None, types.int64, types.int64
                self.return_dynamic_user_exc(builder, _Wrapped, args, kinds, lowerer.loc)
        super().return_status_propagate(builder, status)


class _Wrapped(Exception):
    """To make one is to raise the error that it wraps."""

    def __new__(cls, file: str, line: int, address: int, size: int) -> NoReturn:
        kind, args, _ = pickle.loads(ctypes.string_at(address, size))
        raise kind(*_located(kind, args, file, line))


def _located(kind: Any, args: Any, file: str, line: int) -> Any:
    """The arguments of a class of the user's, or of a KeyError, are data and stay as they are."""
    is_message = kind is not None and kind.__module__ == "builtins" and kind is not KeyError
    if is_message and args and len(args) == 1 and isinstance(args[0], str):
        return (f"{args[0]} ({file}, line {line})",)
    return args


@cache
def _locating(context: type) -> type:
    if hasattr(context, "is_locating"):
        return context
    members = {"is_locating": True, "call_conv": property(_Convention)}
    return type(context.__name__, (context,), members)
