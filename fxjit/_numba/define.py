"""Teaches Numba a function by emitting its instructions in place.

`@overload` would compile a small function for every operator and signature, tens of milliseconds
each, in every process.
"""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    Signature,
    infer_getattr,
    infer_global,
)
from numba.extending import NativeValue, lower_builtin, lower_getattr_generic, unbox

from fxjit._numba.native_values import Builder, Context, Value


class Refusal(TypingError):
    """One whose message says what to write instead."""


Codegen: TypeAlias = Callable[[Context, Builder, list[Value]], Value]
Typed: TypeAlias = tuple[types.Type, Codegen] | None  # None: these arguments are not ours
Typer: TypeAlias = Callable[..., Typed]


def define(
    function: Callable[..., Any], like: Callable[..., Any] | None = None
) -> Callable[[Typer], Typer]:
    """Decorates a function from argument types to the result's type and the code that makes it.
    Keywords are those of `like`, or else of `function`."""

    def register(typer: Typer) -> Typer:
        class Template(AbstractTemplate):
            key = function
            prefer_literal = True

            def generic(self, args: tuple[types.Type, ...], kws: dict[str, Any]) -> Signature:
                return called(like or function, typer, args, kws)

            def get_impl_key(self, signature: Signature) -> Callable[..., Any]:
                return lower

        lower = partial(_generate, typer)
        infer_global(function, types.Function(Template))
        lower_builtin(lower, types.VarArg(types.Any))(lower)
        if global_compiler_lock.is_locked():  # typing `fx.q16.mul` may be what has imported it
            cpu_target.typing_context.refresh()
        return typer

    return register


def method(function: Callable[..., Any], typer: Typer) -> Callable[[types.Type], Typed]:
    """From the type of an object to that of `function`, bound to it."""

    class Template(AbstractTemplate):
        key = function
        prefer_literal = True

        def generic(self, args: tuple[types.Type, ...], kws: dict[str, Any]) -> Signature:
            signature = called(function, typer, (self.this, *args), kws)
            return signature and as_method(signature)

    lower_builtin(function, types.VarArg(types.Any))(partial(_generate, typer))
    return lambda kind: (types.BoundFunction(Template, kind), lambda c, b, args: args[0])


def as_method(signature: Signature) -> Signature:
    if signature.pysig is not None:
        return signature.as_method()
    return Signature(signature.return_type, signature.args[1:], signature.args[0])


def called(
    function: Callable[..., Any], typer: Typer, args: tuple[types.Type, ...], kws: dict[str, Any]
) -> Signature:
    """`function` tells the keywords. One that is skipped has its default."""
    if not kws:
        return _signature(typer, args)
    if not inspect.isfunction(function):
        return None
    parameters, named = list(inspect.signature(function).parameters.values()), dict(kws)
    for parameter in parameters[len(args) :]:
        is_there = parameter.name in named or parameter.default is not parameter.empty
        if named and is_there and parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            args = *args, named.pop(parameter.name, types.Omitted(parameter.default))
        else:
            break
    signature = None if named else _signature(typer, args)
    return signature and signature.replace(pysig=_leading(function, signature))


def _leading(function: Callable[..., Any], signature: Signature) -> inspect.Signature:
    """Without the parameters that were left to their defaults."""
    parameters = list(inspect.signature(function).parameters.values())
    return inspect.Signature(parameters[: len(signature.args)])


def define_attributes(owner: type[types.Type]) -> Callable[[Typer], Typer]:
    """As `define`, for a function from the owner's type and an attribute's name."""

    def register(typer: Typer) -> Typer:
        @infer_getattr
        class Template(AttributeTemplate):
            key = owner

            def generic_resolve(self, kind: types.Type, name: str) -> types.Type:
                typed = typer(kind, name)
                return typed and typed[0]

        @lower_getattr_generic(owner)
        def lower(context: Context, builder: Any, kind: types.Type, value: Any, name: str) -> Any:
            typed = typer(kind, name)
            assert typed is not None
            return typed[1](context, builder, [value])

        return typer

    return register


def delegate(function: Callable[..., Any], *kinds: types.Type) -> tuple[types.Type, Codegen]:
    """A call of a function that Numba already knows."""
    callee = cpu_target.typing_context.resolve_value_type(function)
    found = callee.get_call_type(cpu_target.typing_context, kinds, {})

    def codegen(context: Context, builder: Builder, args: list[Value]) -> Value:
        cast = [context.cast(builder, *each) for each in zip(args, kinds, found.args, strict=True)]
        return context.get_function(callee, found)(builder, cast)

    return found.return_type, codegen


def constant(kind: types.Type, value: object) -> Typed:
    return kind, lambda context, builder, args: context.get_constant_generic(builder, kind, value)


class CallableConstant(types.Callable, types.Dummy):
    """The type of one callable object, which compiled code knows entirely from its type."""

    like: Any = None  # a function with its keywords

    def typer(self, *args: types.Type) -> Typed:
        raise NotImplementedError

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Signature:
        return called(self.like, self.typer, args, kws)

    def get_call_signatures(self) -> tuple[tuple[()], bool]:
        return (), True

    def get_impl_key(self, signature: Signature) -> "CallableConstant":
        return _lowering_key(self)


@unbox(CallableConstant)
def _unbox(kind: CallableConstant, value: Value, c: Any) -> NativeValue:
    return NativeValue(c.context.get_dummy_value())


@cache
def _lowering_key(callee: CallableConstant) -> CallableConstant:
    lower_builtin(callee, types.VarArg(types.Any))(partial(_generate, callee.typer))
    return callee


def _signature(typer: Typer, args: tuple[types.Type, ...]) -> Signature:
    typed = typer(*args)
    return typed and Signature(typed[0], args, None)


def _generate(
    typer: Typer, context: Context, builder: Builder, signature: Signature, args: Any
) -> Value:
    typed = typer(*signature.args)
    assert typed is not None
    return typed[1](context, builder, list(args))
