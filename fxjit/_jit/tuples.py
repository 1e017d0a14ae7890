"""Passes a NamedTuple of fxjit's arrays into compiled code about as fast as one of ndarrays.

Numba's quick path for arguments does not know fxjit's types, and its slow one takes microseconds a
field. But it first asks the argument for `_numba_type_`, so such a NamedTuple's class is given one.
"""

from typing import Any

from numba import types
from numba.core.typing.typeof import Purpose, _TypeofContext
from numba.extending import typeof_impl

from fxjit._remembering import remembered
from fxjit._values.array import FixedArray

_numbas_typeof = typeof_impl.dispatch(tuple)
_ARGUMENT = _TypeofContext(Purpose.argument)


@typeof_impl.register(tuple)
def _typeof_tuple(fields: tuple[Any, ...], context: Any) -> types.Type:
    kind = type(fields)
    is_new = hasattr(kind, "_fields") and not hasattr(kind, "_numba_type_")
    if is_new and any(isinstance(field, FixedArray) for field in fields):
        kind._numba_type_ = property(_remembered_type)  # type: ignore[attr-defined]
    return _numbas_typeof(fields, context)


@remembered
def _remembered_type(fields: tuple[Any, ...]) -> types.Type:
    kind = _numbas_typeof(fields, _ARGUMENT)
    if kind is None:
        raise AttributeError("_numba_type_")  # and Numba will say which field it cannot type
    return kind
