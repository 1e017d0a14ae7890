"""NumPy's broadcasting on nodes, and the rows in which a whole-array loop is best walked."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from fxjit._ir.node import Int, same
from fxjit._ir.primitives import maximum, minimum, select, wrap
from fxjit._ir.program import Array
from fxjit._ir.recording import active
from fxjit._ir.structure import MOST_COUNT

Shape = tuple[Int, ...]

_SHORT_ROW = 12


def common_shape(shapes: Sequence[Shape]) -> Shape:
    """If they have one."""
    lengths = ([x[n] for x in shapes if len(x) >= -n] for n in range(-max(map(len, shapes)), 0))
    return tuple(reduce(lambda a, b: select(a == 1, b, a), axis) for axis in lengths)


def stretches_to(shape: Shape, whole: Shape) -> Int:
    pairs = zip(shape[::-1], (*whole[::-1], *[1] * len(shape)), strict=False)
    return reduce(operator.and_, ((a == b) | (a == 1) for a, b in pairs), 1)


def stretched(array: Array, shape: Shape) -> Array:
    if len(shape) == len(array.shape) and all(map(same, shape, array.shape)):
        return array
    axes = zip(array.shape[::-1], array.strides[::-1], shape[::-1], strict=False)
    own = [stride if same(n, whole) else select(n == 1, 0, stride) for n, stride, whole in axes]
    strides = *[0] * (len(shape) - len(own)), *own[::-1]
    return replace(array, shape=shape, strides=strides, is_contiguous=False)


def size_of(shape: Shape) -> Int:
    """Of what fits in memory."""
    size: Int = 1
    for length in shape:
        size = size * length & MOST_COUNT
    return size


def is_in_c_order(array: Array) -> bool:
    return array.is_contiguous and (not array.shape or same(array.strides[-1], array.item.size))


def joined_rows(arrays: Sequence[Array]) -> Sequence[Array]:
    """As one row each, if all are known to lie in C order."""
    if len(arrays[0].shape) == 1 or not all(map(is_in_c_order, arrays)):
        return arrays
    return [replace(x, shape=(size_of(x.shape),), strides=(x.item.size,)) for x in arrays]


def may_clash(target: Array, source: Array) -> Int:
    """Whether to write an element could change another of `source`. Both are stretched."""
    if are_apart(target, source):
        return 0
    (low, high), (source_low, source_high) = _extent(target), _extent(source)
    axes = zip(target.shape, target.strides, strict=True)
    is_sound: Int = reduce(operator.and_, ((n == 1) | (stride != 0) for n, stride in axes), 1)
    is_sound &= wrap(high - low, 64) >= size_of((target.item.size, *target.shape))
    return (low < source_high) & (source_low < high) & ((is_same(target, source) & is_sound) ^ 1)


def are_apart(a: Array, b: Array) -> bool:
    """Whether one is known to have been made after the other."""
    older, newer = sorted((a.owner, b.owner), key=lambda x: getattr(x, "serial", -1))
    return older is not newer and newer in active().made


def is_same(a: Array, b: Array) -> Int:
    if a.item.size != b.item.size or len(a.shape) != len(b.shape):
        return 0
    pairs = zip((a.address, *a.shape, *a.strides), (b.address, *b.shape, *b.strides), strict=True)
    return reduce(operator.and_, (x == y for x, y in pairs))


def _extent(array: Array) -> tuple[Int, Int]:
    spans = [
        wrap((n - 1) * stride, 64) for n, stride in zip(array.shape, array.strides, strict=True)
    ]
    return (
        wrap(array.address + sum(minimum(x, 0) for x in spans), 64),
        wrap(array.address + sum(maximum(x, 0) for x in spans) + array.item.size, 64),
    )


def in_long_rows(arrays: Sequence[Array]) -> Sequence[Array]:
    """The same elements of arrays of one shape, in another order.

    The last axis takes in those that carry it on in memory. If it is short even so, as the rows of
    an array of vectors are, a longer one takes its place.
    """
    if len((arrays := joined_rows(arrays))[0].shape) == 1:
        return arrays
    shape, strides = list(arrays[0].shape), [list(x.strides) for x in arrays]
    outer = range(len(shape) - 2, -1, -1)
    for n in outer:
        joins = reduce(operator.and_, (x[n] == wrap(x[-1] * shape[-1], 64) for x in strides))
        shape[n], shape[-1] = (
            select(joins, 1, shape[n]),
            select(joins, size_of((shape[n], shape[-1])), shape[-1]),
        )
    for n in outer:
        swaps = (shape[-1] < _SHORT_ROW) & (shape[n] > shape[-1])
        for x in shape, *strides:
            x[n], x[-1] = select(swaps, x[-1], x[n]), select(swaps, x[n], x[-1])
    return [
        replace(x, shape=tuple(shape), strides=tuple(y), is_contiguous=False)
        for x, y in zip(arrays, strides, strict=True)
    ]
