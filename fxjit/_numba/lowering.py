"""Numba's lowering, with fxjit's ints, checks and lines in errors."""

import ctypes
import operator
import pickle
from functools import cache, partial, reduce
from typing import Any, NoReturn

import numpy as np
from numba import types
from numba.core import callconv, ir, lowering
from numba.extending import register_jitable

from fxjit._ir.locations import Location
from fxjit._ir.primitives import minimum
from fxjit._ir.program import Error, Line
from fxjit._ir.recording import active
from fxjit._ir.structure import MOST_COUNT
from fxjit._numba.accesses import check_access
from fxjit._numba.define import delegate
from fxjit._numba.native_values import (
    Builder,
    Value,
    held_as,
    if_static_error,
    is_integer,
    range_iterator,
)
from fxjit._numba.rules import Rule, always
from fxjit._numba.running import location_of
from fxjit._routines import integers
from fxjit._routines.integers import COMPARISONS, Integer, integer, truth
from fxjit._routines.operations import IN_PLACE, operate
from fxjit._routines.types import Range, bare

_TOO_LONG = Error(OverflowError, ("the length of the range does not fit in an int64",))
_ON_INTS = {*IN_PLACE, *IN_PLACE.values(), *COMPARISONS, operator.neg, operator.invert, int, abs}
_ON_INTS -= {operator.truediv, operator.itruediv, operator.matmul, operator.imatmul}


def _length(x: Range, must_fit: bool = True) -> Integer:
    active().raise_if((x.count > MOST_COUNT) & must_fit, _TOO_LONG)
    return Integer(minimum(x.count, MOST_COUNT))


_LENGTH, _COUNT = Rule(_length, always), Rule(partial(_length, must_fit=False), always)


_CONTAINS = Rule(
    lambda items, x: truth(reduce(operator.or_, (y == bare(x) for y in bare(items)), 0)), always
)


def int_rule(callee: Any, kinds: Any, raises_on_zero: bool) -> Rule | None:
    """Numba leaves some results undefined, and keeps `int(x)` as narrow and unsigned as x."""
    key = getattr(callee, "typing_key", callee)
    if (
        key is operator.contains
        and isinstance(kinds[0], types.BaseTuple)
        and all(map(is_integer, (*kinds[0], kinds[1])))
    ):
        return _CONTAINS
    is_ours = (
        getattr(key, "__hash__", None) and key in _ON_INTS and kinds and all(map(is_integer, kinds))
    )
    return _int_rule(key, raises_on_zero) if is_ours else None


@cache
def _int_rule(function: Any, raises_on_zero: bool) -> Rule:
    plain = IN_PLACE.get(function, function)

    def divided(a: Any, b: Any) -> Any:
        a, b = integer(a), integer(b)
        return integers.binary(plain, a, b, raises_on_zero)

    return Rule(
        divided if plain in (operator.floordiv, operator.mod) else partial(operate, function),
        always,
    )


@register_jitable
def _apart(target: Any, source: Any) -> Any:
    """The source, or a copy of it if their memory may meet."""
    (low, high), (start, stop) = _byte_bounds(target), _byte_bounds(source)
    return np.copy(source) if start < high and low < stop else source


@register_jitable
def _byte_bounds(a: Any) -> tuple[int, int]:
    low = high = np.int64(a.ctypes.data)
    for n in range(a.ndim):
        reach = (a.shape[n] - 1) * a.strides[n]
        low, high = low + min(reach, 0), high + max(reach, 0)
    return low, high + a.itemsize  # type: ignore[return-value]


class Lowering(lowering.Lower):
    calls_a_twin = False
    loc: ir.Loc

    def init(self) -> None:
        super().init()
        context, options = self.context, self.metadata["fxjit"]  # this function's own copy
        context.__class__, context.lowering = _context_class(type(context)), self  # type: ignore[arg-type]
        context.error_model = type(context.error_model)(context.call_conv)
        context.checks, context.watcher, self.located_errors = (
            options.checks,
            options.watcher,
            options.located_errors,
        )

    def _reading_first(self, target: ir.Var, source: ir.Var, lower: Any) -> Any:
        """NumPy reads all of an operand or an index before it writes, and Numba does not."""
        kinds = [self.typeof(x.name) for x in (target, source)]
        if not all(isinstance(x, types.Array) and x.ndim for x in kinds):
            return lower()
        kind, apart = delegate(_apart, *kinds)
        own = apart(self.context, self.builder, [self.loadvar(x.name) for x in (target, source)])
        self.builder.store(
            self.context.cast(self.builder, own, kind, kinds[1]),
            slot := self.alloca_lltype("apart", own.type),
        )
        name = f"{source.name}$apart"
        self.fndesc.typemap.setdefault(name, kinds[1])
        self.varmap[name] = slot
        result = lower(ir.Var(source.scope, name, source.loc))
        self.decref(kind, own)
        return result

    def lower_binop(self, result: types.Type, node: ir.Expr, function: Any) -> Any:
        names, raises = (
            [node.lhs.name, node.rhs.name],
            self.context.error_model.raise_on_fp_zero_division,
        )
        kinds = list(map(self.typeof, names))
        if (rule := int_rule(function, kinds, raises)) and (typed := rule.typer(*kinds)):
            value = typed[1](self.context, self.builder, list(map(self.loadvar, names)))
            return self.context.cast(self.builder, value, typed[0], result)

        def lower(source: Any = node.rhs) -> Any:
            before, node.rhs = node.rhs, source
            value = super(Lowering, self).lower_binop(result, node, function)
            node.rhs = before
            return value

        return self._reading_first(node.lhs, node.rhs, lower) if function in IN_PLACE else lower()

    def lower_setitem(self, target: ir.Var, index: ir.Var, source: ir.Var, signature: Any) -> Any:
        names = target.name, index.name, source.name
        check_access(
            self.context,
            self.builder,
            list(map(self.typeof, names)),
            list(map(self.loadvar, names)),
        )
        lower = super().lower_setitem
        return self._reading_first(
            target, index, lambda index=index: lower(target, index, source, signature)
        )

    def lower_inst(self, statement: ir.Stmt) -> Any:
        if isinstance(statement, ir.StaticSetItem) and statement.index_var is not None:
            if isinstance(held_as(self.typeof(statement.target.name)), types.Array):
                parts = statement.target, statement.index_var, statement.value
                return self.lower_setitem(*parts, self.fndesc.calltypes[statement])
        return super().lower_inst(statement)

    def lower_call(self, result: types.Type, call: ir.Expr) -> Any:
        self.calls_a_twin = hasattr(
            getattr(self.typeof(call.func.name), "dispatcher", None), "options"
        )
        value = super().lower_call(result, call)
        self.calls_a_twin = False
        return value


class _Context:
    """Functions that all code shares are lowered with it too, by builders of their own."""

    lowering: Lowering
    cast: Any
    error_model: Any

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
        rule = int_rule(function, signature.args, self.error_model.raise_on_fp_zero_division)
        if rule and (typed := rule.typer(*signature.args)) and typed[0] == signature.return_type:
            return lambda builder, args, loc=None: typed[1](self, builder, list(args))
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
        self, signature: Any, numbas: Any, builder: Builder, args: Any, loc: Any = None
    ) -> Value:
        if self.is_own(builder):
            check_access(self, builder, signature.args, list(args))
        return numbas(builder, args, loc)

    def _of_range(
        self, key: Any, signature: Any, numbas: Any, builder: Builder, args: Any, loc: Any = None
    ) -> Value:
        value = numbas(builder, args, loc)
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
