"""Groups of bodies, between their columns and vector lanes."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError

from fxjit._integrate.bodies import body_type, by_component, raw_array
from fxjit._jit.kinds import LanesType, VectorType
from fxjit._ops.define import Context, Typed, define
from fxjit._ops.lowering import element_pointer
from fxjit._words.emit import splat

_INDEX = ir.IntType(64)


def load_lanes(columns: tuple[Any, ...], first: int, stop: int, lanes: int) -> Any:
    """Compiled only: the next `lanes` bodies' share of each column.

    Lanes past `stop` repeat the first body, so that they fail only if it does.
    """


@define(load_lanes)
def _type_load_lanes(columns: types.BaseTuple, first: Any, stop: Any, lanes: Any) -> Typed:
    if types.uint64 in map(body_type, columns):
        raise TypingError("lanes are signed")
    count = lanes.literal_value
    result = types.Tuple([_lanes_type(column, count) for column in columns])

    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        def share(column: types.Type, value: ir.Value) -> ir.Value:
            if not (raw := raw_array(column)):
                return value

            def load(array: ir.Value) -> ir.Value:
                group = _Group(context, builder, raw, array, args[1], args[2], count)
                extend = builder.sext if getattr(raw.dtype, "signed", False) else builder.zext
                return extend(group.load(), ir.VectorType(_INDEX, count))

            return by_component(builder, column, load, value)

        return context.make_tuple(
            builder, result, list(map(share, columns, cgutils.unpack_tuple(builder, args[0])))
        )

    return result, codegen


def _lanes_type(column: types.Type, count: int) -> types.Type:
    if isinstance(column, types.UniTuple):
        return VectorType(_lanes_type(column.dtype, count), column.count)
    # In lanes an int can only be an operand, and a narrow one multiplies faster.
    if isinstance(column, types.Array) and getattr(column.dtype, "signed", False):
        return LanesType(column.dtype, count)
    return LanesType(body_type(column), count) if raw_array(column) else column


def store_lanes(columns: tuple[Any, ...], values: tuple[Any, ...], first: int, stop: int) -> None:
    """Compiled only: the reverse of `load_lanes`."""


@define(store_lanes)
def _type_store_lanes(columns: types.UniTuple, values: types.UniTuple, *span: Any) -> Typed:
    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        def store(array: ir.Value, lanes: ir.Value) -> ir.Value:
            group = _Group(
                context, builder, raw_array(columns), array, args[2], args[3], lanes.type.count
            )
            group.store(builder.trunc(lanes, group.vector))
            return lanes

        for n in range(len(columns)):
            by_component(
                builder, columns.dtype, store, *(builder.extract_value(x, n) for x in args[:2])
            )
        return context.get_dummy_value()

    return types.none, codegen


class _Group:
    """`count` elements from `first`: one vector access if possible, else by way of the stack."""

    def __init__(
        self,
        context: Context,
        builder: ir.IRBuilder,
        kind: types.Array,
        array: ir.Value,
        first: ir.Value,
        stop: ir.Value,
        count: int,
    ) -> None:
        item, left = context.get_data_type(kind.dtype), builder.sub(stop, first)
        is_full = builder.icmp_signed(">=", left, _INDEX(count))
        self.builder, self.vector = builder, ir.VectorType(item, count)
        self.present = builder.select(is_full, _INDEX(count), left)
        self.is_direct = builder.and_(is_full, ir.IntType(1)(kind.is_contig))
        self.buffer = cgutils.alloca_once(builder, self.vector)
        self.pointer: Callable[[ir.Value], ir.Value] = lambda n: element_pointer(
            context, builder, kind, array, builder.add(first, n)
        )

    def load(self) -> ir.Value:
        build = self.builder
        with build.if_then(build.not_(self.is_direct)):
            padding = build.load(self.pointer(_INDEX(0)), align=1)
            build.store(splat(build, padding, self.vector.count), self.buffer)
            with cgutils.for_range(build, self.present) as loop:
                build.store(build.load(self.pointer(loop.index), align=1), self._slot(loop.index))
        return build.load(self._place(), align=1)

    def store(self, vector: ir.Value) -> None:
        build = self.builder
        build.store(vector, self._place(), align=1)
        with (
            build.if_then(build.not_(self.is_direct)),
            cgutils.for_range(build, self.present) as loop,
        ):
            build.store(build.load(self._slot(loop.index)), self.pointer(loop.index))

    def _slot(self, index: ir.Value) -> ir.Value:
        slots = self.builder.bitcast(self.buffer, self.vector.element.as_pointer())
        return self.builder.gep(slots, [index])

    def _place(self) -> ir.Value:
        direct = self.builder.bitcast(self.pointer(_INDEX(0)), self.buffer.type)
        return self.builder.select(self.is_direct, direct, self.buffer)
