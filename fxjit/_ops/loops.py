"""The compiled loop for one operation over contiguous runs. It returns all its faults, ORed."""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fxjit._ops.build import compile_loop
from fxjit._ops.call import Call
from fxjit._ops.chunks import Array
from fxjit._ops.define import Context, Typed, constant, define
from fxjit._ops.lanes import lanes_in_a_register, vector_at
from fxjit._ops.lowering import FAULT_BITS, Inlined, elements, range_of, retyped, word
from fxjit._words import wrap
from fxjit._words.emit import emit, register, suits_lanes

Loop = Callable[[Array, tuple[Any, ...]], int]


def elementwise_loop(call: Call, out: types.Array, operands: Sequence[types.Type]) -> Loop:
    kernel, count = Inlined(call), 4 * lanes_in_a_register()

    def elementwise(out: Array, operands: tuple[Any, ...]) -> int:
        done, faults = _whole_vectors(kernel, out, operands, count)
        for i in range(done, len(out)):
            out[np.uint64(i)], fault = kernel(*elements(operands, i))
            faults |= fault
        return faults

    return compile_loop(elementwise, [out, types.Tuple(operands)], f"{call} by {count}")


def _whole_vectors(kernel: Inlined, out: Array, operands: Any, count: int) -> tuple[int, int]:
    """Does the elements that fill vectors of `count`, and returns their number and faults.

    Python has no vectors, so there it does none.
    """
    return 0, 0


@define(_whole_vectors)
def _type_whole_vectors(kernel: Any, out: types.Array, operands: Any, literal: Any) -> Typed:
    count, pair, index = literal.literal_value, types.UniTuple(types.int64, 2), ir.IntType(64)
    if not _suits_lanes(kernel.inlined, out, operands):
        return constant(pair, (0, 0))
    # Two int32s in each lane, taken apart by shifts, are quicker than widening and narrowing them.
    paired = all(x.dtype == types.int32 for x in [out, *operands] if isinstance(x, types.Array))
    lanes = count // 2 if paired else count
    vector = ir.VectorType(index, lanes)

    def map_vector(context: Context, builder: ir.IRBuilder, args: Any, first: ir.Value) -> ir.Value:
        evens, odds = [], []
        for kind, value in zip(operands, cgutils.unpack_tuple(builder, args[2]), strict=True):
            if not isinstance(kind, types.Array):
                even = odd = word(builder, kind, value)
            else:
                items = builder.load(
                    vector_at(context, builder, kind, value, first, count), align=1
                )
                if paired:
                    both = word(builder, types.int64, builder.bitcast(items, vector))
                    even, odd = wrap(both, 32), both >> 32
                else:
                    even = odd = word(builder, kind.dtype, items)
            evens.append(even)
            odds.append(odd)
        raw, fault = kernel.inlined(*evens)
        if paired:
            odd_raw, odd_fault = kernel.inlined(*odds)
            raw, fault = (raw & 0xFFFFFFFF) | (odd_raw << 32), fault | odd_fault
        bits = 64 if paired else out.dtype.bitwidth
        raws, codes = emit(builder, [(raw, bits), (fault, FAULT_BITS)], lanes)
        raws = builder.trunc(raws, retyped(raws, bits))
        target = vector_at(context, builder, out, args[1], first, count)
        builder.store(raws, builder.bitcast(target, raws.type.as_pointer()), align=1)
        return codes

    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        array = context.make_array(out)(context, builder, args[1])
        # Stores that straddle cache lines are slow, so all but the first are aligned. The first
        # two overlap, which is harmless in a new array.
        offset = builder.and_(builder.ptrtoint(array.data, index), index(63))
        ahead = builder.and_(builder.udiv(offset, index(out.dtype.bitwidth // 8)), index(count - 1))
        is_long = builder.icmp_signed(">=", array.nitems, index(count))
        start = builder.select(is_long, builder.neg(ahead), index(0))
        done = builder.add(start, builder.and_(builder.sub(array.nitems, start), index(-count)))
        faults = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range_slice(builder, start, done, index(count)) as (first, _):
            first = builder.select(cgutils.is_neg_int(builder, first), index(0), first)
            codes = map_vector(context, builder, args, first)
            builder.store(builder.or_(builder.load(faults), codes), faults)
        each = [builder.extract_element(builder.load(faults), index(n)) for n in range(lanes)]
        either = builder.and_(reduce(builder.or_, each), index(2**FAULT_BITS - 1))
        return context.make_tuple(builder, pair, [done, either])

    return pair, codegen


@cache
def _suits_lanes(kernel: Inlined, out: types.Array, operands: types.BaseTuple) -> bool:
    raw, fault = kernel(*(register(None, *range_of(getattr(x, "dtype", x))) for x in operands))
    return suits_lanes([(raw, getattr(out.dtype, "bitwidth", 8)), (fault, FAULT_BITS)])
