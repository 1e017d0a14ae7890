"""Globals and attributes. What is known while compiling is simply looked up."""

import dataclasses
import inspect
from collections.abc import Callable
from enum import Enum
from functools import cached_property
from types import DynamicClassAttribute, FunctionType, ModuleType
from typing import Any, NoReturn

import numpy as np

from fxjit._frontend import prelude
from fxjit._frontend.frozen import Frozen
from fxjit._frontend.loops import Loops
from fxjit._frontend.objects import (
    Bound,
    Foreign,
    LocalList,
    Mapping,
    Native,
    Opaque,
    Super,
    class_of,
    is_frozen_dataclass,
    named,
    with_parts,
)
from fxjit._frontend.options import Options
from fxjit._frontend.refusals import FLOAT_ADVICE, FLOATS, nearest
from fxjit._frontend.text import Deferred
from fxjit._ir.node import Node, Op
from fxjit._ir.primitives import bit_count, bit_length
from fxjit._ir.program import INT64
from fxjit._routines import library
from fxjit._routines.generators import Generator
from fxjit._routines.integers import Integer, Member, integer
from fxjit._routines.lists import Known
from fxjit._routines.types import ArrayType, HasNoType, Loaded, Range, bare, parts_of, type_of
from fxjit._routines.views import View
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.records import Record
from fxjit._values.rng import Rng

_OF_ARRAYS = "shape", "ndim", "size", "T", "dtype", "raw", "format"
_OF_INTS = {"bit_length": bit_length, "bit_count": bit_count}
_OF_TUPLES = {"index": prelude.index, "count": prelude.count}
_OF_LISTS = _OF_TUPLES | {x: getattr(prelude, x) for x in ("extend", "reverse", "sort")}
_OF_LISTS |= {x: getattr(list, x) for x in ("append", "pop", "clear", "copy")}
_CONSTANT_OWNERS = ModuleType | type | Format | np.dtype | np.iinfo | FunctionType
_GLOBAL_RNG = "uses an Rng that is a global, and so is frozen", "Pass the Rng as an argument."


class Attributes(Loops):
    def __init__(self, options: Options, frozen: Frozen) -> None:
        super().__init__(options)
        self.frozen = frozen
        self.constants: dict[int, tuple[Any, Any]] = {}  # each original, and what it has become

    def constant(self, x: Any, name: str = "a constant") -> Any:
        """One of Python's objects, frozen."""
        if not isinstance(x, tuple | list | dict | range | np.ndarray | FixedArray | Rng):
            return x
        if id(x) not in self.constants:
            self.constants[id(x)] = x, self._frozen(x, name)
        return self.constants[id(x)][1]

    def frozen_value(self, owner: Any, name: str, find: Callable[[], Any]) -> Any:
        value = self.constant(self.frozen.read(owner, name, find), name)
        self.name(value, name, is_constant=True)
        return value

    def _frozen(self, x: Any, name: str) -> Any:
        if isinstance(x, tuple) or type(x) is list:
            own, parts = (
                (type(x), parts_of(x)) if isinstance(x, tuple) else (Known, self.frozen.contents(x))
            )
            return tuple.__new__(own, [self.constant(y, name) for y in parts])
        if type(x) is dict:
            return Mapping(
                {key: self.constant(y, name) for key, y in self.frozen.contents(x).items()}, born=0
            )
        if isinstance(x, range):
            return Range(x.start, x.stop, x.step)
        if isinstance(x, Rng):
            return Foreign(*_GLOBAL_RNG)
        try:
            kind = type_of(x)
        except HasNoType:
            return x
        assert isinstance(kind, ArrayType)
        raw = self.frozen.contents(x)
        layout: Any = "F" if np.isfortran(raw) and not self.options.stands_alone else "C"
        raw = np.asarray(raw, order=layout)
        nodes = Node(Op.DATA, *INT64, detail=raw), *raw.shape, *raw.strides, 0
        view = dataclasses.replace(kind, layout=layout, is_writable=False).build(iter(nodes))
        view.array.name = name
        return view

    def for_routine(self, x: Any) -> Any:
        """With the contents of each list in its place."""
        x = self.narrowed(x)
        return x if x is None else self.with_contents(self.present(x))

    def with_contents(self, x: Any) -> Any:
        return with_parts(
            x, lambda y: self.with_contents(self.contents(y)) if type(y) is LocalList else y
        )

    def contents(self, x: Any) -> Any:
        if type(x) is not LocalList:
            return x
        if x not in self.state:
            self.refuse("uses a list that has another name on some paths only", "Copy the list.")
        return self.readable(self.state[x], "the list")

    def with_attribute(self, owner: Any, name: str) -> Any:
        return self.present(owner, AttributeError, f"'NoneType' object has no attribute {name!r}")

    def attribute(self, owner: Any, name: str) -> Any:
        owner = self.with_attribute(owner, name)
        owner = owner.value if type(owner) is Loaded else owner
        if name in ("to_float", "from_float"):
            self.refuse(FLOATS, FLOAT_ADVICE)
        match owner:
            case View() if name in _OF_ARRAYS and hasattr(class_of(owner), name):
                return library.attribute(owner, name)
            case View() if name == "itemsize" and not owner.format:
                return owner.array.item.size
            case View() if name in library.METHODS and hasattr(class_of(owner), name):
                return Bound(Native(library.METHODS[name], name), owner)
            case Fixed() if name in ("raw", "format"):
                return library.raw_of(owner) if name == "raw" else owner.format
            case Record() if not name.startswith("_") and hasattr(type(owner), name):
                if not inspect.isfunction(method := getattr(type(owner), name)):
                    return library.attribute(owner, name)
                return Bound(Native(library.typed(method), name), owner)
            case Generator() if name in library.RNG_METHODS:
                return Bound(Native(library.RNG_METHODS[name], name), owner)
            case Range() if name in ("start", "stop", "step"):
                return integer(getattr(owner, name))
            case LocalList() | Known() if name in _OF_LISTS:
                return Bound(_OF_LISTS[name], owner)
            case Mapping() if name in ("get", "keys", "values", "items"):
                return Bound(getattr(dict, name), owner)
            case Super():
                return self.of_instance(owner.owner, name, owner.kind)
            case Member() | Enum() | tuple() if type(owner) is not Known:
                return self.of_instance(owner, name)
            case _ if isinstance(owner, _CONSTANT_OWNERS) or is_frozen_dataclass(owner):
                return self._of_constant(owner, name)
        return self._of_any(owner, name)

    def _of_any(self, owner: Any, name: str) -> Any:
        if name in _OF_INTS and (own := integer(owner)):
            return Bound(Native(lambda x: Integer(_OF_INTS[name](abs(x.node))), name), own)
        self.require_portable(owner)
        kind = class_of(owner)
        if type(owner) is kind and not isinstance(
            owner, Opaque | Fixed | Record | tuple | Enum | int | str
        ):
            advice = "Make the class an @fx.struct, or for constants a frozen dataclass."
            self.refuse(f"uses a {kind.__name__}, which can change unseen", advice)
        if hasattr(kind, name):
            self.refuse(f"uses `{name}` of {named(owner)}, which is not portable")
        self._no_such(f"a {kind.__name__}", kind, name)

    def _no_such(self, what: str, owner: Any, name: str) -> NoReturn:
        self.refuse(f"uses `{name}`, which {what} does not have", nearest(name, dir(owner)))

    def _of_constant(self, owner: Any, name: str) -> Any:
        try:
            return self.frozen_value(owner, name, lambda: getattr(owner, name))
        except AttributeError:
            self._no_such(f"`{getattr(owner, '__name__', type(owner).__name__)}`", owner, name)

    def of_instance(self, owner: Any, name: str, after: type | None = None) -> Any:
        """Of a tuple, a struct or an enum member. A method of `after` has called `super`."""
        kind = owner if isinstance(owner, type) else class_of(owner)
        classes = kind.__mro__[kind.__mro__.index(after) + 1 if after else 0 :]
        holder = next((x for x in classes if name in vars(x)), None)
        member: Any = None
        if holder is not None:
            member = self.frozen.read(holder, f"its own {name}", lambda: vars(holder)[name])
        is_users = holder and holder.__module__ not in ("builtins", "enum")
        if name in getattr(holder, "_fields", ()) and "_fields" in vars(holder):
            return parts_of(owner)[kind._fields.index(name)]  # type: ignore[attr-defined]
        if isinstance(member, staticmethod | classmethod) or name == "__new__":
            return member.__get__(None, kind) if hasattr(member, "__get__") else member
        if isinstance(member, Enum) or (holder and not hasattr(member, "__get__")):
            return self.constant(member, name)
        if is_users and isinstance(member, property | DynamicClassAttribute | cached_property):
            if getter := getattr(member, "fget", None) or getattr(member, "func", None):
                return self.call(getter, [owner])
        if is_users and callable(member):
            is_generated = name == "_replace" and member.__module__ == "collections"
            return Bound(self._replaced if is_generated else member, owner)
        if isinstance(owner, tuple) and name in _OF_TUPLES:
            return Bound(_OF_TUPLES[name], owner)
        if isinstance(owner, Enum) and hasattr(owner, name) and not callable(getattr(owner, name)):
            return self._of_constant(owner, name)
        if isinstance(owner, Member) and name in ("value", "_value_", "name"):
            return Deferred(getattr, (owner, name)) if name == "name" else Integer(owner.node)
        return self._of_any(owner, name)

    def _replaced(self, record: Any, /, **changes: Any) -> Any:
        for name in changes.keys() - record._fields:
            self.reject(
                f"{type(record).__name__} has no field `{name}`", nearest(name, record._fields)
            )
        return tuple.__new__(type(record), map(changes.get, record._fields, parts_of(record)))

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        owner = self.with_attribute(owner, name)
        kind = class_of(owner).__name__
        if isinstance(owner, Record):
            parts = (
                x if x == name else f"v.{x}" for x in inspect.signature(type(owner)).parameters
            )
            self.reject(
                f"a {kind} is immutable", f"Make a new one: v = {kind}({', '.join(parts)})."
            )
        if isinstance(owner, tuple):
            advice = (
                f"Write into the array: v.{name}[:]"
                if isinstance(value, View)
                else f"Make a new one: v = v._replace({name}=...)"
            )
            self.reject(f"a {kind} is immutable", f"{advice}.")
        if isinstance(bare(owner), Fixed | View):
            self.reject(f"cannot set `{name}` of {named(owner)}: it is read-only")
        self.refuse(
            f"changes an attribute of {named(owner)}",
            "Keep what changes in an @fx.struct, and pass that as an argument.",
        )
