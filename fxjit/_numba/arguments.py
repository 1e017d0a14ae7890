"""The types of arguments, from what they are at this very call: an ndarray can change in place.

There is no `_numba_type_` property in Python, since Numba would swallow a Ctrl-C that came in it.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from operator import attrgetter
from types import MethodType
from typing import Any

import numba
import numpy as np
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.core.dispatcher import _DispatcherBase
from numba.core.errors import NumbaError
from numba.core.typing.typeof import Purpose
from numba.extending import typeof_impl

from fxjit._numba.formats import FormatMethodType, format_type, is_method
from fxjit._numba.kinds import FixedArrayType, RngType, fixed_type, record_type
from fxjit._numba.records import RecordClassType
from fxjit._values.array import FixedArray, changed_dtype
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.records import RECORDS, Record
from fxjit._values.rng import Rng

Reader = Callable[[Any], Hashable]

# What a reader raises for a value that is built otherwise than it expects.
MISREAD = LookupError, AttributeError, NotImplementedError, ValueError, TypeError

_numbas_own = _DispatcherBase.typeof_pyval
_MOST_READERS = 256
_latest: dict[type, tuple[Reader, dict[Hashable, types.Type]]] = {}  # for each class

Rng._numba_type_ = RngType()  # type: ignore[attr-defined]
Format._numba_type_ = property(attrgetter("_own_type"))  # type: ignore[attr-defined]
Fixed._numba_type_ = property(attrgetter("_format._value_type"))  # type: ignore[attr-defined]
typeof_impl.register(Record)(lambda x, context: record_type(type(x), x._format))


@typeof_impl.register(Format)
def _typeof_format(format: Format, context: Any) -> types.Type:
    object.__setattr__(format, "_own_type", format_type(format))
    return format_type(format)


@typeof_impl.register(Fixed)
def _typeof_value(value: Fixed, context: Any) -> types.Type:
    kind = fixed_type(value._format)
    object.__setattr__(value._format, "_value_type", kind)
    return kind


@typeof_impl.register(FixedArray)
def _typeof_array(array: FixedArray, context: Any) -> types.Type:
    if array._raw.dtype != array._format.dtype:
        raise TypeError(changed_dtype(array))
    raw = typeof_impl(array._raw, context)
    is_frozen = context.purpose is Purpose.constant  # as a global is, into the code
    return FixedArrayType(array._format, raw.copy(readonly=True) if is_frozen else raw)


@typeof_impl.register(MethodType)
def _typeof_method(method: Any, context: Any) -> types.Type | None:
    owner, name = method.__self__, method.__name__
    if isinstance(owner, Format) and is_method(name):
        return FormatMethodType(owner, name)
    return RecordClassType(owner, name) if any(owner is x for x in RECORDS) else None


def type_of(value: Any) -> types.Type:
    return typeof_argument(None, value)


def typeof_argument(dispatcher: Any, value: Any) -> types.Type:
    """In place of a dispatcher's `typeof_pyval`."""
    if latest := _latest.get(type(value)):
        try:
            return latest[1][latest[0](value)]
        except MISREAD:
            pass
    if isinstance(value, FixedArray | Record | tuple) and (read := reader_of(value)):
        if len(_latest) == _MOST_READERS:
            _latest.clear()
        _, known = _latest[type(value)] = read, _known_to(read)
        with suppress(*MISREAD, NumbaError):  # as for an array of objects
            key = read(value)
            return known.get(key) or known.setdefault(key, numba.typeof(value))
    return numba.typeof(value) if dispatcher is None else _numbas_own(dispatcher, value)


@lru_cache(_MOST_READERS)
def _known_to(read: Reader) -> dict[Hashable, types.Type]:
    return {}


def reader_of(value: Any) -> Reader | None:
    """For values that are built as this one is, it gives a key that tells their type. There is
    none if Numba is as quick, or if a part is of a class that is not known here."""
    unpacking: list[str] = []
    parts = list(_parts(value, "x", unpacking))
    if None in parts or not any(is_ours for _, _, is_ours in parts):
        return None
    arrays, tags = ("".join(f"{part[n]}, " for part in parts if part[n]) for n in range(2))
    return _compiled(f"def read(x): {''.join(unpacking)}return fingerprint(({arrays})), {tags}")


@lru_cache(_MOST_READERS)
def _compiled(source: str) -> Reader:
    """Straight code takes a tenth of the time of a walk. It has only positions and our slots."""
    scope: dict[str, Reader] = {"fingerprint": compute_fingerprint}
    exec(source, scope)
    return scope["read"]


def _parts(value: Any, at: str, unpacking: list[str]) -> Iterator[Any]:
    """For each part: the source of its ndarray, of the rest of its type, and whether it is ours."""
    kind = type(value)
    if kind is FixedArray:
        yield f"{at}._raw", f"{at}._format", True  # no other class has both, with an ndarray
    elif kind in (Fixed, *RECORDS):
        yield None, f"type({at}), {at}._format", True
    elif kind in (Rng, bool, float) or isinstance(value, Enum | np.number | np.bool_):
        yield None, f"type({at})", kind is Rng
    elif kind is Format:
        yield None, f"type({at}), id({at})", True  # a format lives for ever
    elif kind is int:  # whose type depends on its size
        yield None, f"type({at}), {at} >> 63, {at} == -2**63", False
    elif kind is np.ndarray:
        yield at, f"type({at})", False
    elif isinstance(value, tuple):
        names = [f"{at}_{n}" for n in range(len(value))]
        unpacking.append(f"[{', '.join(names)}] = {at}[:]; ")  # a slice uses up no iterator
        yield None, f"type({at})", False
        for part, name in zip(value, names, strict=True):
            yield from _parts(part, name, unpacking)
    else:
        yield None
