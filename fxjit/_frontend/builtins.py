"""Python's own functions, and the classes that portable code may call."""

import heapq
import math
import operator
from collections.abc import Callable, Sequence
from decimal import Decimal
from enum import Enum, Flag, FlagBoundary
from fractions import Fraction
from functools import partial, reduce
from typing import Any, cast

import numpy as np

from fxjit._frontend import prelude
from fxjit._frontend.containers import Containers
from fxjit._frontend.objects import (
    Indexed,
    Lazy,
    Mapping,
    Super,
    class_of,
    is_library,
    named,
    users_method,
)
from fxjit._frontend.operators import Operators
from fxjit._frontend.refusals import FLOAT_ADVICE, FLOATS
from fxjit._frontend.text import Deferred, is_constant
from fxjit._ir.division import nonzero
from fxjit._ir.function import HostCall
from fxjit._ir.node import Int, bounds
from fxjit._ir.primitives import minimum, select, wrap
from fxjit._ir.program import Error
from fxjit._ir.structure import MOST_COUNT
from fxjit._routines import integers, library
from fxjit._routines.explaining import int64s
from fxjit._routines.integers import INT64, UINT64, Integer, Member, integer, truth
from fxjit._routines.operations import forced
from fxjit._routines.types import Maybe, Range, type_of
from fxjit._routines.views import View
from fxjit._values.format import Format
from fxjit._values.records import Record

_ZERO_STEP = Error(ValueError, ("range() arg 3 must not be zero",))
_EVALUATED = Fraction, Decimal, Format, np.dtype, np.iinfo  # where their arguments are constants


class Builtins(Operators):
    def _len(self, x: Any, /) -> Any:
        return Integer(self.length(x))

    def _bool(self, x: Any = False, /) -> Any:
        return truth(self.truth(x))

    def _int(self, x: Any = 0, /) -> Any:
        return self.converted_by("__int__", int, x)

    def converted_by(self, name: str, function: Any, x: Any) -> Any:
        if method := users_method(x := self.present(x), name):
            return self.call(method, [x])
        return self.operated(int if integer(x) else function, x)

    def _range(self, first: Any, /, *more: Any) -> Range:
        given = [self.present(x) for x in (first, *more)]
        ends = [self.index(x, "an end of a range") for x in given]
        start, stop, step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1)[: max(3, len(ends))]
        self.recorder.raise_if(step == 0, _ZERO_STEP)
        is_wide = any(cast(Integer, integer(x)).dtype == UINT64 for x in given[:2])
        is_unsigned = is_wide and min(bounds(start)[0], bounds(stop)[0]) >= 0
        return Range(start, stop, nonzero(step), UINT64 if is_unsigned else INT64)

    def _slice(self, first: Any, /, *more: Any) -> slice:
        given = slice(*map(self.narrowed, (first, *more)))

        def end(x: Any, usual: Int) -> Any:
            """`usual` is as good as None."""
            if type(x) is Maybe:
                return Integer(select(x.is_there, self.index(x.value), usual))
            return x if x is None else Integer(self.index(x, "an end of a slice"))

        step = end(given.step, 1)
        is_back = step.node < 0 if step else 0
        farthest = select(is_back, MOST_COUNT, 0), select(is_back, -MOST_COUNT, MOST_COUNT)
        return slice(end(given.start, farthest[0]), end(given.stop, farthest[1]), step)

    def _indexed(self, x: Any, what: str) -> Indexed:
        if isinstance(items := self.iterator(x), Lazy):
            self.refuse(f"gives a generator to `{what}`", "Write a list comprehension.")
        return items

    def _zip(self, *iterables: Any, strict: Any = False) -> Any:
        sources = [self._indexed(x, "zip") for x in iterables]

        def count(n: Int) -> Int:
            return reduce(minimum, (x.count(n) for x in sources)) if sources else 0

        def item(n: Int) -> Any:
            return tuple([x.item(n) for x in sources])

        traits = any(x.is_over_tuple for x in sources), any(x.is_mixed for x in sources)
        pairs = self.begun(Indexed(count, item, *traits))
        if strict is False:
            return pairs
        differ = reduce(operator.or_, (x.count(0) != count(0) for x in sources), 0)
        return self.call(prelude.strictly, [pairs, truth(self.truth(strict) & differ)])

    def _enumerate(self, iterable: Any, start: Any = 0) -> Any:
        first, items = self.index(start), self.iterator(iterable)
        if isinstance(items, Lazy):
            return self.call(prelude.numbered, [self.begun(items), Integer(first)])
        numbers = Indexed(items.count, lambda n: Integer(wrap(first + n, 64)))
        return self._zip(self.begun(numbers), self.begun(items))

    def _reversed(self, x: Any, /) -> Any:
        if isinstance(x, Indexed | Lazy) or users_method(x, "__reversed__"):
            self.refuse_to("reverses", x)
        items = self._indexed(x, "reversed")
        length = items.count(0)

        def count(n: Int) -> Int:
            now = items.count(n)
            return length if now is length else select(length - n <= now, length, 0)

        def item(n: Int) -> Any:
            return items.item(length - 1 - n & MOST_COUNT)

        return self.begun(Indexed(count, item, items.is_over_tuple, items.is_mixed))

    def _iter(self, x: Any, /) -> Any:
        return self.begun(self.iterator(x))

    def _next(self, x: Any, /, *default: Any) -> Any:
        if not isinstance(x, Indexed | Lazy):
            self.reject(f"{named(x)} is not an iterator", "Write next(iter(x)).")
        return self.call(prelude.first_of, [x, *default])

    def _tuple(self, iterable: Any = (), /) -> Any:
        return tuple(self.unpacked(iterable))

    def _new_tuple(self, kind: Any, iterable: Any = (), /) -> Any:
        return tuple.__new__(
            kind, self.unpacked(iterable, len(kind._fields) if hasattr(kind, "_fields") else None)
        )

    def _extreme(self, *args: Any, key: Any = None, beats: Any, **default: Any) -> Any:
        if not args or default.keys() - ({"default"} if len(args) == 1 else set()):
            self.reject(
                "min and max take one iterable, `key` and `default`; or several values and `key`"
            )
        items = args if len(args) > 1 else self.present(args[0])
        if isinstance(items, View) and items.ndim == 1 and key is None and not default:
            return library.METHODS["min" if beats is operator.lt else "max"](items)
        if type(items) is not tuple or not items or key is not None:
            return self.call(prelude.extreme, [beats, items, key], default)

        def better(a: Any, b: Any) -> Any:
            return self.selected(self.truth(self.binary(beats, b, a)), b, a)

        return reduce(better, map(self.present, items))

    def _divmod(self, a: Any, b: Any, /) -> Any:
        return tuple([forced(self.binary(x, a, b)) for x in (operator.floordiv, operator.mod)])

    def _isinstance(self, x: Any, kinds: Any, /) -> Any:
        return truth(self.is_instance(x, kinds))

    def is_instance(self, x: Any, kinds: Any) -> Int:
        if type(x := self.narrowed(x)) is Maybe:
            return select(
                x.is_there, self.is_instance(x.value, kinds), issubclass(type(None), kinds)
            )
        classes = [class_of(x)]
        if isinstance(x, Integer) and x.origin == "either":
            classes.append(x.dtype.type)
        if len(answers := {issubclass(y, kinds) for y in classes}) > 1:
            self.refuse("asks for the class of an int that may be Python's or NumPy's")
        return answers.pop()

    def _type(self, x: Any, /) -> type:
        if integer(x := self.present(x)) and not isinstance(x, Member | Enum):
            self.refuse("asks for the class of an int", "Write isinstance(x, int).")
        return class_of(x)

    def _super(self, *args: Any) -> Super:
        if args:
            return Super(*args)
        frame, function = self.frame, self.frame.definition.function
        first = next(iter(frame.definition.signature.parameters))
        cell = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        return Super(cell["__class__"].cell_contents, self.state[frame, first])

    def _print(self, *args: Any, **keywords: Any) -> None:
        call = self.deferred(print, args, keywords)
        if not self.options.stands_alone:
            kind: Any = type_of(call)
            self.recorder.add(HostCall(1, kind, int64s(kind, call), self.recorder.line))

    def deferred(self, function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Deferred:
        call = Deferred(function, self.with_contents((*args, *keywords.values())), tuple(keywords))
        type_of(call)  # which refuses what cannot be handed to Python
        return call

    def _get(self, mapping: Mapping, key: Any, default: Any = None, /) -> Any:
        return self.looked_up(mapping, key, default)

    def construct(self, kind: type, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """NotImplemented for a class that portable code does not have."""
        if issubclass(kind, BaseException):
            return self.deferred(kind, args, keywords)
        if issubclass(kind, tuple):
            made = self.call(kind.__new__, [kind, *args], keywords)
            if isinstance(made, kind) and (initialize := users_method(made, "__init__")):
                self.call(initialize, [made, *args], keywords)
            return made
        if issubclass(kind, Record):
            self.require_portable(*args)
            return library.typed(kind)(*map(self.for_routine, args), **keywords)
        if issubclass(kind, float | complex | np.inexact):
            self.refuse(FLOATS, FLOAT_ADVICE)
        if kind in _EVALUATED and is_constant(call := self.deferred(kind, args, keywords)):
            return call.result()
        if len(args) == 1 and not keywords and issubclass(kind, Enum):
            return self._enum_member(kind, self.present(args[0]))
        if len(args) == 1 and not keywords and issubclass(kind, np.integer | np.bool_):
            x, dtype = self.present(args[0]), np.dtype(np.dtype(kind).str)
            if isinstance(x, View) and not x.format:
                return library.METHODS["astype"](x, dtype)
            if own := integer(x):
                return Integer(integers.cast(own.node, dtype), dtype, "numpy")
            self.refuse_to(f"casts to {dtype}", x)
        return NotImplemented

    def _enum_member(self, kind: Any, x: Any) -> Any:
        if class_of(x) is kind:
            return x
        self.require_portable(*kind)
        value = Integer(self.index(x, f"a {kind.__name__}'s value"))
        values = sorted({y.value for y in kind.__members__.values()})
        boundary = kind._boundary_ if issubclass(kind, Flag) else FlagBoundary.STRICT
        is_usual = boundary in (FlagBoundary.STRICT, FlagBoundary.KEEP)
        if not (is_usual and is_library(kind._missing_.__func__)):
            self.refuse(f"makes a {kind.__name__}, which has a rule of its own for other values")
        if isinstance(value.node, int) and value.node in values:
            return kind(value.node)
        if issubclass(kind, Flag):
            defined = reduce(operator.or_, values, 0)
            return self.call(
                prelude.flag_member, [kind, value, defined, boundary is FlagBoundary.KEEP]
            )
        is_dense = values and values[-1] - values[0] == len(values) - 1
        own = Range(values[0], values[-1] + 1, 1) if is_dense else tuple(values)
        return self.call(prelude.enum_member, [kind, value, own])


def _rounded(name: str, function: Any) -> Callable[..., Any]:
    return lambda self, x, /: self.converted_by(name, function, x)


_FUNCTIONS = len, iter, next, divmod, isinstance, print, dict.get
_CLASSES = bool, int, range, slice, zip, enumerate, reversed, tuple, type, super

# Each takes the interpreter first.
BUILTINS: dict[Any, Callable[..., Any]] = {
    **{x: getattr(Builtins, f"_{x.__name__}") for x in (*_FUNCTIONS, *_CLASSES)},
    **{getattr(list, x): getattr(Containers, x) for x in ("append", "pop", "clear")},
    **dict.fromkeys((list, list.copy), Containers.list_of),
    **{x: _rounded(f"__{x.__name__}__", x) for x in (round, math.floor, math.ceil, math.trunc)},
    min: partial(Builtins._extreme, beats=operator.lt),
    max: partial(Builtins._extreme, beats=operator.gt),
    tuple.__new__: Builtins._new_tuple,
    dict.keys: lambda self, x, /: tuple(x.items),
    dict.values: lambda self, x, /: tuple(x.items.values()),
    dict.items: lambda self, x, /: tuple(x.items.items()),
    operator.getitem: Containers.item,
    operator.index: lambda self, x, /: Integer(self.index(x)),
    operator.truth: Builtins._bool,
    operator.not_: lambda self, x, /: truth(self.truth(x) ^ 1),
    cast: lambda self, kind, x, /: x,
}
# Each of these is interpreted in its place.
IN_PRELUDE = {
    sum: prelude.sum_of,
    any: prelude.any_of,
    all: prelude.all_of,
    sorted: prelude.sorted_list,
    heapq.heappush: prelude.heappush,
    heapq.heappop: prelude.heappop,
    heapq.heapify: prelude.heapify,
}
