"""One body's share of a column of bodies, and tiles of columns on the stack.

A column is a 1-D array, or for vector bodies a tuple of them, one for each component. Anything
else is the same for every body.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from fxjit._jit.kinds import FixedArrayType, VectorType, fixed_type
from fxjit._ops.define import Context, Typed, define
from fxjit._ops.lowering import element_pointer
from fxjit._values.array import FixedArray
from fxjit._vectors.compiled import CLASSES


def raw_array(column: types.Type) -> types.Array | None:
    """The type of a column's ndarray, or of each of them."""
    raw = (
        raw_array(column.dtype)
        if isinstance(column, types.UniTuple)
        else getattr(column, "raw", column)
    )
    return raw if isinstance(raw, types.Array) else None


def body_type(column: types.Type) -> types.Type:
    if isinstance(column, types.UniTuple):
        return VectorType(body_type(column.dtype), column.count)
    if isinstance(column, FixedArrayType):
        return fixed_type(column.format)
    if isinstance(column, types.Array):  # widened, as a Python int would be
        return types.uint64 if column.dtype == types.uint64 else types.int64
    return column


def by_component(
    builder: ir.IRBuilder, column: types.Type, make: Callable[..., Any], *values: ir.Value
) -> ir.Value:
    """`make(*values)`, or for vector bodies that for each component, packed."""
    if not isinstance(column, types.UniTuple):
        return make(*values)
    parts = [make(*(builder.extract_value(x, n) for x in values)) for n in range(column.count)]
    return cgutils.pack_array(builder, parts)


def body_of(columns: tuple[Any, ...], i: int) -> tuple[Any, ...]:
    """Body i's share of each column."""

    def share(column: Any) -> Any:
        if isinstance(column, tuple):
            return CLASSES[len(column)](*map(share, column))
        if isinstance(column, np.ndarray):
            return int(column[i])
        return column[i] if isinstance(column, FixedArray) else column

    return tuple(map(share, columns))


@define(body_of)
def _type_body_of(columns: types.BaseTuple, i: types.Integer) -> Typed:
    result = types.Tuple([body_type(column) for column in columns])

    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        def share(column: types.Type, value: ir.Value) -> ir.Value:
            if not (raw := raw_array(column)):
                return value

            def load(array: ir.Value) -> ir.Value:
                pointer = element_pointer(context, builder, raw, array, args[1])
                item = context.unpack_value(builder, raw.dtype, pointer)
                return (
                    context.cast(builder, item, raw.dtype, body_type(raw))
                    if raw == column
                    else item
                )

            return by_component(builder, column, load, value)

        return context.make_tuple(
            builder, result, list(map(share, columns, cgutils.unpack_tuple(builder, args[0])))
        )

    return result, codegen


def set_body(columns: tuple[Any, ...], i: int, values: tuple[Any, ...]) -> None:
    """The reverse of `body_of`."""
    for column, value in zip(columns, values, strict=True):
        if isinstance(column, tuple):
            set_body(column, i, tuple(value))
        else:
            column[i] = value


@define(set_body)
def _type_set_body(columns: types.UniTuple, i: types.Integer, values: types.UniTuple) -> Typed:
    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        def store(array: ir.Value, value: ir.Value) -> ir.Value:
            builder.store(
                value, element_pointer(context, builder, raw_array(columns), array, args[1])
            )
            return value

        for n in range(len(columns)):
            by_component(
                builder, columns.dtype, store, *(builder.extract_value(x, n) for x in args[::2])
            )
        return context.get_dummy_value()

    return types.none, codegen


def local_tile(like: Any, length: int) -> Any:
    """An uninitialised column on the stack, where no other thread shares a cache line with it."""
    if isinstance(like, tuple):
        return tuple(local_tile(part, length) for part in like)
    return like.format.zeros(length)


@define(local_tile)
def _type_local_tile(like: types.Type, length: types.IntegerLiteral) -> Typed:
    format = getattr(like, "dtype", like).format
    raw = types.Array(fixed_type(format).raw, 1, "C")

    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        def allocate() -> ir.Value:
            room = cgutils.alloca_once(
                builder, context.get_data_type(raw.dtype), length.literal_value
            )
            room.align = 64
            tile, size = (
                context.make_array(raw)(context, builder),
                ir.IntType(64)(format.dtype.itemsize),
            )
            populate_array(tile, room, [args[1]], [size], size, meminfo=None)
            return tile._getvalue()

        return by_component(builder, like, allocate)

    part = FixedArrayType(format, raw)
    return types.UniTuple(part, len(like)) if isinstance(like, types.UniTuple) else part, codegen
