"""Sums and sums of products in compiled code, kept in limbs.

Each function gives its result and whether all went well. If not, Python names the cause.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.extending import overload, register_jitable

from fxjit._arrays.loops import in_rows, quickest
from fxjit._arrays.matrices import FEWEST_COLUMNS, row_of_product
from fxjit._arrays.sums import Ending, one_sum
from fxjit._ir import Int, clip, wrap
from fxjit._ir.recording import active
from fxjit._ir.word import leaf
from fxjit._kernels import faults, total
from fxjit._kernels.total import MOST_TERMS
from fxjit._llvm import Builder, Value, calls
from fxjit._llvm.numba_values import Context, flattened, held_as, if_clear, is_integer
from fxjit._numba.define import Typed, define, delegate
from fxjit._numba.kinds import FixedArrayType, format_of
from fxjit._numba.recorded import on_words
from fxjit._numba.replaying import replay, show_to_watcher
from fxjit._numba.symbols import View, fresh
from fxjit._numba.whole import is_array
from fxjit._values.format import Format
from fxjit._values.products import padding

register_jitable(padding)
_inlined = register_jitable(forceinline=True, _nrt=False)  # for short sums in a loop


def checked(
    function: Callable[..., Any], in_python: Callable[..., Any], *kinds: types.Type
) -> Typed:
    pair, call = delegate(function, *kinds)

    def codegen(context: Context, builder: Builder, args: list[Value]) -> Value:
        show_to_watcher(context, builder, in_python, kinds, args)
        both = call(context, builder, args)
        with if_clear(builder, builder.extract_value(both, 1)):
            context.nrt.decref(builder, pair, both)
            replay(context, builder, in_python, kinds, args)
        return builder.extract_value(both, 0)

    return pair[0], codegen


def require_factors(name: str, dimensions: tuple[int, ...], *kinds: types.Type) -> None:
    raws = [held_as(x) for x in kinds if is_array(x)]
    are_fit = all(x.ndim in dimensions and is_integer(x.dtype) for x in raws)
    if (
        len(raws) != 2
        or not are_fit
        or not any(map(format_of, kinds))
        or types.uint64 in (getattr(x, "dtype", None) for x in kinds)
    ):
        shapes = " or ".join(f"{n}-D" for n in dimensions)
        raise TypingError(f"{name} takes two {shapes} arrays: fixed-point ones, or one of ints")


def _ending(Q: Format, factors: Any, is_mean: Any = False) -> Ending:
    formats = [x.format for x in factors if getattr(x, "format", None)]
    return Ending(Q._spec, sum(x.frac_bits for x in formats), bool(is_mean))


@on_words
def _zero(Q: Format, factors: tuple[View, ...], count: Int | None) -> tuple[Int, ...]:
    """Limbs with room for any sum of these. `count` is None but for a mean."""
    if _ending(Q, factors, count is not None).low_bits:
        return (0,)
    return (0,) * (sum(x.array.item.bits for x in factors) // total.LIMB_BITS + 2)


@on_words
def _added(limbs: tuple[Int, ...], more: tuple[Int, ...]) -> tuple[Int, ...]:
    return tuple(total.added(limbs, total.joined(more)))


@on_words
def _with(limbs: tuple[Int, ...], x: Any) -> tuple[Int, ...]:
    return tuple(total.added(limbs, x.raw))


def _stretch(Q: Format, factors: Any, count: int | None, start: int) -> Any:
    """Compiled only: the limbs of the sum of up to `MOST_TERMS` terms, from `start` on."""


@define(_stretch)
@cache
def _type_stretch(own: Any, factors: types.BaseTuple, count: types.Type, _: types.Type) -> Typed:
    (views, words), start = fresh(factors, "factor"), leaf("start", 0, 2**63 - 1)
    length = clip(views[0].shape[0] - start, 0, MOST_TERMS)
    rests = [
        replace(
            x.array, address=wrap(x.array.address + start * x.array.strides[0], 64), shape=(length,)
        )
        for x in views
    ]
    program = quickest(one_sum(_ending(own.format, views, count != types.none).low_bits, *rests))
    result = types.UniTuple(types.int64, len(program.outputs) - 1)

    def codegen(context: Context, builder: Builder, args: list[Value]) -> Value:
        given = dict(zip(words, flattened(context, builder, factors, args[1]), strict=True))
        _, *limbs = calls.call(context, builder, program, given | {start: args[3]}, None, True)
        return context.make_tuple(builder, result, limbs)

    return result, codegen


@on_words
def _ended(Q: Format, limbs: Any, factors: tuple[View, ...], count: Int | None) -> tuple[Any, Int]:
    raw, fault = _ending(Q, factors, count is not None)(
        total.joined(limbs), 1 if count is None else count
    )
    active().flag_if(fault == faults.FLAGGED)
    return Q._value(raw), fault <= faults.FLAGGED


@_inlined
def _sum(Q: Format, factors: Any, count: int | None) -> Any:
    limbs = _zero(Q, factors, count)
    for start in range(0, len(factors[0]), MOST_TERMS):
        limbs = _added(limbs, _stretch(Q, factors, count, start))
    return _ended(Q, limbs, factors, count)


def _flat(a: Any) -> Any:
    """Compiled only: a 1-D array as it is, since `ravel` would copy one with strides."""


@overload(_flat, strict=False)
def _overload_flat(a: FixedArrayType) -> Callable[..., Any]:
    return (lambda a: a) if a.raw.ndim == 1 else (lambda a: a.ravel())


@register_jitable
def total_of(a: Any) -> Any:
    return _sum(a.format, (_flat(a),), None)


@register_jitable
def mean_of(a: Any) -> Any:
    return _sum(a.format, (_flat(a),), a.size)


def along(reduce: Callable[..., Any]) -> Callable[..., Any]:
    """For one axis of a 2-D array."""

    def each(a: Any, axis: int) -> Any:
        lines = a[::1, ::1] if axis % 2 else a.T[::1, ::1]
        out, is_well = a.format.zeros(len(lines)), -2 <= axis < 2
        for n in range(len(lines) * is_well):
            out[n], is_done = reduce(lines[n])
            if not is_done:
                return out, False
        return out, is_well

    return register_jitable(each)  # type: ignore[no-any-return]


@register_jitable
def running(a: Any) -> Any:
    Q, terms = a.format, (_flat(a),)
    out, limbs = Q.zeros(a.size), _zero(Q, terms, None)
    for i in range(a.size):
        limbs = _with(limbs, terms[0][i])
        out[i], is_done = _ended(Q, limbs, terms, None)
        if not is_done:
            return out, False
    return out, True


@_inlined
def dot(Q: Format, a: Any, b: Any) -> Any:
    return _sum(Q, (a, b), None) if len(a) == len(b) else (Q.min, 0)


@register_jitable
def _matrix_by_matrix(Q: Format, a: Any, b: Any) -> Any:
    out = Q.zeros((a.shape[0], b.shape[1]))
    if a.shape[1] != len(b):
        return out, False
    if b.shape[1] >= FEWEST_COLUMNS and len(b) <= MOST_TERMS:
        return out, _on_lanes(out, a, _contiguous(b)) != 0
    for i, j in np.ndindex(out.shape):
        out[i, j], is_done = _sum(Q, (a[i], b[:, j]), None)
        if not is_done:
            return out, False
    return out, True


@register_jitable
def _matrix_by_vector(Q: Format, a: Any, b: Any) -> Any:
    out = Q.zeros(len(a))
    for i in range(len(a)):
        out[i], is_done = dot(Q, a[i], b)
        if not is_done:
            return out, False
    return out, a.shape[1] == len(b)


@register_jitable
def _vector_by_matrix(Q: Format, a: Any, b: Any) -> Any:
    out, is_done = _matrix_by_matrix(Q, a[None, :], b)
    return out[0], is_done


# By the dimensions of the two factors.
MATMULS = {
    (1, 1): dot,
    (1, 2): _vector_by_matrix,
    (2, 1): _matrix_by_vector,
    (2, 2): _matrix_by_matrix,
}


@register_jitable
def convolve(Q: Format, a: Any, b: Any, mode: int) -> Any:
    if min(len(a), len(b)) == 0:
        return Q.zeros(0), False
    return _filtered(Q, a, b, mode) if len(a) <= len(b) else _filtered(Q, b, a, mode)


@register_jitable
def _filtered(Q: Format, taps: Any, signal: Any, mode: int) -> Any:
    before, after = padding(len(taps), mode)
    raw = _raw(signal)
    padded = np.zeros(before + len(raw) + after, raw.dtype)
    padded[before : before + len(raw)] = raw
    out, step = Q.zeros((1, len(padded) - len(taps) + 1)), padded.itemsize
    windows = np.lib.stride_tricks.as_strided(padded, (len(taps), out.size), (step, step))
    return out[0], _on_lanes(out, taps[None, ::-1], _like(signal, windows)) != 0


def _raw(x: Any) -> Any:
    """Compiled only, as are the next three: of a fixed-point array or a plain one."""


def _like(x: Any, raw: Any) -> Any:
    """The reverse."""


def _contiguous(x: Any) -> Any: ...


def _on_lanes(out: Any, a: Any, b: Any) -> Any:
    """The rows of `b` are contiguous."""


define(_raw)(lambda x: (held_as(x), lambda c, b, args: impl_ret_borrowed(c, b, x, args[0])))
overload(_contiguous, strict=False)(lambda x: lambda x: _like(x, np.ascontiguousarray(_raw(x))))


@define(_like)
def _type_like(x: types.Type, raw: types.Array) -> Typed:
    kind = FixedArrayType(x.format, raw) if format_of(x) else raw
    return kind, lambda c, b, args: impl_ret_borrowed(c, b, raw, args[1])


@define(_on_lanes)
def _type_on_lanes(*kinds: types.Type) -> Typed:
    def codegen(context: Context, builder: Builder, args: list[Value]) -> Value:
        write = partial(row_of_product, _ending(kinds[0].format, kinds[1:]))
        words = [
            x for pair in zip(kinds, args, strict=True) for x in flattened(context, builder, *pair)
        ]
        return in_rows(write, list(map(held_as, kinds)))(context, builder, words)[0]

    return types.int64, codegen
