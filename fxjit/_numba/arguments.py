"""The types of arguments, from what they are at this very call: an ndarray can change in place.

There is no `_numba_type_` property in Python, since Numba would swallow a Ctrl-C that came in it.
"""

from collections.abc import Callable, Hashable, Iterator
from operator import attrgetter
from typing import Any

import numba
import numpy as np
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.core.dispatcher import _DispatcherBase
from numba.core.errors import NumbaError
from numba.core.typing.typeof import Purpose
from numba.extending import typeof_impl

from fxjit._numba.formats import format_type
from fxjit._numba.kinds import FixedArrayType, RngType, fixed_type, record_type
from fxjit._values.array import FixedArray, changed_dtype
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.records import RECORDS, Record
from fxjit._values.rng import Rng

_numbas_own = _DispatcherBase.typeof_pyval
_MOST_READERS = 256
_Reader = tuple[Callable[[Any], Any], Callable[[Any], Any], dict[Hashable, types.Type]]
_readers: dict[type, _Reader] = {}  # the latest for each class
_all_readers: dict[Any, _Reader] = {}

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


def type_of(value: Any) -> types.Type:
    return typeof_argument(None, value)


def typeof_argument(dispatcher: Any, value: Any) -> types.Type:
    """In place of a dispatcher's `typeof_pyval`."""
    if reader := _readers.get(type(value)):
        get_raws, get_tags, known = reader
        try:
            return known[compute_fingerprint(get_raws(value)), get_tags(value)]
        except (LookupError, AttributeError, NotImplementedError, ValueError):
            pass
    if isinstance(value, FixedArray | Record | tuple) and (kind := _learn(value)):
        return kind
    return numba.typeof(value) if dispatcher is None else _numbas_own(dispatcher, value)


def _learn(value: Any) -> types.Type | None:
    """Makes a reader for values of this class that are built as this one is."""
    paths = list(_paths(value, ""))
    if not paths or None in paths or not any(x.endswith("_format") for _, x in paths):
        return None
    raws, tags = ([x for x in column if x] for column in zip(*paths, strict=True))
    key = type(value), *raws, *tags, *(type(attrgetter(x)(value)) for x in raws)
    if key not in _all_readers:
        if len(_all_readers) == _MOST_READERS:
            _all_readers.clear()
            _readers.clear()
        _all_readers[key] = _reader(value, raws, tags)
    get_raws, get_tags, known = _readers[type(value)] = _all_readers[key]
    try:
        found = compute_fingerprint(get_raws(value)), get_tags(value)
        return known.setdefault(found, numba.typeof(value))
    except (NotImplementedError, ValueError, NumbaError):  # as for an array of objects
        return None


def _paths(value: Any, at: str) -> Iterator[Any]:
    """For each part, the attributes that tell its type: one to fingerprint, and one to compare."""
    if type(value) is FixedArray:
        yield f"{at}_raw", f"{at}_format"
    elif type(value) in (Fixed, *RECORDS):
        yield from ((None, at + name) for name in ("__class__", "_format"))
    elif type(value) is Rng:
        yield None, f"{at}__class__"
    elif type(value) in (np.ndarray, bool, float, int):
        yield at[:-1], f"{at}__class__"
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        yield from [(None, f"{at}__class__")] if at else ()
        for name, part in zip(value._fields, value, strict=True):
            yield from _paths(part, f"{at}{name}.")
    else:
        yield None


def _reader(value: Any, raws: list[str], tags: list[str]) -> _Reader:
    ints = [attrgetter(x) for x in raws if type(attrgetter(x)(value)) is int]
    get_tags = attrgetter(*tags)

    def with_sizes(value: Any) -> Any:
        """An int's type depends on its size, which a fingerprint leaves out."""
        return get_tags(value), *[get(value).bit_length() >> 6 and get(value) >> 63 for get in ints]

    return attrgetter(*raws) if raws else lambda _: None, with_sizes if ints else get_tags, {}
