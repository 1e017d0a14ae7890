"""Numba's values as flat lists of integers, which are what a program takes and gives.

A type of fxjit's says in `raw` which of Numba's own it is held as.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fxjit._llvm.basics import I64, either, resized

Context: TypeAlias = Any  # Numba's target context


def held_as(kind: types.Type) -> types.Type:
    return kind.dtype if isinstance(kind, types.EnumMember) else getattr(kind, "raw", kind)


def is_integer(kind: types.Type) -> bool:
    return isinstance(kind, types.Integer | types.Boolean)


def flattened(
    context: Context, build: ir.IRBuilder, kind: types.Type, value: ir.Value
) -> list[ir.Value]:
    """As int64s. An array is its address, shape and strides. A literal has none."""
    kind = held_as(kind)

    def of_all(kinds: Any, values: Any) -> list[ir.Value]:
        return [
            x for pair in zip(kinds, values, strict=True) for x in flattened(context, build, *pair)
        ]

    if is_integer(kind) and not isinstance(kind, types.Literal):
        return [resized(build, value, 64, getattr(kind, "signed", False))]
    if isinstance(kind, types.BaseTuple):
        return of_all(kind, cgutils.unpack_tuple(build, value, len(kind)))
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, build, value)
        sizes = (cgutils.unpack_tuple(build, x, kind.ndim) for x in (array.shape, array.strides))
        return [build.ptrtoint(array.data, I64), *(x for part in sizes for x in part)]
    if isinstance(kind, types.RangeType):
        state = context.make_helper(build, kind, value)
        return of_all([kind.dtype] * 3, [state.start, state.stop, state.step])
    return []


def assembled(
    context: Context, build: ir.IRBuilder, kind: types.Type, words: Iterator[ir.Value]
) -> ir.Value:
    """The reverse of `flattened`, for a type that holds no array."""
    raw = held_as(kind)
    if isinstance(raw, types.BaseTuple):
        return context.make_tuple(build, raw, [assembled(context, build, x, words) for x in raw])
    if is_integer(raw) and not isinstance(raw, types.Literal):
        return build.trunc(next(words), context.get_value_type(raw))
    return context.get_constant_generic(build, raw, getattr(raw, "literal_value", None))


def either_way(
    build: ir.IRBuilder,
    value: ir.Value,
    if_set: Callable[[], ir.Value],
    otherwise: Callable[[], ir.Value],
) -> ir.Value:
    return either(build, cgutils.is_not_null(build, value), if_set, otherwise)


def if_clear(build: ir.IRBuilder, value: ir.Value) -> Any:
    return build.if_then(cgutils.is_null(build, value), likely=False)


@contextmanager
def scratch(context: Context, build: ir.IRBuilder, size: ir.Value) -> Iterator[Any]:
    """The address of that many bytes, and a function that frees them, for a way out of the block.
    No bytes cost nothing."""
    slot = cgutils.alloca_once_value(build, cgutils.voidptr_t(None))
    with if_set(build, size):
        build.store(context.nrt.allocate(build, size), slot)

    def free() -> None:
        with if_set(build, size):
            context.nrt.free(build, build.load(slot))

    yield build.ptrtoint(build.load(slot), I64), free
    free()


def if_set(build: ir.IRBuilder, value: ir.Value) -> Any:
    return build.if_then(cgutils.is_not_null(build, value))


@contextmanager
def if_static_error(build: ir.IRBuilder, status: Any) -> Iterator[list[ir.Value]]:
    """For a call that failed. It gives the address and the size of the error's pickle."""
    with build.if_then(status.is_user_exc):
        pickled, size, _, _, values = cgutils.unpack_tuple(build, build.load(status.excinfoptr), 5)
        with build.if_then(cgutils.is_null(build, values)):
            yield [build.ptrtoint(pickled, I64), build.sext(size, I64)]


def float_bits(build: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return build.bitcast(value, I64)


def reinterpreted(
    context: Context, build: ir.IRBuilder, array: ir.Value, new: types.Array
) -> ir.Value:
    """The same memory, with items of another type of the same size. It is borrowed."""
    slot = cgutils.alloca_once_value(build, array)
    return build.load(build.bitcast(slot, context.get_value_type(new).as_pointer()))


def iterator_state(
    context: Context, build: ir.IRBuilder, kind: types.Type, value: ir.Value
) -> list[ir.Value]:
    """Of a range: its next item, its step and how many are left. Of an array: the array. Of
    `enumerate`: its next number, and what it numbers. Of `zip`: each of its sources."""
    kind = held_as(kind)
    state = context.make_helper(build, kind, value)
    if isinstance(kind, types.RangeIteratorType):
        items = build.load(state.iter), state.step, build.load(state.count)
        return [resized(build, x, 64, kind.yield_type.signed) for x in items]
    if isinstance(kind, types.ArrayIterator):
        return flattened(context, build, kind.array_type, state.array)
    if isinstance(kind, types.EnumerateType):
        return [
            build.load(state.count),
            *iterator_state(context, build, kind.source_type, state.iter),
        ]
    return [
        x
        for n, source in enumerate(kind.source_types)
        for x in iterator_state(context, build, source, state[n])
    ]


def advance(
    context: Context, build: ir.IRBuilder, kind: types.Type, value: ir.Value, count: ir.Value
) -> None:
    """Takes `count` items from one of those iterators."""
    kind = held_as(kind)
    state = context.make_helper(build, kind, value)

    def add(slot: ir.Value, amount: ir.Value) -> None:
        build.store(build.add(build.load(slot), amount), slot)

    if isinstance(kind, types.RangeIteratorType):
        count = build.trunc(count, state.step.type)
        add(state.iter, build.mul(count, state.step))
        add(state.count, build.neg(count))
    elif isinstance(kind, types.ArrayIterator):
        add(state.index, count)
    elif isinstance(kind, types.EnumerateType):
        add(state.count, count)
        advance(context, build, kind.source_type, state.iter, count)
    else:
        for n, source in enumerate(kind.source_types):
            advance(context, build, source, state[n], count)
