"""All that Numba freezes into a function's code: its source, and every global, closure variable,
module attribute and helper that it reaches, however deep."""

import dataclasses
import dis
import enum
import sys
from collections.abc import Hashable
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.dufunc import DUFunc
from xxhash import xxh3_128_digest

from fxjit._values.base import Components, FixedPoint

_LIBRARIES = "builtins", "cmath", "fxjit", "math", "numba", "numpy", "operator", "random"


def fingerprint(thing: object) -> Any:
    """Equal for two things only if they compile alike."""
    return Reading(thing).fingerprint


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
def _names(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """Of its globals, and of all the attributes that it may read."""
    steps = dis.get_instructions(code)
    scope = frozenset(x.argval for x in steps if x.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    names = frozenset(code.co_names).union(x for x in code.co_consts if isinstance(x, str))
    inner = [_names(x) for x in code.co_consts if isinstance(x, CodeType)]
    return scope.union(*(x for x, _ in inner)), names.union(*(x for _, x in inner))


def _package(thing: Any) -> str:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return str(name).partition(".")[0]


def is_library(thing: Any) -> bool:
    return _package(thing) in _LIBRARIES


def is_ours(thing: Any) -> bool:
    is_named = isinstance(thing, ModuleType | FunctionType | type)
    return _package(thing if is_named else type(thing)) == "fxjit"


class Reading:
    """If it `is_whole`, `as_text` of its fingerprint tells code apart in any process."""

    def __init__(self, thing: object) -> None:
        self.is_whole, self.uses_fxjit = True, False
        self.names: set[str] = set()  # that any of its code reads
        self.reached: dict[int, Any] = {}  # by id: functions, classes and modules
        self.order: dict[int, int] = {}
        self.fingerprint = self._of(thing), self._attributes()

    def _attributes(self) -> Hashable:
        """A module can be handed on, so any of the code may read any of them."""
        found: dict[tuple[int, str], Any] = {}
        while new := [
            (self.order[key], name, x)
            for key, x in self.reached.items()
            if isinstance(x, ModuleType) and key in self.order
            for name in sorted(self.names & vars(x).keys())
            if (self.order[key], name) not in found
        ]:
            found |= {(n, name): self._of(vars(module)[name]) for n, name, module in new}
        return tuple(found.items())

    def _of(self, x: Any) -> Any:
        self.uses_fxjit |= is_ours(x)
        if isinstance(x, FixedPoint):
            return x._format, self._of(x._raw)
        if x is None or x is ... or type(x) in (int, str, bool, bytes, range):
            return type(x), x
        if isinstance(x, Components):
            return type(x), self._of(x._parts)
        if isinstance(x, slice):
            return slice, self._of((x.start, x.stop, x.step))
        if isinstance(x, tuple | list):
            return self._of(type(x)), *map(self._of, x)
        if isinstance(x, np.ndarray | np.generic) and not x.dtype.hasobject:
            layout = x.flags.c_contiguous, x.flags.f_contiguous
            return str(x.dtype), x.shape, layout, xxh3_128_digest(x.ravel().view(np.uint8).data)
        if isinstance(x, enum.Enum):
            return self._of(type(x)), x.name
        if isinstance(x, float | complex | np.dtype):
            return repr(x)
        self.reached[id(x)] = x
        is_numpys = isinstance(x, np.ufunc) and getattr(np, x.__name__, None) is x
        is_own_code = isinstance(x, Dispatcher | DUFunc)
        if (
            (is_library(x) or is_numpys or _package(x) in sys.stdlib_module_names)
            and isinstance(x, Hashable)
            and not is_own_code
        ):
            return x
        if id(x) in self.order:
            return self.order[id(x)]
        self.order[id(x)] = len(self.order)
        return self._contents(x)

    def _contents(self, x: Any) -> Any:
        if isinstance(x, FunctionType):
            return self._function(x)
        if isinstance(x, Dispatcher):
            options = sorted(map(repr, [*x.targetoptions.items(), *x.locals.items()]))
            fixed = () if x._can_compile else tuple(map(str, x.nopython_signatures))  # type: ignore[attr-defined]
            ours = repr(getattr(x, "options", None))
            return Dispatcher, self._of(x.py_func), tuple(options), fixed, ours
        if isinstance(x, DUFunc):  # `@vectorize`
            options = sorted(map(repr, x.targetoptions.items()))
            loops = tuple(x.types), x._frozen, repr(x.identity)
            return DUFunc, self._of(x._dispatcher.py_func), tuple(options), loops
        if isinstance(x, ModuleType):
            self.is_whole &= type(x) is ModuleType and "__getattr__" not in vars(x)
            return ModuleType
        if isinstance(x, enum.EnumType):
            members: Any = x.__members__
            methods = [
                getattr(y, "fget", y)
                for y in vars(x).values()
                if isinstance(y, FunctionType | property) and not is_library(y)
            ]
            return (
                x,
                tuple((name, self._of(y.value)) for name, y in members.items()),
                self._of(methods),
            )
        if isinstance(x, type) and (kind := getattr(x, "class_type", None)):  # a jitclass
            tables = kind.jit_methods, kind.jit_static_methods, *kind.jit_props.values()
            return x, str(kind.struct), self._of([y for table in tables for y in table.values()])
        if isinstance(x, type):
            defaults = tuple(getattr(x, "_field_defaults", {}).values())
            own = [y for kind in x.__mro__ if not is_library(kind) for y in vars(kind).values()]
            methods = [getattr(y, "fget", None) or getattr(y, "__func__", y) for y in own]
            parts = [
                y
                for y in methods
                if isinstance(y, FunctionType | Dispatcher) and y.__code__.co_filename[0] != "<"
            ]
            named = {
                name: y
                for name, y in vars(x).items()
                if name[0] != "_"
                and name not in getattr(x, "_fields", ())
                and not hasattr(y, "__get__")
            }
            return x, getattr(x, "_fields", ()), self._of((defaults, parts, named))
        if type(x) is dict:
            return dict, self._of(list(x.items()))
        if dataclasses.is_dataclass(x):
            return self._of((type(x), [getattr(x, y.name) for y in dataclasses.fields(x)]))
        self.is_whole = False
        return type(x), id(x)

    def _function(self, function: FunctionType) -> Hashable:
        code, scope = function.__code__, function.__globals__
        own_globals, names = _names(code)
        self.names |= names
        self.uses_fxjit |= any(map(is_ours, list(scope.values())))  # as its `@overload` may
        found = [scope[name] for name in sorted(own_globals) if name in scope]
        for cell in function.__closure__ or ():
            try:
                found.append(cell.cell_contents)
            except ValueError:  # not yet bound, which Numba will report
                found.append(None)
        found += function.__defaults__ or ()
        found += (function.__kwdefaults__ or {}).values()
        return code, code.co_filename, *map(self._of, found)
