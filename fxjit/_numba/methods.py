"""An array's methods in compiled code, and NumPy's names for those."""

import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.extending import overload, overload_method, register_jitable

from fxjit._numba import sums
from fxjit._numba.define import Typed, define, method
from fxjit._numba.formats import FormatMethodType
from fxjit._numba.formats import on_raw as _on
from fxjit._numba.kinds import FixedArrayType, format_of
from fxjit._numba.recorded import on_words
from fxjit._numba.whole import is_array
from fxjit._values.array import FixedArray
from fxjit._values.format import Format
from fxjit._values.operands import mixed_formats

Implementation = Callable[..., Any]

_ALONG = {x: sums.along(x) for x in (sums.total_of, sums.mean_of)}


def _sum(a: Any, axis: Any = None) -> Any:
    return a.sum(axis)


def _mean(a: Any, axis: Any = None) -> Any:
    return a.mean(axis)


def _cumsum(a: Any) -> Any:
    return a.cumsum()


def _type_sum(
    whole: Any, in_python: Any, a: types.Type, axis: Any = types.none, *more: Any
) -> Typed:
    if not isinstance(a, FixedArrayType) or more:
        return None
    if axis == types.none or isinstance(axis, types.Omitted):
        result, codegen = sums.checked(whole, in_python, a)  # type: ignore[misc]
        return result, lambda c, b, args: codegen(c, b, args[:1])
    if a.raw.ndim != 2 or not isinstance(axis, types.Integer) or whole not in _ALONG:
        raise TypingError("compiled code takes an axis only for the sum or the mean of a 2-D array")
    return sums.checked(_ALONG[whole], in_python, a, types.unliteral(axis))


_SUMS = {}
for _name, _whole, _in_python in (
    ("sum", sums.total_of, _sum),
    ("mean", sums.mean_of, _mean),
    ("cumsum", sums.running, _cumsum),
):
    _typer = partial(_type_sum, _whole, _in_python)
    _SUMS[_name] = method(_in_python, _typer)
    define(getattr(np, _name), _in_python)(_typer)


def sum_method(kind: FixedArrayType, name: str) -> Typed:
    return _SUMS[name](kind) if name in _SUMS else None


def _by_own_format(name: str, *kinds: types.Type) -> Typed:
    formats = list(filter(None, map(format_of, kinds[:2])))
    if not formats or not any(map(is_array, kinds)):
        return None
    if formats[0] is not formats[-1]:
        raise TypingError(mixed_formats(*formats))
    return FormatMethodType(formats[0], name).typer(*kinds)


for _spelling in operator.matmul, np.matmul, np.dot:
    define(_spelling)(partial(_by_own_format, "matmul"))
define(np.convolve, lambda a, v, mode="full": None)(partial(_by_own_format, "convolve"))


@on_words
def _item(Q: Format, raw: Any) -> Any:
    return Q._item(raw)


def _method(name: str, implementation: Implementation, *numpy_names: Any) -> None:
    def choose(a: types.Type, *args: Any, **options: Any) -> Implementation | None:
        return implementation if isinstance(a, FixedArrayType) else None

    choose.__name__, choose.__signature__ = name, inspect.signature(implementation)  # type: ignore[attr-defined]
    if hasattr(FixedArray, name):
        overload_method(FixedArrayType, name, strict=False)(choose)
    for function in numpy_names:
        overload(function, strict=False)(choose)


_method("copy", lambda a: _on(a.format, a.raw.copy()), np.copy)
_method("ravel", lambda a: _on(a.format, a.raw.ravel()), np.ravel)
_method("reshape", lambda a, *shape: _on(a.format, a.raw.reshape(*shape)), np.reshape)
_method("transpose", lambda a: a.T, np.transpose)
_method("to_float", lambda a: a.raw * 0.5**a.format.frac_bits)
_method("min", lambda a: _item(a.format, a.raw.min()), np.min, np.amin)
_method("max", lambda a: _item(a.format, a.raw.max()), np.max, np.amax)
_method("argmin", lambda a, axis=None: a.raw.argmin(axis), np.argmin)
_method("argmax", lambda a, axis=None: a.raw.argmax(axis), np.argmax)
_method("argsort", lambda a, axis=-1, kind=None: _stable_order(a.raw, axis), np.argsort)
_method("sort", lambda a: a.raw.sort())
_method("sorted", lambda a: _on(a.format, np.sort(a.raw)), np.sort)
_method("zeros_like", lambda a: a.format.zeros(a.shape), np.zeros_like, np.empty_like)
_method("ones_like", lambda a: a.format.full(a.shape, 1), np.ones_like)
_method(
    "full_like", lambda a, fill_value: _filled(a.format.zeros(a.shape), fill_value), np.full_like
)
_method("np.shape", lambda a: a.shape, np.shape)
_method("np.size", lambda a: a.size, np.size)
_method("np.ndim", lambda a: a.ndim, np.ndim)
_method("nonzero", lambda a: np.nonzero(a.raw), np.nonzero)
_method("count_nonzero", lambda a: np.count_nonzero(a.raw), np.count_nonzero)
_method("outer", lambda a, b: a.ravel()[:, None] * b.ravel(), np.outer)


@overload(np.diff, strict=False)
def _diff(a: types.Type) -> Implementation | None:
    return (lambda a: a[..., 1:] - a[..., :-1]) if isinstance(a, FixedArrayType) else None


@overload(divmod, strict=False)
def _divmod(a: types.Type, b: types.Type) -> Implementation | None:
    is_ours = any(map(format_of, (a, b))) and any(map(is_array, (a, b)))
    return (lambda a, b: (a // b, a % b)) if is_ours else None


@register_jitable
def _filled(a: Any, item: Any) -> Any:
    a[...] = item
    return a


@register_jitable
def _stable_order(raw: Any, axis: int) -> Any:
    if axis | 0 not in (-1, 0):  # `|` refuses all but an int
        raise ValueError("a 1-D array has no such axis")
    return np.argsort(raw, kind="mergesort")
