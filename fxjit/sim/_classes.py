"""The classes of a state that is read back, from its fields' dotted names."""

import inspect
import sys
from collections import namedtuple
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from enum import Enum
from functools import lru_cache
from itertools import compress, groupby
from operator import eq
from typing import Any, get_args, get_origin

from fxjit._values.fixed import Fixed
from fxjit._values.records import Record
from fxjit._values.rng import Rng, Rngs
from fxjit._values.structs.classes import default_of, is_struct_class
from fxjit._values.structs.columns import restored
from fxjit._values.structs.layouts import Layout, leaf
from fxjit._values.structs.lists import List, list_layout
from fxjit._values.structs.places import Place
from fxjit.sim._state import Step, is_state

_DEEPEST = 16


def type_of_state(step: Step[Any] | None, given: type | None) -> type | None:
    if given is not None and not _is_state_type(given):
        raise TypeError(
            f"state_type must be a struct or NamedTuple class, or like List[Shot], not {given!r}"
        )
    if given is not None or step is None:
        return given
    function = inspect.unwrap(getattr(step, "py_func", step))
    first = next(iter(inspect.signature(function).parameters.values()), None)
    return _annotated(first and first.annotation, getattr(function, "__globals__", {}))


def built(
    kind: Any,
    names: Sequence[str],
    parts: Iterator[Any],
    may_lack: bool = False,
    model: Any = None,
) -> Any:
    """Raises ValueError if `kind`, or else a plain namedtuple, cannot have these fields.

    With `may_lack`, others take their defaults: those of `kind`, or else the fields of `model`.
    """
    if any(name.count(".") >= _DEEPEST for name in names):
        raise ValueError(f"states are nested at most {_DEEPEST} deep")
    if kind and not _is_named_tuple(kind):
        return _struct(kind, dict(zip(names, parts, strict=False)), may_lack, model)
    groups = [
        (own, [name[len(own) + 1 :] for name in group])
        for (own, _), group in groupby(names, lambda name: name.partition(".")[:2])
    ]
    own_names, stored = tuple(own for own, _ in groups), dict(groups)
    kind = kind or _plain_type(own_names)
    stored_names, wanted_names = ", ".join(own_names) or "none", ", ".join(kind._fields)
    mismatch = f"its fields are {stored_names}, but {kind.__name__} has {wanted_names}"
    if own_names != tuple(x for x in kind._fields if x in stored or not may_lack):
        raise ValueError(mismatch)
    scope = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    hints = {x: y for base in kind.__mro__[::-1] for x, y in inspect.get_annotations(base).items()}
    defaults = (model._asdict() if _is_named_tuple(type(model)) else {}) | kind._field_defaults

    def field(own: str) -> Any:
        if stored.get(own) == [""]:
            return next(parts)
        if own not in stored and own in defaults:
            return _copied(defaults[own])
        inner, default = _annotated(hints.get(own), scope), defaults.get(own)
        if own not in stored and inner in (None, kind):
            raise ValueError(f"{mismatch}, and {own} has no default")
        is_known = may_lack or not isinstance(default, tuple)
        inner = inner or (type(default) if is_known and is_state(default) else None)
        return built(inner, stored.get(own, ()), parts, may_lack, default)

    return kind._make(list(map(field, kind._fields)))


def _struct(kind: Any, columns: dict[str, Any], may_lack: bool, model: Any) -> Any:
    """Or a `List`."""
    if type(model) is (get_origin(kind) or kind):
        place = model._place
    else:
        place = default_of(kind) if is_struct_class(kind) else Place.new(_layout(kind, columns))
    whole = restored(place, columns, default_of)
    names = [x.name for x in whole.block.columns]
    if not may_lack and names != list(columns):
        wanted = f"{whole.block.layout} has {', '.join(names)}"
        raise ValueError(f"its fields are {', '.join(columns)}, but {wanted}")
    for x in whole.block.columns:
        if x.name in columns and isinstance(columns[x.name], Rng | Rngs) != (x.leaf.kind is Rng):
            raise ValueError(f"its field {x.name} is not {x.leaf}")
    return whole.read()


def _layout(annotation: Any, columns: dict[str, Any], depth: int = 0) -> Layout:
    """Of a `List`, or of the items of one. Their column tells what the annotation does not."""
    if is_struct_class(annotation):
        return default_of(annotation).block.layout  # type: ignore[no-any-return]
    if (get_origin(annotation) or annotation) is List:
        return list_layout(_layout(next(iter(get_args(annotation)), None), columns, depth + 1), 0)
    if (column := columns.get(".".join(["items"] * depth))) is None:
        raise ValueError("it is no List of such items: name their class, as in List[Shot]")
    raw, format = getattr(column, "_raw", column), getattr(column, "format", None)
    kind, shape = Rng if isinstance(column, Rngs) else type(column), raw.shape[depth:]
    if isinstance(annotation, type) and issubclass(annotation, Record if format else Enum):
        kind, shape = annotation, getattr(annotation, "_shape", ())
    elif not shape:
        kind = Fixed if format else bool if raw.dtype == bool else int
    return leaf(kind, raw.dtype, shape, format)


def _copied(default: Any) -> Any:
    """Field by field, so that no two share memory."""
    is_tuple = _is_named_tuple(type(default))
    return default._make(map(_copied, default)) if is_tuple else deepcopy(default)


@lru_cache
def _plain_type(names: tuple[str, ...]) -> Any:
    """One class for these names, so that a compiled step is not compiled again for each file."""
    with suppress(SyntaxError):  # as for two spellings of one letter
        kind: Any = namedtuple("State", names, rename=True)  # type: ignore[misc]
        is_private = [x.isidentifier() and x[0] == "_" and not hasattr(kind, x) for x in names]
        for n, name in compress(enumerate(names), is_private):
            setattr(kind, name, getattr(kind, f"_{n}"))  # as a struct's field may be called
        if len(set(names)) == len(names) == sum(is_private) + sum(map(eq, names, kind._fields)):
            setattr(kind, "_fields", names)  # noqa: B010
            return kind
    raise ValueError("a field's name is repeated, or is not a name that a NamedTuple can have")


def _annotated(annotation: Any, scope: dict[str, Any]) -> type | None:
    """Just this one, since others may name types that only a type checker imports."""
    annotation = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(annotation, str):
        with suppress(NameError, AttributeError):
            annotation = eval(annotation.strip("'\""), scope)
    return annotation if _is_state_type(annotation) else None


def _is_state_type(kind: Any) -> bool:
    return _is_named_tuple(kind) or is_struct_class(kind) or (get_origin(kind) or kind) is List


def _is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")
