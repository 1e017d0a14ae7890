"""NumPy's own names on fixed-point values: the right bits for those listed here, else TypeError."""

import inspect
from collections.abc import Callable, Iterable
from functools import cache, partial, wraps
from typing import Any

import numpy as np

from fxjit._ops.table import OPERATIONS
from fxjit._values import products, reductions, solving
from fxjit._values.base import FixedPoint
from fxjit._values.loading import load_assigned
from fxjit._values.loops.chunks import Array
from fxjit._values.operands import NotAnOperand, apply, common_format

Function = Callable[..., Any]


_signature = cache(inspect.signature)


class NumPyAware(FixedPoint):
    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__":
            raise _unsupported(f"{ufunc.__name__}.{method}")
        if ufunc not in _UFUNCS:
            raise _unsupported(ufunc.__name__)
        (out,) = options.pop("out", (None,))
        if options:
            raise _unsupported(f"{ufunc.__name__} with {', '.join(options)}=")
        result = _UFUNCS[ufunc](*inputs)
        if out is not None:
            store(out, result)
        return result if out is None else out

    def __array_function__(self, function: Function, types: Any, args: Any, options: Any) -> Any:
        if function.__module__ == "numpy.fft":
            raise TypeError("a transform needs a format for its result: write Q.fft(a), and so on")
        if function not in _FUNCTIONS:
            raise _unsupported(function.__name__)
        try:
            _signature(own := _FUNCTIONS[function]).bind(*args, **options)
        except TypeError as error:
            raise TypeError(f"np.{function.__name__} on fixed point: {error}") from None
        return own(*args, **options)


def store(out: Any, result: Any) -> None:
    """Overwrites all of `out`, as an in-place operator does."""
    if isinstance(out, FixedPoint) != isinstance(result, FixedPoint):
        raise TypeError("plain and fixed-point arrays cannot hold each other's results")
    if np.broadcast_shapes(np.shape(out), np.shape(result)) != np.shape(out):
        raise ValueError(f"a result of shape {np.shape(result)} does not fit shape {np.shape(out)}")
    out[...] = result


def int_type(dtype: Any) -> np.dtype[Any]:
    """For `astype`."""
    own: np.dtype[Any] = np.dtype(dtype)
    if own.kind not in "iu":
        raise TypeError(
            f"astype takes an int type, not {own}: write a.to_float(), a != 0, or Q(a) for a format"
        )
    return own


def searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    _, (items, wanted) = _in_common([a, v])
    return np.searchsorted(items, wanted, side)


def _unsupported(name: str) -> TypeError:
    return TypeError(f"np.{name} is not supported on fixed point: pass x.to_float() or x.raw")


def _of_raw(function: Function, most_arguments: int, *keywords: str, is_value: bool) -> Function:
    """For a function that only moves, counts or compares elements, which raw values can stand for.

    The arguments are limited to keep out `out`, `dtype`, `initial` and their like.
    """

    def call(a: Any, *args: Any, **options: Any) -> Any:
        if len(args) > most_arguments or not options.keys() <= set(keywords):
            raise TypeError(f"on fixed point, {function.__name__} takes {', '.join(keywords)} only")
        if any(isinstance(x, FixedPoint) for x in (*args, *options.values())):
            raise TypeError("only the first argument may be fixed-point: write int(x)")
        result = function(np.asarray(a._raw, a._format.dtype), *args, **options)
        return a._format._wrap(result) if is_value else result

    return call


def _joined(function: Function) -> Function:
    def call(arrays: Iterable[Any], *axis: int | None, **options: Any) -> Any:
        if len(axis) > 1 or not options.keys() <= {"axis"}:
            raise TypeError(f"on fixed point, {function.__name__} takes axis only")
        format, raws = _in_common(list(arrays))
        return format._array(function(raws, *axis, **options))

    return call


def _in_common(operands: list[Any]) -> tuple[Any, list[Array]]:
    format = common_format([x._format for x in operands if isinstance(x, FixedPoint)])
    return format, [np.asarray(load_assigned(format, x), format.dtype) for x in operands]


def _where(condition: Any, *choices: Any) -> Any:
    if isinstance(condition, FixedPoint):
        raise TypeError("the condition is fixed-point: write x != 0")
    format, raws = _in_common(list(choices))
    return format._wrap(np.where(condition, *raws))


def _array_equal(a1: Any, a2: Any) -> bool:
    if isinstance(a1, list | tuple) or isinstance(a2, list | tuple):
        _, (left, right) = _in_common([a1, a2])
        return bool(np.array_equal(left, right))
    try:
        equal = apply(OPERATIONS["eq"], a1, a2)
    except (NotAnOperand, ValueError):  # no number, or no common shape
        return False
    return np.shape(a1) == np.shape(a2) and bool(np.all(equal))


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    format: Any = common_format(
        [x._format for x in (a, a_min, a_max, min, max) if isinstance(x, FixedPoint)]
    )
    low = next(x for x in (a_min, min, format.min) if x is not None)
    high = next(x for x in (a_max, max, format.max) if x is not None)
    return apply(OPERATIONS["clamp"], a, low, high)


def _round(a: Any, decimals: int = 0) -> Any:
    if decimals:
        raise _unsupported("round with decimals")
    return apply(OPERATIONS["round"], a)


def _dot(a: Any, b: Any) -> Any:
    if max(np.ndim(a), np.ndim(b)) > 2:
        raise _unsupported("dot of more than two dimensions")
    return products.matmul(a, b)


def _full_like(a: Any, fill_value: Any, *, shape: Any = None) -> Any:
    format, (_, item) = _in_common([a, fill_value])
    return format._array(np.full(np.shape(a) if shape is None else shape, item, format.dtype))


def _pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Any:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise _unsupported(f"pad with mode {mode!r}, which does more than copy,")
    format, (raws, constants) = _in_common([array, constant_values])
    options: Any = {"constant_values": constants} if mode == "constant" else {}
    return format._array(np.pad(raws, pad_width, mode, **options))


def _stable(function: Function) -> Function:
    """NumPy's default order of ties depends on the CPU, so `kind` and `stable` are overruled."""

    def sort(a: Array, axis: int | None = -1, kind: object = None, *, stable: object = None) -> Any:
        return function(a, axis, kind="stable")

    sort.__name__ = function.__name__
    return sort


_value = partial(_of_raw, is_value=True)
_plain = partial(_of_raw, is_value=False)

_UFUNCS: dict[np.ufunc, Function] = {
    np.matmul: products.matmul,
    np.divmod: lambda a, b: (apply(OPERATIONS["floordiv"], a, b), apply(OPERATIONS["mod"], a, b)),
    **{
        spelling: partial(apply, operation)
        for operation in OPERATIONS.values()
        for spelling in operation.spellings
        if isinstance(spelling, np.ufunc)
    },
}

_FUNCTIONS: dict[Function, Function] = {
    np.where: _where,
    np.array_equal: _array_equal,
    np.clip: _clip,
    np.round: _round,
    np.sum: reductions.total,
    np.mean: reductions.mean,
    np.cumsum: reductions.running,
    np.diff: reductions.differences,
    np.dot: _dot,
    np.convolve: lambda a, v, mode="full": products.convolve(a, v, mode),
    np.correlate: lambda a, v, mode="valid": products.convolve(a, v, mode, correlates=True),
    np.linalg.solve: lambda a, b: solving.solve(a, b),
    np.linalg.inv: solving.inverse,
    np.linalg.norm: reductions.norm,
    np.diag: _value(wraps(np.diag)(lambda v, k=0: np.diag(v, k).copy()), 1, "k"),
    np.outer: lambda a, b: apply(OPERATIONS["mul"], np.reshape(a, (-1, 1)), np.reshape(b, (1, -1))),
    np.pad: _pad,
    np.searchsorted: searchsorted,
    np.full_like: _full_like,
    np.ones_like: lambda a, *, shape=None: _full_like(a, 1, shape=shape),
    **{f: _joined(f) for f in (np.concatenate, np.stack, np.vstack, np.hstack, np.column_stack)},
    **{f: _value(f, 1, "axis", "keepdims") for f in (np.min, np.max, np.amin, np.amax)},
    **{f: _plain(f, 1, "axis", "keepdims") for f in (np.argmin, np.argmax, np.count_nonzero)},
    **{f: _plain(f, 0) for f in (np.shape, np.ndim, np.nonzero, np.iscomplexobj)},
    **{f: _value(f, 1, "axis") for f in (np.squeeze, np.expand_dims, np.flip)},
    **{f: _value(f, 1, "order") for f in (np.ravel, np.copy)},
    np.size: _plain(np.size, 1, "axis"),
    np.sort: _value(_stable(np.sort), 2, "axis", "kind", "stable"),
    np.argsort: _plain(_stable(np.argsort), 2, "axis", "kind", "stable"),
    np.reshape: _value(np.reshape, 2, "shape", "order"),
    np.transpose: _value(np.transpose, 1, "axes"),
    np.broadcast_to: _value(np.broadcast_to, 1, "shape"),
    np.roll: _value(np.roll, 2, "shift", "axis"),
    np.repeat: _value(np.repeat, 2, "repeats", "axis"),
    np.tile: _value(np.tile, 1, "reps"),
    np.take: _value(np.take, 2, "indices", "axis"),
    **{f: _value(np.zeros_like, 0, "shape") for f in (np.zeros_like, np.empty_like)},
}
