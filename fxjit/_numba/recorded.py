"""Teaches Numba a function by running it on words.

That one definition gives the result's type, the instructions for `@njit`, and the lanes of
`fx.jit`. A TypeError from it, which is what Python would raise, becomes the TypingError.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeVar

from numba import types
from numba.core.errors import TypingError

from fxjit._ir.program import Program, Raise
from fxjit._ir.recording import recording
from fxjit._llvm import Builder, Value, programs
from fxjit._llvm.numba_values import Context, assembled, flattened, float_bits, held_as
from fxjit._loops.addresses import one_by_one
from fxjit._numba.define import Typed, Typer, define
from fxjit._numba.kinds import FixedType
from fxjit._numba.symbols import fresh, kind_of, words_of
from fxjit._numba.watching import watcher_of
from fxjit._values.operands import NotAnOperand

Function = TypeVar("Function", bound=Callable[..., Any])


def has_a_value(*kinds: types.Type) -> bool:
    return any(isinstance(kind, FixedType) for kind in kinds)


@dataclass(frozen=True, eq=False)
class Rule:
    run: Callable[..., Any]
    applies: Callable[..., bool] = has_a_value  # to these types of arguments
    ints: types.Type = types.int64  # the type of a word in the result

    def typer(self, *kinds: types.Type) -> Typed:
        return _typed(self, kinds) if self.applies(*kinds) else None

    def can_raise(self, *kinds: types.Type) -> bool:
        with recording() as recorder:
            self.run(*(fresh(kind, "operand")[0] for kind in kinds))
        return any(isinstance(x, Raise) for x in recorder.body)


RULES: dict[Any, list[Rule]] = {}


def define_recorded(function: Callable[..., Any], rule: Rule) -> None:
    RULES.setdefault(function, []).append(rule)
    define(function)(rule.typer)


def on_words(function: Function) -> Function:
    """Lets compiled code call a function that takes any arguments as symbols."""
    define_recorded(function, Rule(function, lambda *kinds: True))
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


def typed_run(run: Callable[..., Any], kinds: Sequence[types.Type], values: Sequence[Any]) -> Any:
    """NotImplemented if one of the values is no operand."""
    # A float has no words, and stands for itself so that it is refused as Python refuses it.
    pairs = zip(kinds, values, strict=True)
    try:
        return run(
            *(0.0 if isinstance(kind, types.Float | types.Complex) else x for kind, x in pairs)
        )
    except NotAnOperand:
        return NotImplemented
    except TypeError as error:
        raise TypingError(str(error)) from None


@lru_cache(4096)
def _typed(rule: Rule, kinds: tuple[types.Type, ...]) -> Typed:
    arguments = [fresh(kind, "operand") for kind in kinds]
    with recording() as recorder:
        value = typed_run(rule.run, kinds, [x for x, _ in arguments])
    if value is NotImplemented:
        return None
    result = kind_of(value, rule.ints)
    inputs, outputs = (
        tuple(x for _, words in arguments for x in words),
        tuple(words_of(result, value)),
    )

    def codegen(context: Context, builder: Builder, args: list[Value]) -> Value:
        given = [
            x for pair in zip(kinds, args, strict=True) for x in flattened(context, builder, *pair)
        ]
        if watcher := watcher_of(builder):
            watcher.before_scalars(
                builder.located_by,
                partial(rule.run, *(x for x, _ in arguments)),
                dict(zip(inputs, given, strict=True)),
            )
        program = Program(inputs, one_by_one(recorder.body, context.enable_boundscheck), outputs)
        words = programs.emit(
            builder, program, given, _widths(result), programs.raising(context, builder)
        )
        return assembled(context, builder, result, iter(words))

    return result, codegen


def _widths(kind: types.Type) -> list[int]:
    raw = held_as(kind)
    if isinstance(raw, types.BaseTuple):
        return [n for part in raw for n in _widths(part)]
    return [] if raw == types.none else [getattr(raw, "bitwidth", 8)]
