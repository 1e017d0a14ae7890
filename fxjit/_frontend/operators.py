"""Operators and truth. What Python would leave to a class's own method is left to it here."""

import operator
from contextlib import suppress
from enum import Enum, Flag, FlagBoundary
from functools import partial, reduce
from typing import Any

import numpy as np

from fxjit._frontend import prelude
from fxjit._frontend.containers import MOST_KNOWN, Containers
from fxjit._frontend.objects import (
    LocalList,
    Mapping,
    Opaque,
    Operator,
    class_of,
    named,
    understood,
    users_method,
)
from fxjit._frontend.refusals import FLOATS
from fxjit._frontend.text import Deferred
from fxjit._ir.division import machine_divide
from fxjit._ir.node import Int
from fxjit._ir.primitives import select
from fxjit._routines import integers, library
from fxjit._routines.generators import Generator
from fxjit._routines.integers import BOOL, COMPARISONS, Integer, Member, integer, truth
from fxjit._routines.lists import Buffer, Known
from fxjit._routines.operations import IN_PLACE, SPELLINGS, Expression, forced, operate
from fxjit._routines.types import HasNoType, Loaded, Maybe, Range, bare, parts_of, type_of
from fxjit._routines.ufuncs import UFUNCS
from fxjit._routines.views import View
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.operands import NotAnOperand
from fxjit._values.records import Record

BINARY = {*IN_PLACE, *IN_PLACE.values(), *COMPARISONS}
UNARY = {operator.neg, operator.pos, operator.invert, abs}

_EQUALITY = operator.eq, operator.ne
_BITWISE = operator.and_, operator.or_, operator.xor
_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}
_LONGEST_TUPLE = 1024
_PLAIN = Fixed | Loaded | Integer | Member | Enum | int | np.integer | str
_NUMBERS = Fixed | Loaded | Record | View | Expression


def _name(function: Any) -> str:
    return function.__name__.strip("_")  # type: ignore[no-any-return]


def _is_number(x: Any) -> bool:
    return isinstance(x, _NUMBERS) or integer(x) is not None


def _is_sequence(x: Any) -> bool:
    return isinstance(x, tuple | LocalList)


def _member(x: Any) -> Member | None:
    if isinstance(x, Enum) and isinstance(x.value, int):
        return Member(type(x), x.value)
    return x if isinstance(x, Member) else None


def _are_plain(*values: Any) -> bool:
    """Whether to compare them has no effect, so that it may be done where Python would not."""
    has_methods = any(users_method(x, f"__{name}__") for x in values for name in _MIRRORED)
    return not has_methods and all(
        _are_plain(*parts_of(x)) if isinstance(x, tuple) else isinstance(x, _PLAIN) for x in values
    )


class Operators(Containers):
    is_holding = False  # whether an operation on arrays is waiting for its other operands

    def truth(self, x: Any) -> Int:
        x = self.narrowed(forced(x))
        if type(x) is Maybe:
            if users_method(x.value, "__bool__") or users_method(x.value, "__len__"):
                return self.index(self.choose(x.is_there, lambda: truth(self.truth(x.value)), bool))
            return x.is_there & self.truth(x.value)
        if method := users_method(x, "__bool__"):
            return self.truth(self.call(method, [x]))
        if class_of(x) in (list, dict, range) or isinstance(x, tuple) or users_method(x, "__len__"):
            return (x.count if isinstance(x, Range) else self.length(x)) != 0
        if (member := _member(x)) and issubclass(member.kind, Flag):
            return member.node != 0
        if _is_number(x) and not isinstance(x, Record):
            return self.operated(bool, x).node  # type: ignore[no-any-return]
        self.require_portable(x)
        if isinstance(x, Deferred):
            self.refuse("tests text")
        return bool(x) if isinstance(x, str | None) else True

    def operand(self, x: Any) -> Any:
        return self.present(x, message="None is no operand")

    def operated(self, function: Any, *given: Any) -> Any:
        """On numbers and arrays."""
        operands = tuple(map(self.operand, given))
        try:
            return operate(function, *operands, defers=self.is_holding)
        except TypeError as error:
            if not any(
                isinstance(x, Record) or isinstance(getattr(x, "format", None), Format)
                for x in bare(operands)
            ):
                self.require_portable(*operands)
                is_float = (
                    function in SPELLINGS and function not in UFUNCS and function not in (bool, int)
                )
                if (
                    is_float
                    and IN_PLACE.get(function) not in UFUNCS
                    and all(map(_is_number, operands))
                ):
                    self.refuse(FLOATS, "Write a // b for ints, or load one of them with Q(a).")
            if not isinstance(error, NotAnOperand):
                raise
        if any(isinstance(x, str | Deferred) for x in operands):
            self.refuse("uses text", "Portable code has text only to print it, or in an error.")
        kinds = " and ".join(named(forced(x)) for x in operands)
        self.refuse(f"applies `{_name(function)}` to {kinds}")

    def unary(self, function: Any, x: Any) -> Any:
        if method := users_method(x := self.operand(x), f"__{_name(function)}__"):
            return self.call(method, [x])
        if function is operator.invert and (member := _member(x)) and issubclass(member.kind, Flag):
            if member.kind._boundary_ is FlagBoundary.KEEP:  # type: ignore[attr-defined]
                return self.call(member.kind, [Integer(-1 - member.node)])
            return Member(member.kind, (~member.kind(0)).value & -1 - member.node)
        return self.operated(function, x)

    def binary(self, function: Any, a: Any, b: Any) -> Any:
        """The result may be an `Expression`."""
        a, b, plain = self.narrowed(a), self.narrowed(b), IN_PLACE.get(function, function)
        if plain in _EQUALITY and Maybe in (type(a), type(b)):
            maybe = a if type(a) is Maybe else b
            pairs = ((x, b) if maybe is a else (a, x) for x in (maybe.value, None))
            return self.choose(maybe.is_there, *(partial(self.binary, function, *x) for x in pairs))
        if plain not in _EQUALITY:
            a, b = self.operand(a), self.operand(b)
        for method, args in self._methods(function, a, b):
            if (result := self.call(method, list(map(forced, args)))) is not NotImplemented:
                return result
        if plain in _BITWISE and (flag := self._of_flags(plain, a, b)):
            return flag
        if _is_number(a) and _is_number(b):
            return self._of_numbers(function, a, b)
        if _is_sequence(a) or _is_sequence(b):
            if (result := self._of_sequences(function, a, b)) is not None:
                return result
        if plain in _EQUALITY and not any(
            isinstance(x, View | Expression | Deferred) for x in (a, b)
        ):
            return truth(self._are_equal(a, b) ^ (plain is operator.ne))
        if plain is operator.or_ and isinstance(a, type):  # as `isinstance` takes them
            return a | b
        return self.operated(function, a, b)

    def _methods(self, function: Any, a: Any, b: Any) -> list[tuple[Any, tuple[Any, Any]]]:
        """The user's own, in the order in which Python tries them."""
        name = _name(IN_PLACE.get(function, function))
        own = [
            (users_method(a, f"__{x}__"), (a, b)) for x in dict.fromkeys((_name(function), name))
        ]
        reflected = [(users_method(b, f"__{_MIRRORED.get(name, f'r{name}')}__"), (b, a))]
        if class_of(a) is not class_of(b) and issubclass(class_of(b), class_of(a)):
            found = reflected + own
        elif name in _MIRRORED:  # a tuple's own comparison takes any other tuple
            found = own + reflected * bool(own[0][0] or not (_is_sequence(a) and _is_sequence(b)))
        else:
            found = own + reflected * (class_of(a) is not class_of(b))
        return [] if isinstance(a, View | Expression) else [x for x in found if x[0]]

    def _of_flags(self, function: Any, a: Any, b: Any) -> Any:
        """For two flags of one class, or an `IntFlag` and one of Python's ints. Else it is None."""
        flags = [x for x in map(_member, (a, b)) if x and issubclass(x.kind, Flag)]
        if len(flags) == 2 and flags[0].kind is flags[1].kind:
            return Member(flags[0].kind, function(flags[0].node, flags[1].node))
        x, y = integer(a), integer(b)
        if flags and x and y and x.origin == y.origin == "python":
            return self.call(flags[0].kind, [integers.binary(function, x, y)])
        return None

    def _of_numbers(self, function: Any, a: Any, b: Any) -> Any:
        plain, ints = IN_PLACE.get(function, function), (integer(a), integer(b))
        if plain is operator.matmul and not isinstance(a, Record):
            if function is not plain:
                self.refuse("multiplies matrices in place", "Write a = a @ b.")
            return library.FUNCTIONS[plain](forced(a), forced(b))
        if plain in (operator.floordiv, operator.mod) and ints[0] and ints[1]:
            return integers.binary(plain, ints[0], ints[1], self.frame.definition.raises_on_zero)
        return self.operated(function, a, b)

    def _are_equal(self, a: Any, b: Any) -> Int:
        """For those that are not both numbers or both sequences."""
        self.require_portable(a, b)
        x, y = _member(a), _member(b)
        if x and y:
            return (x.node == y.node) & (x.kind is y.kind)
        if type(a) is type(b) is Generator:
            return (a.view.load(0) == b.view.load(0)) & (a.view.load(1) == b.view.load(1))
        has_none = a is None or b is None
        if not has_none and any(isinstance(x, Opaque | Range | slice) for x in (a, b)):
            self.refuse(f"compares {named(a)} with {named(b)}")
        are_constants = not any(_is_number(x) or _member(x) or _is_sequence(x) for x in (a, b))
        return are_constants and bool(a == b)

    def _of_sequences(self, function: Any, a: Any, b: Any) -> Any:
        plain, is_list = IN_PLACE.get(function, function), class_of(a) is list
        are_alike = _is_sequence(a) and _is_sequence(b) and is_list == (class_of(b) is list)
        if hasattr(a, "_fields") or hasattr(b, "_fields"):
            with suppress(HasNoType):
                self.require_portable(understood(Operator(function, (type_of(a), type_of(b)))))
        if function is operator.iadd and is_list:
            self.call(prelude.extend, [a, b])
            return a
        if plain in COMPARISONS and are_alike:
            return self._compared(plain, a, b)
        if plain is operator.add and are_alike:
            return self.call(prelude.concatenated, [a, b]) if is_list else parts_of(a) + parts_of(b)
        if not _is_sequence(a):
            a, b, is_list = b, a, class_of(b) is list
        if plain is not operator.mul or not integer(b) or (is_list and function is not plain):
            return None
        items, count = self.contents(a), bare(b)
        is_known = isinstance(count, int) and isinstance(items, tuple)
        if is_known and len(items) * count <= (MOST_KNOWN if is_list else _LONGEST_TUPLE):
            return self.new_list(Known(items * count)) if is_list else parts_of(items) * count
        return self.call(prelude.repeated, [a, b]) if is_list else None

    def _compared(self, test: Any, a: Any, b: Any) -> Any:
        x, y = self.contents(a), self.contents(b)
        if Buffer in (type(x), type(y)) or not _are_plain(*parts_of(x), *parts_of(y)):
            return self.call(prelude.compared, [test, a, b, test not in _EQUALITY])
        x, y = parts_of(x), parts_of(y)
        outcome: Int = int(test(len(x), len(y)))
        for pair in reversed(list(zip(x, y, strict=False))):
            is_equal, own = (self.truth(self.binary(x, *pair)) for x in (operator.eq, test))
            outcome = select(is_equal, outcome, own)
        return truth(outcome)

    def is_same(self, a: Any, b: Any) -> Int:
        a, b = self.narrowed(a), self.narrowed(b)
        if type(a) is Maybe or type(b) is Maybe:
            maybe, other = (a, b) if type(a) is Maybe else (b, a)
            return select(
                maybe.is_there, self.is_same(maybe.value, other), self.is_same(None, other)
            )
        if a is None or b is None:
            return a is b
        x, y = _member(a), _member(b)
        if x or y:
            return bool(x and y and x.kind is y.kind) and x.node == y.node  # type: ignore[union-attr]
        p, q = integer(a), integer(b)
        if p and q and p.dtype == q.dtype == BOOL and p.origin == q.origin == "python":
            return p.node == q.node
        are_data = all(_is_number(x) or isinstance(x, tuple | Range | Deferred) for x in (a, b))
        if are_data or (type(a) is type(b) is Generator):
            self.refuse(f"asks whether {named(a)} is {named(b)}", "Write ==.")
        return a is b

    def contains(self, whole: Any, item: Any) -> Int:
        if method := users_method(whole := self.present(whole), "__contains__"):
            return self.truth(self.call(method, [whole, item]))
        items, member, own = self.contents(whole), _member(whole), _member(item)
        if member and own and member.kind is own.kind and issubclass(own.kind, Flag):
            return own.node & member.node == own.node
        if isinstance(items, View):
            return library.contains(items, self.present(item)).node
        if isinstance(items, Mapping):
            return self.place_of_key(list(items.items), self.narrowed(item))[0]
        if isinstance(items, Range) and (number := integer(item)):
            return _is_in_range(items, number.node)
        if isinstance(items, tuple) and _are_plain(item, *parts_of(items)):
            tests = (self.truth(self.binary(operator.eq, x, item)) for x in parts_of(items))
            return reduce(operator.or_, tests, 0)
        if isinstance(items, str | Deferred):
            self.refuse_to("looks for an item in", whole)
        return self.truth(self.call(prelude.contains, [whole, item]))


def _is_in_range(whole: Range, x: Int) -> Int:
    start, stop, step = whole.start, whole.stop, whole.step
    is_inside = select(step > 0, (start <= x) & (x < stop), (stop < x) & (x <= start))
    return is_inside & (machine_divide(abs(x - start) & 2**64 - 1, abs(step) | (step == 0))[1] == 0)
