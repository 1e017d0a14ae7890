"""Structs and `List`s: their fields, their constructors, and the methods that touch memory."""

import copy
import dataclasses
import inspect
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fxjit._frontend.builtins import BUILTINS, Builtins
from fxjit._frontend.objects import CLASSES, Indexed, Opaque, class_of, named, users_method
from fxjit._frontend.refusals import nearest
from fxjit._ir.node import Int
from fxjit._ir.primitives import outside, wrap
from fxjit._ir.program import Error, from_start
from fxjit._ir.structure import keep_alive
from fxjit._routines import structs
from fxjit._routines.integers import Integer, integer, truth
from fxjit._routines.references import Reference
from fxjit._routines.structs import layout_of
from fxjit._routines.types import bare
from fxjit._routines.views import View, sliced
from fxjit._values.fixed import Fixed
from fxjit._values.rng import Rng
from fxjit._values.structs import classes
from fxjit._values.structs.classes import default_of, fitted, is_struct_class
from fxjit._values.structs.layouts import Group, group, mismatch
from fxjit._values.structs.lists import OUT_OF_RANGE, List, list_layout, no_item


@dataclass(eq=False)
class Columns(Opaque):
    what = "the columns of a List"
    items: Reference
    length: Int


@dataclass(eq=False)
class Slice(Opaque):
    """Of a `List` whose items are places. In Python it is a list of those."""

    what = "a slice of a List"
    whole: Reference
    start: Int
    count: Int
    step: Int

    def item(self, n: Int) -> Any:
        return self.whole.part("items", wrap(self.start + n * self.step, 64)).read()


CLASSES[Slice] = list


class Structs(Builtins):
    def constant(self, x: Any, name: str = "a constant") -> Any:
        if not hasattr(type(x), "_place"):
            return super().constant(x, name)
        if id(x) not in self.constants:
            self.constants[id(x)] = x, Reference.frozen(self.frozen.contents(x))
        return self.constants[id(x)][1]

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner := self.with_attribute(owner, name), Columns):
            return self._column(owner, name)
        if not isinstance(owner, Reference):
            return super().attribute(owner, name)
        if owner.layout.capacity is None and name in owner.layout.names:
            return owner.part(name).read()
        if not hasattr(owner.layout.kind, name):
            self._no_field(owner, name)
        return self.of_instance(owner, name)

    def _no_field(self, owner: Reference, name: str) -> None:
        kind = owner.layout.kind
        self.reject(
            classes.no_field(kind, name), nearest(name, [x for x in dir(kind) if x[0] != "_"])
        )

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner := self.with_attribute(owner, name), Columns):
            return self._set_column(owner, name, self.narrowed(value))
        if not isinstance(owner, Reference):
            return super().set_attribute(owner, name, value)
        if users_method(owner, "__setattr__") not in (None, classes.set_attribute):
            self.refuse(f"sets a field of {named(owner)}, which has a `__setattr__` of its own")
        member = getattr(owner.layout.kind, name, None)
        if owner.layout.capacity is None and name in owner.layout.names:
            self._put(owner.part(name), value, is_assigned=True)
        elif not isinstance(member, property):
            self._no_field(owner, name)
        elif member.fset:
            self.call(member.fset, [owner, value])
        else:
            self.reject(f"the property `{name}` of {named(owner)} has no setter")
        return None

    def _put(self, place: Reference, value: Any, is_assigned: bool = False) -> None:
        wanted = place.layout
        value = self.present(value, message=mismatch(place.label, wanted, "None"))
        if not (wanted.kind in (int, Fixed) and integer(value)):
            if (found := layout_of(value, wanted)) is not wanted:
                self.reject(mismatch(place.label, wanted, found or named(value)))
        structs.write(place, value, is_assigned)

    def _column(self, owner: Columns, name: str) -> Any:
        layout = owner.items.layout
        if name not in layout.names:
            self.reject(f"there is no column {name!r}", nearest(name, layout.names))
        found = self._columns(owner.items.part(name), owner.length)
        is_length = layout.capacity is not None and name == "len"
        return dataclasses.replace(found, is_writable=False) if is_length else found

    def _columns(self, items: Reference, length: Int) -> Any:
        if items.layout.kind is Rng:
            self.refuse("uses a column of Rngs", "Loop over the items.")
        return (
            Columns(items, length) if isinstance(items.layout, Group) else items.view(slice(length))
        )

    def _set_column(self, owner: Columns, name: str, value: Any) -> None:
        column, label = self._column(owner, name), f"the column of {owner.items.part(name).label}"
        if not (
            isinstance(column, View) and isinstance(value, View) and named(column) == named(value)
        ):
            self.reject(
                f"{label} holds {named(column)}, and cannot take {named(value)}",
                f"Assign to {name}[:].",
            )
        structs.assign_array(column, value, label, is_assigned=True)

    def construct(self, kind: type, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        if issubclass(kind, List):
            given = self.bound(inspect.signature(List.__init__), "List", [None, *args], keywords)
            return self._new_list(kind, given["item"], bare(given["capacity"]))
        if not is_struct_class(kind):
            return super().construct(kind, args, keywords)
        default, initialize = default_of(kind), kind.__init__
        if initialize is not classes.initialize:
            structs.fill(new := Reference.new(default.block.layout), default)
            self.call(initialize, [new, *args], keywords)
            return new
        signature, usual = kind._signature, default.block.layout  # type: ignore[attr-defined]
        self.bound(signature, kind.__name__, [None, *args], keywords)
        given = {
            x: self.narrowed(y)
            for x, y in signature.bind(None, *args, **keywords).arguments.items()
        }
        values, more = classes.arguments(kind, given, lambda make: self.call(make, []))
        pairs = zip(usual.names, usual.parts, strict=True)
        parts = tuple(fitted(x, layout_of(values.get(name), x)) for name, x in pairs)
        new = Reference.new(group(kind, usual.names, parts, None))
        for name in usual.names:
            if name in values:
                self._put(new.part(name), values[name])
            else:
                structs.fill(new.part(name), default.part(name))
        if method := users_method(new, "__post_init__"):
            self.call(method, [new, *more])
        return new

    def _new_list(self, kind: type, item: Any, capacity: Any) -> Reference:
        if kind is not List:
            self.refuse(f"makes a {kind.__name__}, which is a subclass of List")
        if not isinstance(capacity, int):
            self.refuse("makes a List whose capacity is not a constant")
        layout = default_of(item).block.layout if is_struct_class(item) else layout_of(item)
        if layout is None:
            self.reject(no_item(named(item)))
        return Reference.new(list_layout(layout, capacity))

    def is_same(self, a: Any, b: Any) -> Int:
        a, b = self.narrowed(a), self.narrowed(b)
        if not (isinstance(a, Reference) and isinstance(b, Reference)):
            return super().is_same(a, b)
        if a.owner is not b.owner:  # if one were freed early, the other could get its address
            keep_alive(a.owner, b.owner)
        return a.is_at(b)

    def binary(self, function: Any, a: Any, b: Any) -> Any:
        has_place = any(isinstance(self.narrowed(x), Reference) for x in (a, b))
        if (
            function is operator.ne
            and has_place
            and not any(users_method(x, "__ne__") for x in (a, b))
        ):
            return truth(self.truth(super().binary(operator.eq, a, b)) ^ 1)
        return super().binary(function, a, b)

    def length(self, x: Any) -> Int:
        return x.count if isinstance(x, Slice) else super().length(x)

    def item(self, owner: Any, index: Any) -> Any:
        if isinstance(owner, Slice):
            return owner.item(self._position(owner.whole, index, owner.count).node)
        return super().item(owner, index)

    def iterator(self, x: Any) -> Any:
        return Indexed(lambda _: x.count, x.item) if isinstance(x, Slice) else super().iterator(x)

    # The rest stand for the methods of those names.

    def _copy(self, x: Any, /, *_: Any) -> Reference:
        if not isinstance(x := self.present(x), Reference):
            self.refuse_to("copies", x)
        return structs.copy_of(x)

    def _replace(self, x: Any, /, **changes: Any) -> Any:
        if not is_struct_class(kind := class_of(x := self.present(x))):
            self.refuse_to("replaces the fields of", x)
        fields = {y.name: x.part(y.name).read() for y in dataclasses.fields(kind) if y.init}
        return self.construct(kind, [], fields | changes)

    def _values(self, x: Reference) -> tuple[Any, ...]:
        return tuple(x.part(y.name).read() for y in dataclasses.fields(x.layout.kind) if y.compare)

    def _position(self, x: Reference, i: Any, length: Any) -> Integer:
        index, length = self.index(i), bare(length)
        if self.options.checks.indices:
            error = Error(IndexError, (OUT_OF_RANGE.format(x.label or "the List"),))
            self.recorder.raise_if(outside(index, length), error)
        return Integer(from_start(index, length))

    def _at_index(self, x: Reference, i: Any) -> Reference:
        return x.part("items", self._position(x, i, x.length()).node)

    def _getitem(self, x: Reference, i: Any) -> Any:
        if not isinstance(i, slice):
            return self._at_index(x, i).read()
        own, item = Slice(x, *sliced(bare(self.for_routine(i)), x.length())), x.layout.parts[1]
        return (
            own
            if isinstance(item, Group) or item.is_array or item.kind is Rng
            else self.call(list, [own])
        )

    def _each_item(self, x: Reference) -> Any:
        """The length is read once, unless the loop may change it."""
        first, resized = x.length(), self.recorder.resized
        known = len(resized)

        def count(_: Int) -> Int:
            return x.length() if x.may_be_among(resized[known:]) else first

        return self.begun(Indexed(count, lambda n: x.part("items", n).read()))

    def _move(self, x: Reference, target: Any, source: Any, count: Any) -> None:
        (to := _item(x, target)).will_change()
        structs.copy(to, _item(x, source), bare(count))

    def _swap(self, x: Reference, i: Any, j: Any) -> None:
        (first := _item(x, i)).will_change()
        structs.rewrite(lambda a, b: (b, a), first, _item(x, j))

    def _erase(self, x: Reference, start: Any, count: Any) -> None:
        (first := _item(x, start)).will_change()
        structs.rewrite(lambda _: [0], first, count=bare(count))


def _item(x: Reference, i: Any) -> Reference:
    return x.part("items", bare(i))


BUILTINS |= {
    **dict.fromkeys((classes.copy, List.copy, copy.copy, copy.deepcopy), Structs._copy),
    dataclasses.replace: Structs._replace,
    classes.values: Structs._values,
    List.capacity.fget: lambda self, x: x.layout.capacity,  # type: ignore[attr-defined]
    List.columns.fget: lambda self, x: self._columns(x.part("items"), x.length()),  # type: ignore[attr-defined]
    List._label.fget: lambda self, x: x.label or "the List",  # type: ignore[attr-defined]
    List.__len__: lambda self, x: Integer(x.length()),
    List.__getitem__: Structs._getitem,
    List.__setitem__: lambda self, x, i, item: self._put(self._at_index(x, i), item, True),
    List.__iter__: Structs._each_item,
    List._position: Structs._position,
    List._resize: lambda self, x, length: x.resize(bare(length)),
    List._write: lambda self, x, i, item: self._put(_item(x, i), item),
    List._copy_of: lambda self, x, i: structs.detached(_item(x, i)),
    List._move: Structs._move,
    List._swap: Structs._swap,
    List._erase: Structs._erase,
}
