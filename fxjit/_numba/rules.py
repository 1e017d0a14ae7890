"""Teaches Numba a function by running it on nodes.

That one definition gives the result's type and the instructions, and is the one that `fx.jit` uses.
A TypeError from it, which is what Python would raise, becomes the TypingError.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from numba import types

from fxjit._frontend.objects import why_foreign
from fxjit._frontend.refusals import FLOATS
from fxjit._ir.function import Function
from fxjit._ir.recording import recording
from fxjit._ir.structure import finished
from fxjit._numba.conversion import from_numba, to_numba
from fxjit._numba.define import Refusal, Typed, Typer, define
from fxjit._numba.kinds import is_or_holds_ours
from fxjit._numba.native_values import Builder, Context, Value, float_bits
from fxjit._numba.running import location_of, run_function
from fxjit._routines import library
from fxjit._routines.operations import forced
from fxjit._routines.types import Constant, HasNoType, type_of
from fxjit._settings import CHECKS_OVERFLOW, Checks
from fxjit._values.operands import FLOAT_ADVICE, NotAnOperand

F = TypeVar("F", bound=Callable[..., Any])

_AS_NJIT = Checks(CHECKS_OVERFLOW, indices=False)


def checks_of(context: Context) -> Checks:
    """Only the contexts of `fx.jit` have options of their own."""
    return getattr(context, "checks", Checks(CHECKS_OVERFLOW, bool(context.enable_boundscheck)))


def has_ours(*kinds: types.Type) -> bool:
    return any(map(is_or_holds_ours, kinds))


def always(*kinds: types.Type) -> bool:
    return True


@dataclass(frozen=True, eq=False)
class Rule:
    run: Callable[..., Any]  # on the values of `_routines/types.py`
    applies: Callable[..., bool] = has_ours  # to these types of arguments

    def typer(self, *kinds: types.Type) -> Typed:
        if not (self.applies(*kinds) and (found := _recorded(self, kinds, _AS_NJIT))):
            return None

        def codegen(context: Context, builder: Builder, args: list[Value]) -> Value:
            watcher = getattr(context, "watcher", None)
            line = watcher and location_of(builder).line
            result, function = _recorded(self, kinds, checks_of(context), watcher, line)  # type: ignore[misc]
            return run_function(context, builder, function, kinds, args, result)

        return found[0], codegen


def on_nodes(function: F, run: Callable[..., Any] | None = None) -> F:
    """Lets all compiled code call a function, by running it or `run` on bare nodes."""
    library.FUNCTIONS[function] = routine = library.typed(run or function)
    define(function)(Rule(routine, always).typer)
    return function


def of_float_bits(rule: Rule) -> Typer:
    """For a function of one float or int, whose rule takes the bits of that as a float64."""

    def typer(*kinds: types.Type) -> Typed:
        if len(kinds) != 1 or not isinstance(kinds[0], types.Float | types.Integer):
            return None
        result, of_bits = rule.typer(types.int64)  # type: ignore[misc]

        def codegen(context: Context, builder: Builder, args: list[Value]) -> Value:
            number = context.cast(builder, args[0], kinds[0], types.float64)
            return of_bits(context, builder, [float_bits(builder, number)])

        return result, codegen

    return typer


def on_float_bits(function: Callable[..., Any], run: Callable[..., Any]) -> None:
    define(function)(of_float_bits(Rule(library.typed(run), always)))


@lru_cache(4096)
def _recorded(
    rule: Rule, kinds: tuple[types.Type, ...], checks: Checks, watcher: Any = None, line: Any = None
) -> tuple[types.Type, Function] | None:
    """None if one of the arguments is no operand."""
    try:
        # A float stands for itself, so that it is refused as Python refuses it.
        own = (
            Constant(0.0) if isinstance(x, types.Float | types.Complex) else from_numba(x)
            for x in kinds
        )
        arguments = [x.fresh("operand") for x in own]
    except HasNoType as error:
        if has_ours(*kinds) and (why_foreign(*error.args) or [None])[0] == FLOATS:
            raise Refusal(FLOAT_ADVICE) from None
        return None
    with recording() as recorder:
        recorder.checks, recorder.watcher, recorder.line = checks, watcher if line else None, line
        try:
            value = forced(rule.run(*(x for x, _ in arguments)))
        except NotAnOperand:
            return None
        except (TypeError, ValueError, OverflowError) as error:
            raise Refusal(str(error)) from None
        if value is NotImplemented:
            return None
        outputs = (result := type_of(value)).flatten(value)
    inputs, name = (
        [x for _, nodes in arguments for x in nodes],
        getattr(rule.run, "__name__", "rule"),
    )
    return to_numba(result), finished(recorder, name, inputs, outputs)
