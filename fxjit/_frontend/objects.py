"""What a name can hold while code is compiled, beside the values of `_routines/types.py`."""

from __future__ import annotations

import dataclasses
import inspect
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import singledispatch
from types import FunctionType
from typing import Any, ClassVar, NoReturn

import numpy as np

from fxjit._frontend.refusals import FLOAT_ADVICE, FLOATS
from fxjit._frontend.scopes import Scope
from fxjit._ir.node import Int, next_serial
from fxjit._routines.generators import Generator
from fxjit._routines.integers import BOOL, Integer, Member
from fxjit._routines.lists import Buffer, Known
from fxjit._routines.references import Reference
from fxjit._routines.types import HasNoType, Loaded, Maybe, Range, Type, parts_of, type_of
from fxjit._routines.views import View
from fxjit._settings import PACKAGE
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.rng import Rng

_STANDARD_LIBRARY = os.path.dirname(os.__file__)


@dataclass(eq=False)
class Opaque:
    """It may refer to nodes, but cannot be taken apart into them."""

    what: ClassVar[str] = "a function"
    born: int = field(default_factory=next_serial, kw_only=True)


@type_of.register
def _(x: Opaque) -> NoReturn:
    raise HasNoType(x)


@dataclass(eq=False)
class Definition(Opaque):
    """A function to interpret. An inner one has the `parent` frame that made it, and the
    `function` around it, for its globals."""

    scope: Scope
    function: FunctionType
    signature: inspect.Signature
    parent: Any = None
    raises_on_zero: bool = True


@dataclass(frozen=True)
class Helper:
    """A Python function, as a decorator has it compiled. `casts` gives, for the types of the
    arguments, the dtype that each int among them is cast to, and then the result."""

    function: FunctionType
    threads: int | None = None
    raises_on_zero: bool = True
    casts: Callable[..., Sequence[np.dtype[Any] | None]] | None = None


@dataclass(frozen=True)
class Native:
    """A routine, which is run on the values of compiled code."""

    run: Callable[..., Any]
    name: str = ""


@dataclass(eq=False)
class Bound(Opaque):
    function: Any
    owner: Any


@dataclass(eq=False)
class Super(Opaque):
    kind: type
    owner: Any


@dataclass(eq=False)
class LocalList(Opaque):
    """The state has its contents, under this key."""

    what = "a list"


@dataclass(eq=False)
class Mapping(Opaque):
    """A dict that does not change, and whose keys are constants."""

    what = "a dict"
    items: dict[Any, Any]


@dataclass(eq=False)
class Indexed(Opaque):
    """An iterator that goes on while its position n is below `count(n)`. Like a `Lazy`, it is a key
    of the state until a loop takes it."""

    what = "an iterator"
    count: Callable[[Int], Int]
    item: Callable[[Int], Any]
    is_over_tuple: bool = False
    is_mixed: bool = False  # its items have no one type, so a loop over it is unrolled


@dataclass(eq=False)
class Lazy(Opaque):
    """A generator that has not begun."""

    what = "a generator"
    definition: Definition
    arguments: dict[str, Any]


@dataclass(eq=False)
class Foreign(Opaque):
    """Something that portable code may not use."""

    cause: str
    advice: str = ""


@dataclass(frozen=True)
class Operator:
    """As it is applied to operands of these types."""

    function: Any
    kinds: tuple[Type, ...]


@singledispatch
def understood(callee: Any) -> Any:
    """`fxjit._numba` registers what Numba's own objects stand for, and what users' `@overload`s
    make `Foreign`."""
    return callee


def class_of(x: Any) -> type:
    """As Python would have it."""
    match x:
        case Integer():
            return x.dtype.type if x.origin == "numpy" else bool if x.dtype == BOOL else int
        case Member():
            return x.kind
        case Reference():
            return x.layout.kind  # type: ignore[no-any-return]
        case View():
            return FixedArray if x.format else np.ndarray
    return CLASSES.get(type(x), type(x))


CLASSES: dict[type, type] = {Loaded: Fixed, Generator: Rng, Range: range, Mapping: dict}
CLASSES |= dict.fromkeys((Known, Buffer, LocalList), list)


def is_frozen_dataclass(x: Any) -> bool:
    is_users = dataclasses.is_dataclass(x) and not type(x).__module__.startswith("fxjit.")
    return is_users and x.__dataclass_params__.frozen


def with_parts(x: Any, change: Callable[[Any], Any]) -> Any:
    """Changes it; or if it is a tuple or may be None, whatever is inside."""
    if isinstance(x, tuple):
        parts = [with_parts(y, change) for y in parts_of(x)]
        is_same = all(a is b for a, b in zip(parts, parts_of(x), strict=True))
        return x if is_same else tuple.__new__(type(x), parts)
    if isinstance(x, Maybe):
        return x if (inner := with_parts(x.value, change)) is x.value else replace(x, value=inner)
    return change(x)


def parts_in(x: Any) -> Iterator[Any]:
    """Those that `with_parts` changes."""
    if isinstance(x, tuple):
        for part in parts_of(x):
            yield from parts_in(part)
    else:
        yield from parts_in(x.value) if isinstance(x, Maybe) else (x,)


def named(x: Any) -> str:
    """Such as "an int"."""
    try:
        return str(type_of(x))
    except (HasNoType, TypeError):
        return getattr(x, "what", None) or f"a {class_of(x).__name__}"


def why_foreign(x: Any) -> tuple[str, str] | None:
    """The cause and the advice, if portable code cannot hold such a thing at all."""
    item = x.dtype.type if isinstance(x, np.ndarray) else type(x)
    if issubclass(item, float | complex | np.inexact):
        return FLOATS, FLOAT_ADVICE
    if isinstance(x, Foreign):
        return x.cause, x.advice
    if isinstance(x, np.ndarray):
        return f"uses an array of {x.dtype}", "Use arrays of values, ints or bools."
    if isinstance(x, set | frozenset):
        return "uses a set", "Use an array of bools, or a tuple of constants."
    if isinstance(x, Enum) and not all(isinstance(y.value, int) for y in type(x)):
        return "uses an enum whose values are not ints", "Give its members ints, as auto() does."
    return None


def is_library(function: FunctionType) -> bool:
    """Whether it is Python's, NumPy's or Numba's own. A user's module may have the name of one."""
    package, file = (
        str(function.__globals__.get("__name__")).partition(".")[0],
        function.__code__.co_filename,
    )
    is_standard = package in sys.stdlib_module_names and file.startswith((_STANDARD_LIBRARY, "<"))
    return is_standard or package in ("numba", "numpy", "scipy")


def users_method(x: Any, name: str) -> Any:
    """What the user has written under that name in its class, or None. The methods of structs and
    `List`s count too."""
    member = next((vars(y)[name] for y in class_of(x).__mro__ if name in vars(y)), None)
    function = getattr(member, "py_func", member)
    if not isinstance(function, FunctionType) or is_library(function):
        return None
    file = function.__code__.co_filename
    return (
        None
        if (file.startswith(PACKAGE) and not isinstance(x, Reference))
        or (file == "<string>" and dataclasses.is_dataclass(x))
        else member
    )
