"""All that Numba freezes into a function's code: its source, and every global, closure variable,
module attribute and helper that it reaches, however deep."""

import enum
from collections.abc import Hashable
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from xxhash import xxh3_128_digest

from fxjit._values.base import Components, FixedPoint

_LIBRARIES = "builtins", "cmath", "fxjit", "math", "numba", "numpy", "operator", "random"


def fingerprint(thing: object) -> Any:
    """Equal for two things only if they compile alike. `as_text` of it is so in any process."""
    return _Reader().of(thing, frozenset())


def helpers_of(thing: object) -> list[Any]:
    """The dispatchers that it reaches."""
    (reader := _Reader()).of(thing, frozenset())
    return reader.dispatchers


def as_text(part: Any) -> str:
    if type(part) is tuple:
        return f"({','.join(map(as_text, part))})"
    if isinstance(part, type | FunctionType):
        return f"{part.__module__}.{part.__qualname__}"
    return (
        f"{part.co_filename}:{as_text(_source(part))}" if isinstance(part, CodeType) else repr(part)
    )


def _source(code: CodeType) -> tuple[Any, ...]:
    constants = tuple(
        tuple(sorted(map(repr, x))) if isinstance(x, frozenset) else x for x in code.co_consts
    )
    layout = (
        code.co_argcount,
        code.co_kwonlyargcount,
        code.co_flags,
        code.co_varnames,
        code.co_freevars,
    )
    return (
        code.co_code,
        constants,
        code.co_names,
        layout,
        code.co_firstlineno,
        code.co_linetable,
        code.co_exceptiontable,
    )


@lru_cache(4096)
def _names(code: CodeType) -> frozenset[str]:
    """Of its globals and of the attributes that it reads."""
    return frozenset(code.co_names).union(
        *(_names(x) for x in code.co_consts if isinstance(x, CodeType))
    )


def is_library(thing: Any) -> bool:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return (name or "").partition(".")[0] in _LIBRARIES


class _Reader:
    def __init__(self) -> None:
        self.seen: dict[Hashable, int] = {}
        self.dispatchers: list[Any] = []

    def of(self, x: Any, names: frozenset[str]) -> Any:
        """`names` are the attributes that may be read of a module."""
        if isinstance(x, FixedPoint):
            return x._format, self.of(x._raw, names)
        if x is None or type(x) in (int, str, bool, bytes):
            return type(x), x
        if isinstance(x, Dispatcher):
            self.dispatchers.append(x)
            options = sorted(map(repr, [*x.targetoptions.items(), *x.locals.items()]))
            fixed = () if x._can_compile else tuple(map(str, x.nopython_signatures))  # type: ignore[attr-defined]
            return (
                Dispatcher,
                self.of(x.py_func, names),
                tuple(options),
                fixed,
                getattr(x, "threads", None),
                getattr(x, "is_strict", False),
            )
        if isinstance(x, Components):
            return type(x), self.of(x._parts, names)
        if isinstance(x, tuple | list):
            return self.of(type(x), names), *(self.of(part, names) for part in x)
        if isinstance(x, np.ndarray | np.generic) and not x.dtype.hasobject:
            layout = x.flags.c_contiguous, x.flags.f_contiguous
            return (
                str(x.dtype),
                x.shape,
                layout,
                xxh3_128_digest(x.ravel().view(np.uint8).data),
            )
        if isinstance(x, float | complex):
            return repr(x)
        if isinstance(x, enum.Enum):
            return self.of(type(x), names), x.name
        if is_library(x) and not isinstance(x, dict | set):
            return x if isinstance(x, Hashable) else type(x)
        key = (id(x), names) if isinstance(x, ModuleType) else id(x)
        if key in self.seen:
            return self.seen[key]
        self.seen[key] = len(self.seen)
        return self.contents(x, names)

    def contents(self, x: Any, names: frozenset[str]) -> Any:
        if isinstance(x, FunctionType):
            return self.function(x)
        if isinstance(x, ModuleType):
            return tuple(
                (name, self.of(vars(x)[name], names)) for name in sorted(names & vars(x).keys())
            )
        if isinstance(x, enum.EnumType):
            members: Any = x.__members__
            return x, tuple((name, self.of(y.value, names)) for name, y in members.items())
        if hasattr(x, "class_type"):  # a jitclass
            methods = (
                x.class_type.jit_methods,
                x.class_type.jit_static_methods,
                *x.class_type.jit_props.values(),
            )
            return (
                x,
                str(x.class_type.struct),
                self.of([y for table in methods for y in table.values()], names),
            )
        if isinstance(x, type):
            return (
                x,
                getattr(x, "_fields", ()),
                self.of(tuple(getattr(x, "_field_defaults", {}).values()), names),
            )
        # `@vectorize` and `@intrinsic` keep their functions here.
        inner = getattr(getattr(x, "_dispatcher", x), "py_func", getattr(x, "_defn", None))
        return type(x), self.of(inner, names)

    def function(self, function: FunctionType) -> Hashable:
        code, scope = function.__code__, function.__globals__
        names = _names(code)
        found = [scope[name] for name in sorted(names) if name in scope]
        for cell in function.__closure__ or ():
            try:
                found.append(cell.cell_contents)
            except ValueError:  # not yet bound, which Numba will report
                found.append(None)
        found += function.__defaults__ or ()
        found += (function.__kwdefaults__ or {}).values()
        return code, code.co_filename, *(self.of(x, names) for x in found)
