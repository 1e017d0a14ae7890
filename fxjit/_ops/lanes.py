"""Explicit vectors of 64-bit lanes.

LLVM's own vectoriser takes a 32 × 32 → 64 multiply for a slow 64-bit one, and often leaves such a
loop scalar. So the loops that multiply are vectorised here, by hand.
"""

from functools import cache

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target

from fxjit._ops.define import Context
from fxjit._ops.lowering import element_pointer


@cache
def lanes_in_a_register() -> int:
    features = cpu_target.target_context.codegen().magic_tuple()[2]
    return 8 if "+avx512f" in features else 4 if "+avx2" in features else 2


def vector_at(
    context: Context,
    builder: ir.IRBuilder,
    kind: types.Array,
    array: ir.Value,
    first: ir.Value,
    lanes: int,
) -> ir.Value:
    """A pointer, not aligned, to `lanes` elements of a contiguous array."""
    pointer = element_pointer(context, builder, kind, array, first)
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(pointer, vector.as_pointer())
