"""Numba's lowering, for a function of which the IR has all or some parts."""

import ctypes
import pickle
from functools import cache, partial
from typing import Any, NoReturn

from numba import types
from numba.core import callconv, ir, lowering

from fxjit._frontend.frames import METADATA, Frame
from fxjit._frontend.outlining import OUTLINED
from fxjit._frontend.python_names import length
from fxjit._ir.primitives import minimum
from fxjit._ir.program import Line
from fxjit._ir.structure import MOST_COUNT
from fxjit._llvm import Builder, Value
from fxjit._llvm.callbacks import Suffix, naming_lines, suffix_of, with_suffix
from fxjit._llvm.numba_values import Context, if_static_error, range_iterator
from fxjit._numba.rules import Rule
from fxjit._numba.running import run_function

_LENGTH = Rule(length, lambda kind: True)
_COUNT = Rule(lambda x: minimum(x.count, MOST_COUNT), lambda kind: True)


def suffix_for(names_lines: bool) -> Suffix:
    return naming_lines if names_lines else lambda line: ""


def run_whole(
    frame: Frame, suffix: Suffix, context: Context, builder: Builder, _: Any, args: Any
) -> Value:
    assert frame.whole
    kinds = list(frame.parameters.values())
    return run_function(context, builder, frame.whole, kinds, args, frame.result, suffix)


class Lowering(lowering.Lower):
    names_lines = False
    calls_a_twin = False
    loc: ir.Loc

    def init(self) -> None:
        super().init()
        context = self.context  # this function's own copy
        context.__class__, context.lowering = _context_class(type(context)), self  # type: ignore[arg-type]
        context.error_model = type(context.error_model)(context.call_conv)
        self.frame: Frame = self.metadata[METADATA]

    def lower_normal_function(self, description: Any) -> None:
        if self.frame.whole not in self.frame.parts:
            return super().lower_normal_function(description)  # type: ignore[no-any-return]
        self.setup_function(description)
        context, args = self.context, self.extract_function_arguments()
        self.pre_lower()
        value = run_whole(
            self.frame, suffix_for(self.names_lines), context, self.builder, None, args
        )
        self.call_conv.return_value(
            self.builder, context.get_return_value(self.builder, description.restype, value)
        )
        return self.post_lower()  # type: ignore[no-any-return]

    def lower_expr(self, result: types.Type, node: ir.Expr) -> Any:
        if node.op != OUTLINED:
            return super().lower_expr(result, node)
        names, suffix = (
            [x.name for x in node.args],
            suffix_for(self.names_lines) if node.is_loop else None,
        )
        kinds, args = list(map(self.typeof, names)), list(map(self.loadvar, names))
        return run_function(
            self.context, self.builder, node.function, kinds, args, node.result, suffix
        )

    def lower_call(self, result: types.Type, call: ir.Expr) -> Any:
        callee = getattr(self.typeof(call.func.name), "dispatcher", None)
        compiled = getattr(callee, "overloads", {}).get(self.fndesc.calltypes[call].args)
        self.calls_a_twin = METADATA in (getattr(compiled, "metadata", None) or ())
        value = super().lower_call(result, call)
        self.calls_a_twin = False
        return value


class LocatingLowering(Lowering):
    """Adds the user's file and line to the message of each error."""

    names_lines = True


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
        loc, is_named = self.lowering.loc, self.lowering.names_lines and self.is_own(builder)
        return Line(loc.filename, loc.line) if is_named and isinstance(loc, ir.Loc) else None

    def get_function(self, function: Any, signature: Any, *more: Any, **options: Any) -> Any:
        """Numba's own count of a range's items can overflow."""
        numbas = super().get_function(function, signature, *more, **options)  # type: ignore[misc]
        key = getattr(function, "typing_key", function)
        if (key is len or (isinstance(key, str) and key == "getiter")) and isinstance(
            signature.args[0], types.RangeType
        ):
            return partial(self._of_range, key, signature, numbas)
        return numbas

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
            exc_args = with_suffix(exc, exc_args, suffix_of(self.context, builder))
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
        raise kind(*with_suffix(kind, args, naming_lines(Line(file, line))))
