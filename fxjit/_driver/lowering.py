"""Numba's lowering, for a function of which the IR has all or some parts."""

import ctypes
import operator
import pickle
from functools import cache, partial
from typing import Any, NoReturn

from numba import types
from numba.core import callconv, ir, lowering

from fxjit._backends.llvm import Builder, Value
from fxjit._backends.llvm.callbacks import Locate, Location, location_of
from fxjit._backends.llvm.numba_values import Context, held_as, if_static_error, range_iterator
from fxjit._frontend.frames import METADATA, Frame
from fxjit._frontend.outlining import OUTLINED
from fxjit._frontend.python_names import length
from fxjit._ir.primitives import minimum
from fxjit._ir.program import Line
from fxjit._ir.structure import MOST_COUNT
from fxjit._numba.accesses import ACCESS_CHECKS
from fxjit._numba.rules import Rule
from fxjit._numba.running import run_function

_LENGTH = Rule(length, lambda kind: True)
_COUNT = Rule(lambda x: minimum(x.count, MOST_COUNT), lambda kind: True)


def run_whole(
    frame: Frame, locate: Locate, context: Context, builder: Builder, _: Any, args: Any
) -> Value:
    assert frame.whole
    kinds = list(frame.parameters.values())
    return run_function(context, builder, frame.whole, kinds, args, frame.result, locate)


class Lowering(lowering.Lower):
    located_errors: type[BaseException] = OverflowError
    calls_a_twin = False
    loc: ir.Loc

    @classmethod
    def locate(cls, line: Line | None) -> Location:
        return Location(line, cls.located_errors)

    def init(self) -> None:
        super().init()
        context = self.context  # this function's own copy
        context.__class__, context.lowering = _context_class(type(context)), self  # type: ignore[arg-type]
        context.error_model = type(context.error_model)(context.call_conv)
        self.frame: Frame = self.metadata[METADATA]
        context.checks = self.frame.checks

    def lower_normal_function(self, description: Any) -> None:
        if self.frame.whole not in self.frame.parts:
            return super().lower_normal_function(description)  # type: ignore[no-any-return]
        self.setup_function(description)
        context, args = self.context, self.extract_function_arguments()
        self.pre_lower()
        value = run_whole(self.frame, self.locate, context, self.builder, None, args)
        self.call_conv.return_value(
            self.builder, context.get_return_value(self.builder, description.restype, value)
        )
        return self.post_lower()  # type: ignore[no-any-return]

    def lower_expr(self, result: types.Type, node: ir.Expr) -> Any:
        if node.op != OUTLINED:
            return super().lower_expr(result, node)
        names, locate = [x.name for x in node.args], self.locate if node.is_loop else None
        kinds, args = list(map(self.typeof, names)), list(map(self.loadvar, names))
        return run_function(
            self.context, self.builder, node.function, kinds, args, node.result, locate
        )

    def lower_setitem(self, *variables_and_signature: Any) -> Any:
        names = [x.name for x in variables_and_signature[:3]]
        if typed := ACCESS_CHECKS.typer(*map(self.typeof, names)):
            typed[1](self.context, self.builder, list(map(self.loadvar, names)))
        return super().lower_setitem(*variables_and_signature)

    def lower_inst(self, statement: ir.Stmt) -> Any:
        if isinstance(statement, ir.StaticSetItem) and statement.index_var is not None:
            if isinstance(held_as(self.typeof(statement.target.name)), types.Array):
                parts = statement.target, statement.index_var, statement.value
                return self.lower_setitem(*parts, self.fndesc.calltypes[statement])
        return super().lower_inst(statement)

    def lower_call(self, result: types.Type, call: ir.Expr) -> Any:
        callee = getattr(self.typeof(call.func.name), "dispatcher", None)
        compiled = getattr(callee, "overloads", {}).get(self.fndesc.calltypes[call].args)
        self.calls_a_twin = METADATA in (getattr(compiled, "metadata", None) or ())
        value = super().lower_call(result, call)
        self.calls_a_twin = False
        return value


class LocatingLowering(Lowering):
    """Adds the user's file and line to the message of each error."""

    located_errors = BaseException


class _Context:
    """Functions that all code shares are lowered with it too, by builders of their own."""

    lowering: Lowering
    cast: Any

    @property
    def call_conv(self) -> Any:
        return _Convention(self)

    def is_own(self, builder: Builder) -> bool:
        return builder is getattr(self.lowering, "builder", None)

    def line_of(self, builder: Builder) -> Line | None:
        is_named = self.lowering.located_errors is BaseException and self.is_own(builder)
        return location_of(builder).line if is_named else None

    def get_function(self, function: Any, signature: Any, *more: Any, **options: Any) -> Any:
        """Numba's own count of a range's items can overflow."""
        numbas = super().get_function(function, signature, *more, **options)  # type: ignore[misc]
        key = getattr(function, "typing_key", function)
        if (key is len or (isinstance(key, str) and key == "getiter")) and isinstance(
            signature.args[0], types.RangeType
        ):
            return partial(self._of_range, key, signature, numbas)
        if key is operator.getitem:
            return partial(self._indexed, signature, numbas)
        return numbas

    def _indexed(
        self, signature: Any, numbas: Any, builder: Builder, args: Any, **options: Any
    ) -> Value:
        if self.is_own(builder) and (typed := ACCESS_CHECKS.typer(*signature.args)):
            typed[1](self, builder, list(args))
        return numbas(builder, args, **options)

    def _of_range(
        self, key: Any, signature: Any, numbas: Any, builder: Builder, args: Any, **options: Any
    ) -> Value:
        value = numbas(builder, args, **options)
        if not self.is_own(builder):
            return value
        _, count = (_LENGTH if key is len else _COUNT).typer(*signature.args)  # type: ignore[misc]
        if key is len:
            items = count(self, builder, args)
            return self.cast(builder, items, types.int64, signature.return_type)
        return range_iterator(
            self, builder, signature.return_type, value, count(self, builder, args)
        )


@cache
def _context_class(numbas: type) -> type:
    return numbas if issubclass(numbas, _Context) else type(numbas.__name__, (_Context, numbas), {})


class _Convention(callconv.CPUCallConv):
    def set_static_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> None:
        if self.context.line_of(builder):
            own = self.context.lowering
            loc, func_name = loc or own.loc, func_name or own.func_ir.func_id.func_name
            exc_args = location_of(builder).added_to(exc, exc_args)
        super().set_static_user_exc(builder, exc, exc_args, loc, func_name)

    def return_status_propagate(self, builder: Builder, status: Any) -> None:
        """A shared function cannot know the line, so its error is wrapped in one that does."""
        line, own = self.context.line_of(builder), self.context.lowering
        is_caught = getattr(builder, "_in_try_block", None)
        if line and self.context.enable_nrt and not (is_caught or own.calls_a_twin):
            with if_static_error(builder, status) as pickled:
                kinds = None, None, types.int64, types.int64
                self.return_dynamic_user_exc(builder, _Wrapped, (*line, *pickled), kinds, own.loc)
        super().return_status_propagate(builder, status)


class _Wrapped(Exception):
    """To make one is to raise the error that it wraps."""

    def __new__(cls, file: str, line: int, address: int, size: int) -> NoReturn:
        kind, args, _ = pickle.loads(ctypes.string_at(address, size))
        raise kind(*Location(Line(file, line)).added_to(kind, args))
