"""What each kind of callee does."""

import inspect
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from types import FunctionType, MethodType
from typing import Any, NoReturn

import numpy as np

from fxjit._frontend.builtins import BUILTINS, IN_PRELUDE
from fxjit._frontend.context import sentence
from fxjit._frontend.helpers import Helpers
from fxjit._frontend.objects import (
    Bound,
    Definition,
    Helper,
    Native,
    is_frozen_dataclass,
    is_library,
    named,
    parts_in,
    understood,
    users_method,
)
from fxjit._frontend.operators import BINARY, UNARY
from fxjit._frontend.refusals import FLOAT_ADVICE, FLOATS
from fxjit._routines import library
from fxjit._routines.operations import forced, is_elementwise
from fxjit._values.format import Format
from fxjit._values.operands import NotAnOperand
from fxjit._values.records import Record

_TEXT = "uses text", "Portable code has f-strings, to print or to raise."
_ON_INTS = "gcd", "lcm", "isqrt", "comb", "factorial"  # in `math`

_signature = lru_cache(None)(inspect.signature)


def _may_be_known(callee: Any) -> bool:
    """Whether it is safe to look it up in a table."""
    is_data = isinstance(callee, tuple) or is_frozen_dataclass(callee)
    return callable(callee) and type(callee).__hash__ is not None and not is_data


def takes_expressions(callee: Any) -> bool:
    """Whether a call of it may join an operation on arrays that is not done yet."""
    if isinstance(callee, MethodType) and isinstance(callee.__self__, Format):
        return callee.__name__ in ("mul", "div")
    is_known = _may_be_known(callee) and callee not in BUILTINS and is_elementwise(callee)
    return is_known or isinstance(callee, Format)


class Calls(Helpers):
    def call(self, callee: Any, args: Sequence[Any], keywords: dict[str, Any] | None = None) -> Any:
        """The result may be an `Expression`, and so may the arguments if it `takes_expressions`."""
        keywords = keywords or {}
        match callee := understood(self.present(callee, message="None is not callable")):
            case Bound():
                return self.call(callee.function, [callee.owner, *args], keywords)
            case Definition():
                return self.expanded(
                    callee, self.bound(callee.signature, callee.scope.name, args, keywords)
                )
            case Helper():
                return self.call_helper(callee, args, keywords)
            case Native():
                return self._native(callee.name, callee.run, args, keywords)
            case Format():
                return self._native(str(callee), partial(library.convert, callee), args, keywords)
            case MethodType():
                return self._method(callee, args, keywords)
            case partial():
                given = {name: self.constant(x) for name, x in callee.keywords.items()} | keywords
                return self.call(callee.func, [*self.constant(callee.args), *args], given)
        if method := users_method(callee, "__call__"):
            return self.call(method, [callee, *args], keywords)
        result = self._library(callee, args, keywords) if _may_be_known(callee) else NotImplemented
        if result is not NotImplemented:
            return result
        if not isinstance(callee, FunctionType) or is_library(callee):
            self._refuse_call(callee, args)
        if callee.__globals__.get("_tuple_new") == tuple.__new__:  # a NamedTuple's `__new__`
            kind, *parts = self.bound(
                inspect.signature(callee), args[0].__name__, args, keywords
            ).values()
            return tuple.__new__(kind, parts)
        return self.call_helper(Helper(callee), args, keywords)

    def _refuse_call(self, callee: Any, args: Sequence[Any]) -> NoReturn:
        self.require_portable(callee, *args)
        name = getattr(callee, "__name__", None) or named(callee)
        module = (
            getattr(callee, "__module__", None) or type(getattr(callee, "__self__", 0)).__module__
        )
        if module in ("math", "cmath") and name not in _ON_INTS:
            self.refuse(FLOATS, FLOAT_ADVICE)
        if "random" in module:
            name = f"{'np.' * ('numpy' in module)}random.{name}"
            self.refuse(f"calls `{name}`, which is not portable", "Use an fx.Rng.")
        if callee in (set, frozenset, dict):
            self.refuse(f"uses a {name}", "Use an array that ints or enum members index.")
        if callee in (str, repr, format, chr):
            self.refuse(*_TEXT)
        if isinstance(callee, type) and module != "builtins":
            self.refuse(f"makes a {name}", "Make the class an @fx.struct, or a NamedTuple.")
        self.refuse(f"calls `{name}`, which is not portable")

    def _library(self, callee: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        name = getattr(callee, "__name__", "")
        if callee in IN_PRELUDE:
            return self.call(IN_PRELUDE[callee], args, keywords)
        if callee in BUILTINS:
            self.bound(_signature(BUILTINS[callee]), name, [self, *args], keywords)
            return BUILTINS[callee](self, *args, **keywords)
        if callee is np.where and len(args) == 1:
            return self._native(name, library.METHODS["nonzero"], list(map(forced, args)), keywords)
        if callee in library.FUNCTIONS:
            return self._native(name, library.FUNCTIONS[callee], args, keywords)
        if isinstance(callee, type):
            return self.construct(callee, args, keywords)
        if not (is_elementwise(callee) or callee is pow):
            return NotImplemented
        if callee in BINARY or callee in UNARY or isinstance(callee, FunctionType):
            args = list(self.bound(_signature(callee), name, args, keywords).values())
        elif keywords:
            self.refuse(f"gives keywords to `{name}`")
        run: Any = (
            self.binary if callee in BINARY else self.unary if callee in UNARY else self.operated
        )
        return run(callee, *args)

    def _native(
        self, name: str, run: Callable[..., Any], args: Sequence[Any], keywords: dict[str, Any]
    ) -> Any:
        args = list(map(self.for_routine, args))
        keywords = {x: self.with_contents(self.narrowed(y)) for x, y in keywords.items()}
        try:
            return run(*args, **keywords)
        except NotAnOperand as error:
            self.require_portable(*(given := list(parts_in((*args, *keywords.values())))))
            classes = [x for x in given if isinstance(x, type)]
            if "floats" in str(error) or any(
                issubclass(x, float | complex | np.inexact) for x in classes
            ):
                self.refuse(FLOATS, sentence(str(error)) or FLOAT_ADVICE)
            self.refuse(f"calls `{name}` in a way that is not portable", sentence(str(error)))

    def _method(self, method: MethodType, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        owner, name = method.__self__, method.__name__
        if owner is self:
            return method(*args, **keywords)
        if isinstance(owner, Format) and name in library.FORMAT_METHODS:
            return self._native(name, partial(library.FORMAT_METHODS[name], owner), args, keywords)
        if isinstance(owner, Format):
            advice = "Call it in Python, and pass the result."
            self.refuse(
                FLOATS if name == "from_float" else f"calls `{name}`, which is not portable", advice
            )
        if isinstance(owner, type) and issubclass(owner, Record):
            run = partial(library.record_at, owner) if name == "at" else method
            return self._native(name, library.typed(run), args, keywords)
        if isinstance(owner, type) and name == "_make" and method.__module__ == "collections":
            return self.call(tuple.__new__, [owner, *args], keywords)
        return self.call(method.__func__, [self.constant(owner), *args], keywords)
