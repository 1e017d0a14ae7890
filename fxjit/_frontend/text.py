"""Text and exceptions, which Python makes when they are needed: to print, or to raise."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from fxjit._ir.node import Int, Node
from fxjit._routines.boxing import boxer, to_python
from fxjit._routines.types import Type, type_of


@dataclass(frozen=True, eq=False)
class Deferred:
    """A call for Python to make. The last of its arguments have the `keywords`."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    keywords: tuple[str, ...] = ()

    def result(self) -> Any:
        """Once ints have taken the place of its nodes."""
        args = [x.result() if type(x) is Deferred else x for x in to_python(self.args)]
        count = len(args) - len(self.keywords)
        return self.function(*args[:count], **dict(zip(self.keywords, args[count:], strict=True)))


@dataclass(frozen=True)
class DeferredType(Type):
    function: Callable[..., Any]
    args: Type
    keywords: tuple[str, ...]

    def __str__(self) -> str:
        return "an exception" if isinstance(self.function, type) else "text"

    def leaves(self, name: str) -> list[Node]:
        return self.args.leaves(name)

    def build(self, nodes: Iterator[Int]) -> Any:
        return Deferred(self.function, self.args.build(nodes), self.keywords)

    def flatten(self, value: Any) -> list[Int]:
        return self.args.flatten(value.args)

    def __call__(self, *int64s: int) -> Any:
        """As compiled code calls it."""
        return boxer(self)(int64s, lambda view: None).result()


type_of.register(Deferred)(lambda x: DeferredType(x.function, type_of(x.args), x.keywords))


def concatenated(*parts: str) -> str:
    return "".join(parts)


def formatted(value: Any, conversion: int, spec: str) -> str:
    """One field of an f-string."""
    convert: Any = {ord("s"): str, ord("r"): repr, ord("a"): ascii}.get(conversion, lambda x: x)
    return format(convert(value), spec)


def is_constant(x: Any) -> bool:
    return not any(isinstance(y, Node) for y in type_of(x).flatten(x))


def outline(x: Any) -> Any:
    """As far as it is known while compiling, with "..." for the rest."""
    if is_constant(x):
        return x.result() if type(x) is Deferred else to_python(x)
    return (
        concatenated(*map(outline, x.args))
        if getattr(x, "function", None) is concatenated
        else "..."
    )
