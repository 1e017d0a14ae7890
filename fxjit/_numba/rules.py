"""Teaches Numba a function by running it on nodes.

That one definition gives the result's type, the instructions for `@njit`, and the IR for `fx.jit`.
A TypeError from it, which is what Python would raise, becomes the TypingError.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeVar

from numba import types
from numba.core.errors import TypingError

from fxjit._backends.llvm import Builder, Value
from fxjit._backends.llvm.numba_values import Context, float_bits, held_as, is_integer
from fxjit._ir.function import Function
from fxjit._ir.program import Raise
from fxjit._ir.recording import recording
from fxjit._ir.structure import finished
from fxjit._numba.define import Refusal, Typed, Typer, define
from fxjit._numba.kinds import FixedType, is_array
from fxjit._numba.running import run_function
from fxjit._numba.symbols import dtype_of, fresh, kind_of, nodes_of
from fxjit._routines.whole import Whole
from fxjit._settings import CHECKS_OVERFLOW, Checks
from fxjit._values.operands import FLOAT_ADVICE, NotAnOperand

F = TypeVar("F", bound=Callable[..., Any])

_AS_NJIT = Checks(CHECKS_OVERFLOW, indices=False)


def checks_of(context: Context) -> Checks:
    """Only the contexts of `fx.jit` have options of their own."""
    return getattr(context, "checks", Checks(CHECKS_OVERFLOW, bool(context.enable_boundscheck)))


def has_a_value(*kinds: types.Type) -> bool:
    return any(isinstance(kind, FixedType) for kind in kinds)


def holds_floats(kind: types.Type) -> bool:
    """Or anything else but ints, in an array."""
    raw = held_as(kind)
    if isinstance(raw, types.BaseTuple):
        return any(map(holds_floats, raw))
    return isinstance(raw, types.Array) and not is_integer(raw.dtype)


@cache
def takes(function: Callable[..., Any], count: int) -> bool:
    """Whether it can be called with so many arguments."""
    parameters = inspect.signature(function).parameters.values()
    own = [x for x in parameters if x.kind is not x.KEYWORD_ONLY]
    try:
        return inspect.Signature(own).bind(*range(count)) is not None
    except TypeError:
        return False


@dataclass(frozen=True, eq=False)
class Rule:
    run: Callable[..., Any]
    applies: Callable[..., bool] = has_a_value  # to these types of arguments
    ints: types.Type | None = types.int64  # as `kind_of` takes it
    takes_dtypes: bool = False  # then `run` gets those of its arguments too, by that name

    def __call__(self, kinds: Sequence[types.Type], values: Sequence[Any]) -> Any:
        more = {"dtypes": list(map(dtype_of, kinds))} if self.takes_dtypes else {}
        return self.run(*values, **more)

    def typer(self, *kinds: types.Type) -> Typed:
        if not (self.applies(*kinds) and (found := _recorded(self, kinds, _AS_NJIT))):
            return None

        def codegen(context: Context, builder: Builder, args: list[Value]) -> Value:
            result, function = _recorded(self, kinds, checks_of(context))  # type: ignore[misc]
            return run_function(context, builder, function, kinds, args, result)

        return found[0], codegen

    def accepts(self, *kinds: types.Type) -> bool:
        try:
            return self.typer(*kinds) is not None
        except TypingError:
            return False

    def can_raise(self, checks: Checks, *kinds: types.Type) -> bool:
        found = _recorded(self, kinds, checks)
        return not found or any(isinstance(x, Raise) for y in found[1].blocks for x in y.body)


RULES: dict[Any, list[Rule]] = {}


def define_recorded(function: Callable[..., Any], rule: Rule) -> None:
    RULES.setdefault(function, []).append(rule)
    define(function)(rule.typer)


def on_nodes(function: F) -> F:
    """Lets compiled code call a function that takes any arguments as symbols."""
    define_recorded(function, Rule(function, lambda *kinds: True))
    return function


@cache
def rule_of(whole: Whole) -> Rule:
    return Rule(whole.record, _are_operands)


def _are_operands(*kinds: types.Type) -> bool:
    if any(map(holds_floats, kinds)):
        raise Refusal(FLOAT_ADVICE)
    return all(
        isinstance(x, FixedType | types.Number | types.Boolean) or is_array(x) for x in kinds
    )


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


@lru_cache(4096)
def _recorded(
    rule: Rule, kinds: tuple[types.Type, ...], checks: Checks
) -> tuple[types.Type, Function] | None:
    """None if one of the arguments is no operand."""
    arguments = [fresh(kind, "operand") for kind in kinds]
    # A float has no nodes, and stands for itself so that it is refused as Python refuses it.
    is_float = [isinstance(kind, types.Float | types.Complex) for kind in kinds]
    with recording() as recorder:
        recorder.checks = checks
        try:
            value = rule(
                kinds, [0.0 if y else x for (x, _), y in zip(arguments, is_float, strict=True)]
            )
        except NotAnOperand:
            return None
        except (TypeError, ValueError, OverflowError) as error:
            raise Refusal(str(error)) from None
    if value is NotImplemented:
        return None
    result, inputs = kind_of(value, rule.ints), [x for _, nodes in arguments for x in nodes]
    name = getattr(rule.run, "__name__", "rule")
    return result, finished(recorder, name, inputs, nodes_of(result, value))
