"""The classes of a state that is read back, from its fields' dotted names."""

import inspect
import sys
from collections import namedtuple
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from itertools import groupby
from typing import Any

from fxjit.sim._state import Step, is_state

_DEEPEST = 16


def type_of_state(step: Step[Any] | None, given: type | None) -> type | None:
    if given is not None and not _is_named_tuple(given):
        raise TypeError(f"state_type must be a NamedTuple class, not {given!r}")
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
    defaults = (model._asdict() if is_state(model) else {}) | kind._field_defaults

    def field(own: str) -> Any:
        if stored.get(own) == [""]:
            return next(parts)
        if own not in stored and own in defaults:
            return _copied(defaults[own])
        inner, default = _annotated(hints.get(own), scope), defaults.get(own)
        if own not in stored and inner in (None, kind):
            raise ValueError(f"{mismatch}, and {own} has no default")
        inner = inner or (type(default) if may_lack and is_state(default) else None)
        return built(inner, stored.get(own, ()), parts, may_lack, default)

    return kind._make(list(map(field, kind._fields)))


def _copied(default: Any) -> Any:
    """Field by field, so that no two share memory."""
    return default._make(map(_copied, default)) if is_state(default) else deepcopy(default)


@lru_cache
def _plain_type(names: tuple[str, ...]) -> Any:
    """One class for these names, so that a compiled step is not compiled again for each file."""
    with suppress(SyntaxError):  # as for two spellings of one letter
        kind: Any = namedtuple("State", names, rename=True)  # type: ignore[misc]
        if kind._fields == names:
            return kind
    raise ValueError("a field's name is repeated, or is not a name that a NamedTuple can have")


def _annotated(annotation: Any, scope: dict[str, Any]) -> type | None:
    """Just this one, since others may name types that only a type checker imports."""
    annotation = getattr(annotation, "__forward_arg__", annotation)
    if isinstance(annotation, str):
        with suppress(NameError, AttributeError):
            annotation = eval(annotation.strip("'\""), scope)
    return annotation if _is_named_tuple(annotation) else None


def _is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")
