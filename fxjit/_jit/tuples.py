"""Passes a NamedTuple of fxjit's arrays into compiled code about as fast as one of ndarrays.

Numba's quick path for arguments does not know fxjit's types, and its slow one takes microseconds a
field. But it first asks the argument for `_numba_type_`, so such a NamedTuple's class is given one.
"""

import weakref
from typing import Any

from numba import types
from numba.core.typing.typeof import Purpose, _TypeofContext
from numba.extending import typeof_impl

from fxjit._values.array import FixedArray

_MOST_REMEMBERED = 256

_numbas_typeof = typeof_impl.dispatch(tuple)
_ARGUMENT = _TypeofContext(Purpose.argument)

# By the ids of a class and of an instance's fields, with what keeps those ids from being reused.
_known: dict[tuple[int, ...], tuple[types.Type, list[object]]] = {}


@typeof_impl.register(tuple)
def _typeof_tuple(fields: tuple[Any, ...], context: Any) -> types.Type:
    kind = type(fields)
    is_new = hasattr(kind, "_fields") and not hasattr(kind, "_numba_type_")
    if is_new and any(isinstance(field, FixedArray) for field in fields):
        kind._numba_type_ = property(_remembered_type)  # type: ignore[attr-defined]
    return _numbas_typeof(fields, context)


def _remembered_type(fields: tuple[Any, ...]) -> types.Type:
    key = id(type(fields)), *map(id, fields)
    if known := _known.get(key):
        return known[0]
    kind = _numbas_typeof(fields, _ARGUMENT)
    if kind is None:
        raise AttributeError("_numba_type_")  # and Numba will say which field it cannot type
    if not any(isinstance(field, list | set | tuple) for field in fields):  # whose type can change
        if len(_known) >= _MOST_REMEMBERED:
            _known.clear()
        _known[key] = kind, [_guard(field, key) for field in fields]
    return kind


def _guard(field: object, key: tuple[int, ...]) -> object:
    """Forgets the key when an array dies. A scalar is simply kept."""
    try:
        return weakref.ref(field, lambda _, forget=_known.pop: forget(key, None))  # type: ignore[misc]
    except TypeError:
        return field
