"""Calls from compiled code to Python, and errors that Python makes from what was known then."""

import ctypes
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.callconv import CPUCallConv, excinfo_ptr_t

from fxjit import _settings
from fxjit._backends.llvm.basics import BYTE, I32, I64, helper, item
from fxjit._backends.llvm.interrupts import return_interrupted
from fxjit._backends.llvm.numba_values import Context
from fxjit._ir.program import Line
from fxjit._settings import BUILD

# What a function in Numba's convention takes first: room for its results, and for its error.
FIRST_ARGUMENTS = I64.as_pointer(), excinfo_ptr_t.as_pointer()

_OWN_FILES = tuple(f"{Path(x).parent}{os.sep}" for x in (numba.__file__, _settings.__file__))


def naming_lines(line: Line | None) -> str:
    return f" ({line.file}, line {line.number})" if line else ""


class Location(NamedTuple):
    """The line that the message of an error is to name, if the error is of that kind."""

    line: Line | None
    kind: type[BaseException] = BaseException

    def added_to(self, kind: Any, args: Any) -> Any:
        """The arguments of a user's class, or of a KeyError, are data and stay as they are."""
        is_message = kind is not None and kind.__module__ == "builtins" and kind is not KeyError
        is_wanted = self.line and not self.line.file.startswith(_OWN_FILES)
        if is_message and is_wanted and issubclass(kind, self.kind):
            if args and len(args) == 1 and isinstance(args[0], str):
                return (args[0].removesuffix(suffix := naming_lines(self.line)) + suffix,)
        return args

    def named_in(self, error: BaseException) -> BaseException:
        error.args = self.added_to(type(error), error.args)
        return error


Locate = Callable[[Line | None], Location]


def location_of(build: ir.IRBuilder) -> Location:
    """Of the statement that Numba is lowering. `@njit` names it only for an overflow."""
    lowering = getattr(build, "fxjit_lowering", None)
    loc = getattr(lowering, "loc", None)
    line = Line(loc.filename, loc.line) if getattr(loc, "line", 0) else None  # type: ignore[union-attr]
    return Location(line, getattr(lowering, "located_errors", OverflowError))


def packed(build: ir.IRBuilder, values: Sequence[ir.Value]) -> ir.Value:
    """A pointer to these int64s, on the stack."""
    slots = cgutils.alloca_once(build, I64, max(len(values), 1))
    for n, value in enumerate(values):
        build.store(value, item(build, slots, n))
    return slots


@dataclass(frozen=True)
class Question:
    """Has Python call a function of int64s, which may return an error."""

    function: Callable[..., BaseException | None]
    count: int
    location: Location

    def __call__(self, address: int) -> BaseException | None:
        error = self.function(*(ctypes.c_int64 * self.count).from_address(address))
        return error and self.location.named_in(error)


def ask(
    context: Context, build: ir.IRBuilder, function: Callable[[int], object], slots: ir.Value
) -> ir.Value:
    """`function(the address of slots)`, from any thread. It is pickled into the code, so the disk
    cache can keep it. The status is 0 unless it returns an error, or raises one such as Ctrl-C."""
    pickled = context.get_python_api(build).serialize_object(function)

    def write(build: ir.IRBuilder, slots: ir.Value, _: ir.Value, pickled: ir.Value) -> ir.Value:
        api = context.get_python_api(build)
        gil, result = api.gil_ensure(), cgutils.alloca_once_value(build, api.get_null_object())
        callee = api.unserialize(build.bitcast(pickled, kind))
        with build.if_then(cgutils.is_not_null(build, callee)):
            address = api.long_from_longlong(build.ptrtoint(slots, I64))
            build.store(api.call_function_objargs(callee, [address]), result)
            api.decref(address)
            api.decref(callee)
        is_none = build.icmp_unsigned("==", error := build.load(result), api.borrow_none())
        with build.if_then(is_none):
            api.decref(error)
        with build.if_then(cgutils.is_null(build, error)):
            return_interrupted(context, build, gil)
        api.gil_release(gil)
        with build.if_then(build.not_(is_none)):
            raise_made(context, build, _itself, Location(None), error)
        for made in build.module.functions:  # another module of the library may have it too
            if made.name.startswith("__excinfo_unwrap"):
                made.linkage = "linkonce_odr"
        return I32(0)

    kind, args = pickled.type, [*FIRST_ARGUMENTS, BYTE.as_pointer()]
    callee = helper(build.module, f"fxjit_ask_{BUILD}", I32, args, write, "cold")
    return build.call(callee, [slots, build.function.args[1], build.bitcast(pickled, args[-1])])


class _Made(Exception):
    """To make one is to raise the error that `make(*values)` gives."""

    def __new__(cls, make: Callable[..., Exception], location: Location, *values: Any) -> NoReturn:
        raise location.named_in(make(*values))


def raise_made(
    context: Context,
    build: ir.IRBuilder,
    make: Callable[..., Exception],
    location: Location,
    *values: ir.Value,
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
