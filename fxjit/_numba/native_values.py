"""Numba's values as flat lists of integers, which are what a program takes and gives.

A type of fxjit's says in `raw` which of Numba's own it is held as.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from fxjit._backends.llvm.basics import I64, resized

Context: TypeAlias = Any  # Numba's target context
Builder: TypeAlias = ir.IRBuilder
Value: TypeAlias = ir.Value


def held_as(kind: types.Type) -> types.Type:
    if isinstance(kind, types.BoundFunction):
        return held_as(kind.this)
    return kind.dtype if isinstance(kind, types.EnumMember) else getattr(kind, "raw", kind)


def is_integer(kind: types.Type) -> bool:
    return isinstance(kind, types.Integer | types.Boolean)


def flattened(
    context: Context, build: ir.IRBuilder, kind: types.Type, value: ir.Value
) -> list[ir.Value]:
    """As int64s. An array is its address, shape, strides and owner. A literal has none."""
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
        address, owner = (build.ptrtoint(x, I64) for x in (array.data, array.meminfo))
        return [address, *(x for part in sizes for x in part), owner]
    if isinstance(kind, types.Optional):
        state = context.make_helper(build, kind, value)
        return of_all([types.boolean, types.unliteral(kind.type)], [state.valid, state.data])
    if isinstance(kind, types.SliceType):
        state = context.make_helper(build, kind, value)
        return [state.start, state.stop, state.step][: kind.members]
    if isinstance(kind, types.RangeType):
        state = context.make_helper(build, kind, value)
        return of_all([kind.dtype] * 3, [state.start, state.stop, state.step])
    return []


def assembled(
    context: Context,
    build: ir.IRBuilder,
    kind: types.Type,
    nodes: Iterator[ir.Value],
    sources: Sequence[tuple[types.Type, ir.Value]] = (),
) -> ir.Value:
    """The reverse of `flattened`. An array may be one of those in `sources`, and Python then gets
    the very same ndarray back."""
    raw = held_as(kind)
    if isinstance(raw, types.BaseTuple):
        parts = [assembled(context, build, x, nodes, sources) for x in raw]
        return context.make_tuple(build, raw, parts)
    if is_integer(raw) and not isinstance(raw, types.Literal):
        return build.trunc(next(nodes), context.get_value_type(raw))
    if isinstance(raw, types.Array):
        return _array(context, build, raw, nodes, sources)
    if isinstance(raw, types.Optional):
        state = context.make_helper(build, raw)
        state.valid = assembled(context, build, types.boolean, nodes)
        state.data = assembled(context, build, raw.type, nodes, sources)
        return state._getvalue()
    if isinstance(raw, types.Literal):
        return context.get_constant_generic(build, raw, raw.literal_value)
    return context.get_constant_null(raw)


def _array(
    context: Context,
    build: ir.IRBuilder,
    kind: types.Array,
    nodes: Iterator[ir.Value],
    sources: Any,
) -> ir.Value:
    address, *sizes, owner = (next(nodes) for _ in range(2 * kind.ndim + 2))
    array = context.make_array(kind)(context, build)
    meminfo, parent = build.inttoptr(owner, array.meminfo.type), array.parent.type(None)
    for source in _arrays_like(context, build, kind, sources):
        is_own = build.icmp_unsigned("==", source.meminfo, meminfo)
        parent = build.select(is_own, source.parent, parent)
    data = build.inttoptr(address, array.data.type)
    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    populate_array(array, data, sizes[: kind.ndim], sizes[kind.ndim :], size, meminfo, parent)
    return array._getvalue()


def _arrays_like(
    context: Context, build: ir.IRBuilder, kind: types.Array, sources: Any
) -> Iterator[Any]:
    for own, value in sources:
        raw = held_as(own)
        if isinstance(raw, types.BaseTuple):
            parts = zip(raw, cgutils.unpack_tuple(build, value, len(raw)), strict=True)
            yield from _arrays_like(context, build, kind, parts)
        elif isinstance(raw, types.Array) and (raw.dtype, raw.ndim) == (kind.dtype, kind.ndim):
            yield context.make_array(raw)(context, build, value)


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


def range_iterator(
    context: Context, build: ir.IRBuilder, kind: types.Type, value: ir.Value, count: ir.Value
) -> ir.Value:
    """Numba's iterator over a range, with that many items to give."""
    iterator = context.make_helper(build, kind, value)
    build.store(build.trunc(count, iterator.step.type), iterator.count)
    return value
