"""`@fx.struct`."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, TypeVar, dataclass_transform

import numpy as np

from fxjit._values.array import FixedArray
from fxjit._values.structs.columns import columns_of, restored
from fxjit._values.structs.layouts import Layout, group, is_resized, layout_of
from fxjit._values.structs.places import Place, described

Class = TypeVar("Class", bound=type)

FIELDS_HOLD = (
    "a value, a vector, an int, a bool, an enum member, an array, an Rng, a struct or a List"
)

_RESERVED = (
    "copy",
    "_place",
    "_values",
    "_fields",
    "_field_defaults",
    "_make",
    "_asdict",
    "_replace",
)


@dataclass_transform(field_specifiers=(dataclasses.field,))
def struct(cls: Class) -> Class:
    """Makes a class into a mutable record that compiled code can use. It is written as a dataclass
    is, but every field needs a default, which fixes its type.

    Reading a field that is an array, an `Rng`, a struct or a `List` gives that place itself.
    Assigning copies.
    """
    if not isinstance(cls, type) or issubclass(cls, tuple) or "__slots__" in vars(cls):
        raise TypeError(
            "@fx.struct goes on a plain class, with no __slots__ and no other decorator"
        )
    for name, member in vars(cls).items():
        if isinstance(member, cached_property):
            raise TypeError(f"{cls.__name__}.{name} would be kept outside the state: use @property")
    own = set(vars(cls))
    for name, annotation in inspect.get_annotations(cls).items():
        if not any(x in str(annotation) for x in ("ClassVar", "InitVar", "KW_ONLY")):
            setattr(cls, name, _with_factory(cls, name))
    made: Any = dataclasses.dataclass(cls, eq=False)
    made._signature = signature = inspect.signature(made.__init__)
    for name, member in _MEMBERS.items():
        if name not in own:
            setattr(cls, name, member)
    if "__init__" not in own:
        made.__signature__ = signature.replace(parameters=[*signature.parameters.values()][1:])
    for field in dataclasses.fields(made):
        setattr(cls, field.name, _Field(field.name))
    default_of(cls)
    return cls


def _with_factory(cls: type, name: str) -> Any:
    """A dataclass refuses a default that can change."""
    missing = dataclasses.MISSING
    given = getattr(cls, name, missing)
    field: Any = given if isinstance(given, dataclasses.Field) else dataclasses.field(default=given)
    if name in _RESERVED:
        raise TypeError(f"{cls.__name__}.{name} has a name that structs need: choose another")
    if field.default is not missing:
        field.default, field.default_factory = missing, Default(_whole(cls, name, field.default))
    elif field.default_factory is missing:
        raise TypeError(
            f"{cls.__name__}.{name} needs a default, which fixes its type: such as 0 or Q(0)"
        )
    return field


@dataclasses.dataclass(frozen=True)
class Default:
    """One that was written as a value. Nothing else refers to its place."""

    place: Place

    def __call__(self) -> Any:
        return self.place.copy().read()


def _whole(cls: type, name: str, value: Any) -> Place:
    if (layout := layout_of(value)) is None:
        is_float = (
            np.asarray(value).dtype.kind in "fc"
            if isinstance(value, float | np.ndarray | np.generic)
            else False
        )
        advice = (
            'write Q("0.5") or Q.zeros(n) for fixed point'
            if is_float
            else f"a field is {FIELDS_HOLD}"
        )
        raise TypeError(f"{cls.__name__}.{name} is {described(value)}: {advice}")
    holder = Place.new(group(cls, (name,), (layout,), None)).part(name)
    holder.write(value)
    return holder


def _default_of(cls: Any) -> Place:
    """Nothing may write to it."""
    defaults = {
        x.name: x.default_factory.place
        if isinstance(x.default_factory, Default)
        else _whole(cls, x.name, x.default_factory())  # type: ignore[operator]
        for x in dataclasses.fields(cls)
    }
    if not defaults:
        raise TypeError(f"{cls.__name__} has no fields: write each as in `life: int = 90`")
    whole = Place.new(
        group(cls, tuple(defaults), tuple(x.block.layout for x in defaults.values()), None)
    )
    for name, default in defaults.items():
        whole.part(name).write(default.read())
    return whole


default_of: Callable[[Any], Place] = cache(_default_of)


def is_struct_class(x: Any) -> bool:
    return isinstance(x, type) and hasattr(x, "_place") and dataclasses.is_dataclass(x)


def fitted(default: Layout, given: Layout | None) -> Layout:
    """The layout of a field, for what the constructor is given."""
    return given if given and is_resized(default, given) else default


def arguments(
    cls: Any, given: dict[str, Any], run: Callable[[Any], Any]
) -> tuple[dict[str, Any], list[Any]]:
    """The fields that do not have their first defaults, and the arguments of `__post_init__`."""
    fields, parameters = dataclasses.fields(cls), [*cls._signature.parameters.values()][1:]
    values = {
        x.name: given[x.name] if x.name in given else run(x.default_factory)
        for x in fields
        if x.name in given or not isinstance(x.default_factory, Default)
    }
    others = (x for x in parameters if not any(x.name == y.name for y in fields))
    return values, [given.get(x.name, x.default) for x in others]


class _Field:
    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, cls: type) -> Any:
        if instance is None:
            return default_of(cls).part(self.name).copy().read()
        return instance._place.part(self.name).read()

    def __set__(self, instance: Any, value: Any) -> None:
        instance._place.part(self.name).assign(value)


def _new(cls: type, /, *args: Any, **named: Any) -> Any:
    return default_of(cls).copy().read()


def initialize(self: Any, /, *args: Any, **named: Any) -> None:
    cls = type(self)
    try:
        given = cls._signature.bind(self, *args, **named).arguments if args or named else {}
    except TypeError as error:
        raise TypeError(f"{cls.__name__}(): {error}") from None
    (values, more), usual = arguments(cls, given, lambda make: make()), self._place
    names, defaults = usual.block.layout.names, usual.block.layout.parts
    parts = tuple(
        fitted(x, layout_of(values.get(name))) for name, x in zip(names, defaults, strict=True)
    )
    if parts != defaults:
        Place.new(group(cls, names, parts, None)).given_to(self)
        values = {x: usual.part(x).read() for x in names} | values
    for name, value in values.items():
        self._place.part(name).write(value)
    if hasattr(self, "__post_init__"):
        self.__post_init__(*more)


def set_attribute(self: Any, name: str, value: Any) -> None:
    if not hasattr(member := inspect.getattr_static(type(self), name, None), "__set__"):
        raise AttributeError(no_field(type(self), name))
    member.__set__(self, value)


def no_field(cls: type, name: str) -> str:
    advice = f": give it an annotation, as in `{name}: int = 0`" * (name in vars(cls))
    return f"{cls.__name__} has no field {name!r}{advice}"


def _set_state(self: Any, columns: dict[str, Any]) -> None:
    restored(default_of(type(self)), columns, default_of).given_to(self)


def copy(self: Any, /, *_: Any) -> Any:
    """A deep copy."""
    return self._place.copy().read()


def values(self: Any) -> tuple[Any, ...]:
    return tuple(getattr(self, x.name) for x in dataclasses.fields(self) if x.compare)


def _equals(self: Any, other: Any) -> Any:
    if type(other) is not type(self):
        return NotImplemented
    return all_equal(self._values(), other._values())


def all_equal(first: Any, second: Any) -> bool:
    """It is portable, as `_equals` is."""
    for a, b in zip(first, second, strict=False):
        if isinstance(a, (np.ndarray, FixedArray)):
            if a.shape != b.shape or not np.all(a == b):
                return False
        elif a != b:
            return False
    return True


@property  # type: ignore[misc]
def NOT_FOR_NUMBA(self: Any) -> Any:
    raise TypeError(f"Numba cannot take {described(self)}: compile the function with @fx.jit")


_MEMBERS: dict[str, Any] = {
    **dict.fromkeys(("copy", "__copy__", "__deepcopy__"), copy),
    **dict.fromkeys(("_place", "__hash__")),
    "__new__": staticmethod(_new),
    "__init__": initialize,
    "__setattr__": set_attribute,
    "__eq__": _equals,
    "__getstate__": lambda self: columns_of(self._place),
    "__setstate__": _set_state,
    "_values": values,
    "_numba_type_": NOT_FOR_NUMBA,
}
