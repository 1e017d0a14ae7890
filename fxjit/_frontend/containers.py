"""Tuples, lists, dicts and ranges: their items, and iterators over those."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, EnumType
from functools import lru_cache, partial
from typing import Any, NoReturn

import numpy as np

from fxjit._frontend import prelude
from fxjit._frontend.attributes import Attributes
from fxjit._frontend.context import Unreachable
from fxjit._frontend.objects import Indexed, Lazy, LocalList, Mapping, class_of, named, users_method
from fxjit._frontend.text import Deferred, is_constant, outline
from fxjit._ir import primitives
from fxjit._ir.node import Int, Node, same
from fxjit._ir.primitives import clip, minimum, outside, select
from fxjit._ir.program import Error, from_start
from fxjit._ir.structure import MOST_COUNT
from fxjit._ir.tables import Table
from fxjit._routines import library
from fxjit._routines.explaining import int64s
from fxjit._routines.integers import Integer, Member, integer
from fxjit._routines.lists import Buffer, Known, ListType
from fxjit._routines.operations import forced
from fxjit._routines.types import (
    HasNoType,
    Maybe,
    Mismatch,
    Range,
    Type,
    bare,
    flatten_if,
    join,
    parts_of,
    type_of,
)
from fxjit._routines.views import View, sliced
from fxjit._values.records import Record, Row

MOST_KNOWN = 32  # items of a list that is kept in variables
_MOST_SELECTED = 8  # constants; more go into a table
_TOO_LONG = Error(OverflowError, ("the length of the range does not fit in an int64",))

_table = lru_cache(256)(Table)


def _common_type(parts: Sequence[Any]) -> Type | None:
    try:
        return join(*dict.fromkeys(map(type_of, parts))) if parts else None
    except (Mismatch, HasNoType):
        return None


def picked(parts: Sequence[Any], place: Int) -> Any:
    """If there is no such part, any will do."""
    if isinstance(place := clip(place, 0, len(parts) - 1), int):
        return parts[place]
    kind = join(*dict.fromkeys(map(type_of, parts)))
    rows = tuple(tuple(flatten_if(place == n, kind, x)) for n, x in enumerate(parts))
    if len(rows) > _MOST_SELECTED and rows[0] and all(type(x) is int for row in rows for x in row):
        return kind.build(iter(_table(rows)[place]))
    return kind.build(primitives.picked(x, place) for x in zip(*rows, strict=True))


class Containers(Attributes):
    def new_list(self, contents: Known | Buffer) -> LocalList:
        self.state[own := LocalList()] = contents
        return own

    def index(self, x: Any, what: str = "an index") -> Int:
        if (own := integer(x := self.present(x))) is None:
            self.require_portable(x)
            self.reject(f"{what} must be an int, not {named(x)}", "Write int(x) for a value.")
        return own.node

    def length(self, x: Any) -> Int:
        if method := users_method(x := self.present(x), "__len__"):
            return self.index(self.call(method, [x]))
        match x := self.contents(x):
            case Buffer():
                return x.length
            case tuple():
                return len(parts_of(x))
            case Mapping():
                return len(x.items)
            case View() if x.ndim:
                return x.shape[0]
            case Range():
                self.recorder.raise_if(x.count > MOST_COUNT, _TOO_LONG)
                return minimum(x.count, MOST_COUNT)
            case EnumType():
                return len(x)
        self.refuse_to("takes the length of", x)

    def refuse_to(self, what: str, x: Any) -> NoReturn:
        self.require_portable(x)
        self.refuse(f"{what} {'text' if isinstance(x, str) else named(x)}")

    def item(self, owner: Any, index: Any) -> Any:
        if method := users_method(owner := self.present(owner), "__getitem__"):
            return self.call(method, [owner, index])
        match items := self.contents(owner):
            case View():
                return library.item(items, self.array_index(index))
            case Mapping():
                return self.looked_up(items, index)
            case EnumType() if isinstance(index, str) and index in items.__members__:
                return items[index]
            case tuple() | Row() | Buffer() if isinstance(index, slice):
                return self._sliced(owner, bare(self.for_routine(index)))
            case tuple() | Row() | Buffer():
                return self._at(owner, self._place(owner, index))
            case Range():
                return items.item(self._place(items, index))
        self.refuse_to("indexes", owner)

    def array_index(self, index: Any) -> Any:
        parts = list(map(self.for_routine, parts_of(index) if type(index) is tuple else [index]))
        parts = [library.FUNCTIONS[np.array](x) if type(x) in (Known, Buffer) else x for x in parts]
        self.require_portable(*parts)
        return tuple(parts) if type(index) is tuple else parts[0]

    def _parts(self, owner: Any) -> Any:
        """Of a tuple, a vector or a list, whatever methods its class has."""
        items = self.contents(owner)
        if isinstance(items, Record):
            return items._parts
        return items if type(items) in (Known, Buffer) else parts_of(items)

    def _count(self, owner: Any) -> Int:
        items = self._parts(owner)
        return items.length if isinstance(items, Buffer) else len(items)

    def _place(self, owner: Any, index: Any) -> Int:
        kind, i = class_of(owner), self.index(index)
        length = self.length(owner) if kind is range else self._count(owner)
        message = f"{'tuple' if issubclass(kind, Record) else kind.__name__} index out of range"
        if same(is_outside := outside(i, length), 1):
            self.fail(IndexError, message)
        if self.options.checks.indices or kind is not list:
            self.recorder.raise_if(is_outside, Error(IndexError, (message,)))
        return from_start(i, length)

    def _at(self, owner: Any, place: Int) -> Any:
        items = self._parts(owner)
        if isinstance(items, Buffer):
            return items.load(place & MOST_COUNT)
        if not items:
            self.fail(IndexError, "index out of range")
        return picked(items, place)

    def _sliced(self, owner: Any, cut: slice) -> Any:
        items, is_list = self._parts(owner), class_of(owner) is list
        if isinstance(items, tuple) and Node not in map(type, (cut.start, cut.stop, cut.step)):
            return self.new_list(Known(items[cut])) if is_list else items[cut]
        if not is_list:
            self.refuse(
                "slices a tuple at a place that is not a constant", "Use a list or an array."
            )
        start, count, step = sliced(cut, self._count(owner))
        places = Indexed(lambda _: count, lambda n: Integer(start + n * step & MOST_COUNT))
        return self.call(prelude.sliced, [owner, self.begun(places)])

    def looked_up(self, mapping: Mapping, key: Any, *default: Any) -> Any:
        keys, values, key = list(mapping.items), list(mapping.items.values()), self.narrowed(key)
        is_found, place = self.place_of_key(keys, key)
        if not default:
            self.raise_if(is_found ^ 1, Deferred(KeyError, (key,)))
            return picked(values, place)
        return self.choose(is_found, partial(picked, values, place), lambda: default[0])

    def raise_if(self, condition: Int, error: Deferred) -> None:
        kind, raised = type_of(error), error.function
        assert isinstance(raised, type)
        args = tuple(map(outline, error.args))
        if self.options.stands_alone or (is_constant(error) and not error.keywords):
            self.recorder.raise_if(condition, Error(raised, args))
        else:
            self.recorder.raise_if(condition, Error(raised, args, kind), *int64s(kind, error))  # type: ignore[arg-type]
        if same(condition, 1):
            raise Unreachable

    def place_of_key(self, keys: Sequence[Any], key: Any) -> tuple[Int, Int]:
        """Whether it is there, and where."""
        if type(key) is Maybe:
            there, absent = self.place_of_key(keys, key.value), self.place_of_key(keys, None)
            return select(key.is_there, there[0], absent[0]), select(
                key.is_there, there[1], absent[1]
            )
        if isinstance(key, str | Enum | None) or isinstance(bare(key), int):
            own = key if isinstance(key, Enum) else bare(key)
            return (1, keys.index(own)) if own in keys else (0, 0)
        if not isinstance(key, Member | Integer):
            self.refuse(f"looks {named(key)} up in a dict", "Use ints or enum members as keys.")
        numbers = {
            (x.value if isinstance(x, Enum) else int(x)): n
            for n, x in enumerate(keys)
            if type(x) is getattr(key, "kind", None) or (integer(key) and integer(x))
        }
        low, high = min(numbers, default=0), max(numbers, default=0)
        if len(numbers) > _MOST_SELECTED and high - low < 8 * len(numbers):
            places = [numbers.get(x, -1) for x in range(low, high + 1)]
            place = bare(picked(places, key.node - low))
            return (key.node >= low) & (key.node <= high) & (place >= 0), place
        is_found: Int = 0
        place = 0
        for number, n in numbers.items():
            is_found, place = is_found | (key.node == number), select(key.node == number, n, place)
        return is_found, place

    def set_item(self, owner: Any, index: Any, value: Any) -> None:
        match owner := self.present(owner):
            case _ if method := users_method(owner, "__setitem__"):
                self.call(method, [owner, index, forced(value)])
            case View():
                self.require_portable(value)
                source = self.present(self.for_routine(value))
                library.set_item(owner, self.array_index(index), source)
            case LocalList() if not isinstance(index, slice):
                place, items = self._place(owner, index), self.contents(owner)
                if isinstance(items, Known) and isinstance(place, int):
                    self.state[owner] = Known([*items[:place], value, *items[place + 1 :]])
                else:
                    self._buffer_for(owner, value).store(place & MOST_COUNT, value)
            case Known() | Mapping():
                self._changeable(owner)
            case tuple() | Record():
                self.reject(f"{named(owner)} is immutable", "Make a new one.")
            case _:
                self.refuse_to("assigns to a part of", owner)

    def _buffer_for(self, owner: LocalList, value: Any) -> Buffer:
        """Its contents as a buffer that can hold the value too."""
        items = self.contents(owner)
        kind = join(ListType(type_of(value)), type_of(items))
        if kind != type_of(items):
            items = self.state[owner] = kind.build(iter(kind.flatten(items)))
        return items  # type: ignore[no-any-return]

    def _changeable(self, owner: Any) -> Any:
        if isinstance(owner, Mapping):
            self.refuse("changes a dict", "Use an array that ints or enum members index.")
        if type(owner) in (Known, Buffer):
            self.refuse("changes a list that is a global, and so is frozen", "Pass an array.")
        if type(owner) is not LocalList:
            self.refuse_to("changes", owner)
        return self.contents(owner)

    def append(self, owner: Any, item: Any, /) -> None:
        self.require_portable(item)
        if isinstance(items := self._changeable(owner), Known) and len(items) < MOST_KNOWN:
            self.state[owner] = Known([*items, item])
            return
        buffer = self._buffer_for(owner, item)
        roomy = self.choose(buffer.is_full, buffer.doubled, lambda: buffer)
        self.state[owner] = roomy.appended(item)

    def pop(self, owner: Any, index: Any = None, /) -> Any:
        items = self._changeable(owner)
        if index is not None:
            return self.call(prelude.pop_at, [owner, index])
        if isinstance(items, Known):
            if not items:
                self.fail(IndexError, "pop from empty list")
            self.state[owner] = Known(items[:-1])
            return items[-1]
        self.recorder.raise_if(items.length == 0, Error(IndexError, ("pop from empty list",)))
        self.state[owner] = shorter = replace(items, length=items.length - 1 & MOST_COUNT)
        return items.load(shorter.length)

    def clear(self, owner: Any, /) -> None:
        items = self._changeable(owner)
        self.state[owner] = Known() if isinstance(items, Known) else replace(items, length=0)

    def list_of(self, iterable: Any = (), /) -> Any:
        items = self.contents(self.present(iterable))
        if isinstance(items, Buffer):
            return self.new_list(items.moved(items.item, items.length))
        if isinstance(items, tuple | Row) and not users_method(items, "__iter__"):
            return self.new_list(Known(self._parts(items)))
        return self.call(prelude.list_of, [iterable])

    def begun(self, iterator: Any) -> Any:
        self.state[iterator] = None
        return iterator

    def iterator(self, x: Any) -> Indexed | Lazy:
        """For one loop."""
        if method := users_method(x := self.present(x), "__iter__"):
            x = self.call(method, [x])
        if isinstance(x, Indexed | Lazy):
            if self.state.pop(x, self) is not None:
                self.refuse(
                    "goes on with an iterator that may have been begun elsewhere", "Use a list."
                )
            return x
        if isinstance(x, Mapping | EnumType):
            x = tuple(x.items if isinstance(x, Mapping) else x)
        if isinstance(x, Range):
            return Indexed(lambda _: minimum(x.count, MOST_COUNT), x.item)
        if isinstance(x, View) and x.ndim:
            return Indexed(lambda _: x.shape[0], partial(library.known_item, x))
        if not isinstance(x, tuple | Row | LocalList | Buffer):
            self.refuse_to("loops over", x)
        is_known = isinstance(parts := self._parts(x), tuple)
        is_mixed = is_known and not _common_type(parts)
        return Indexed(lambda _: self._count(x), partial(self._at, x), is_known, is_mixed)

    def unpacked(self, x: Any, count: int | None = None) -> list[Any]:
        """All its items, of which there must be so many; or else a number that is known."""
        if isinstance(items := self.iterator(x), Lazy):
            self.state[items] = None
            items = self.iterator(self.call(list, [items]))
        assert isinstance(items, Indexed)
        length = items.count(0)
        if count is None:
            if isinstance(length, Node):
                self.refuse(f"unpacks {named(x)}, whose length is not known", "Index it instead.")
            count = length
        self.raise_if(
            length != count, Deferred(ValueError, (f"expected {count} values to unpack",))
        )
        return list(map(items.item, range(count)))
