"""Moving bodies between arrays and the places where the loops keep them."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.np.arrayobj import populate_array

from fxjit._jit.kinds import FixedArrayType, LanesType, fixed_type
from fxjit._ops.define import Context, Typed, define
from fxjit._ops.lowering import element_pointer
from fxjit._words.emit import splat

_INDEX = ir.IntType(64)


def element_type(kind: types.Type) -> types.Type:
    """What one body gets of an argument."""
    if isinstance(kind, FixedArrayType):
        return fixed_type(kind.format)
    # Widened, because arithmetic on a narrow int differs between NumPy and Numba.
    return (
        types.int64
        if isinstance(kind, types.Array) and kind.dtype != types.uint64
        else getattr(kind, "dtype", kind)
    )


def _raw_array(kind: types.Type) -> types.Array | None:
    raw = getattr(kind, "raw", kind)
    return raw if isinstance(raw, types.Array) else None


def arguments_of(args: tuple[Any, ...], body: int) -> tuple[Any, ...]:
    """One body's element of each array in `args`; the others stand for themselves."""
    items = (x[body] if hasattr(x, "shape") else x for x in args)
    return tuple(x if hasattr(x, "raw") else int(x) for x in items)


@define(arguments_of)
def _type_arguments_of(kinds: types.BaseTuple, body: types.Integer) -> Typed:
    result = types.Tuple([element_type(kind) for kind in kinds])

    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        items = cgutils.unpack_tuple(builder, args[0], len(kinds))
        for n, kind in enumerate(kinds):
            if raw := _raw_array(kind):
                pointer = element_pointer(context, builder, raw, items[n], args[1])
                item = context.unpack_value(builder, raw.dtype, pointer)
                items[n] = context.cast(
                    builder, item, raw.dtype, getattr(result[n], "raw", result[n])
                )
        return context.make_tuple(builder, result, items)

    return result, codegen


def local_tile(like: Any, length: int) -> Any:
    """Uninitialised room on the stack, where no other thread shares a cache line with it."""
    return like.format.zeros(length)


@define(local_tile)
def _type_local_tile(like: FixedArrayType, length: types.IntegerLiteral) -> Typed:
    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        item = context.get_data_type(like.raw.dtype)
        room = cgutils.alloca_once(builder, item, length.literal_value)
        room.align = 64
        tile, size = context.make_array(like.raw)(context, builder), _INDEX(item.width // 8)
        populate_array(tile, room, [args[1]], [size], size, meminfo=None)
        return tile._getvalue()

    return like, codegen


def load_lanes(sources: tuple[Any, ...], first: int, stop: int, lanes: int) -> Any:
    """Compiled only: the next `lanes` elements of each array; the others stand for themselves.

    Lanes past `stop` repeat the first body, so that they fail only if it does.
    """


@define(load_lanes)
def _type_load_lanes(kinds: types.BaseTuple, first: Any, stop: Any, lanes: Any) -> Typed:
    if any(raw and raw.dtype == types.uint64 for raw in map(_raw_array, kinds)):
        raise TypingError("lanes are signed")
    count = lanes.literal_value
    result = types.Tuple(
        [LanesType(_lane_type(kind), count) if _raw_array(kind) else kind for kind in kinds]
    )

    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        items = cgutils.unpack_tuple(builder, args[0], len(kinds))
        for n, kind in enumerate(kinds):
            if raw := _raw_array(kind):
                group = _Group(context, builder, raw, items[n], args[1], args[2], count)
                extend = builder.sext if getattr(raw.dtype, "signed", False) else builder.zext
                items[n] = extend(group.load(), context.get_value_type(result[n]))
        return context.make_tuple(builder, result, items)

    return result, codegen


def _lane_type(array: types.Type) -> types.Type:
    """Ints keep a narrow type here: they can only be operands, and narrow ones multiply faster."""
    if isinstance(array, types.Array) and getattr(array.dtype, "signed", False):
        return array.dtype
    return element_type(array)


def store_lanes(targets: tuple[Any, ...], values: tuple[Any, ...], first: int, stop: int) -> None:
    """Compiled only: the reverse of `load_lanes`."""


@define(store_lanes)
def _type_store_lanes(arrays: types.UniTuple, values: types.UniTuple, *span: Any) -> Typed:
    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        for n in range(len(arrays)):
            array, vector = (builder.extract_value(pair, n) for pair in args[:2])
            group = _Group(
                context, builder, arrays[n].raw, array, args[2], args[3], values[n].count
            )
            group.store(builder.trunc(vector, group.vector))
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
