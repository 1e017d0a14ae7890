"""What the CPU that code is compiled for can do."""

from functools import cache
from typing import NamedTuple

from fxjit._backends.llvm.engine import engine


class Target(NamedTuple):
    register_lanes: int  # of 64 bits, in one vector register
    has_floor: bool  # an instruction for it, where others call the C library
    has_wide_conversions: bool  # between vectors of int64 and float64
    has_mask_registers: bool
    narrowest_masked_item: int  # in bits, for loads and stores
    can_pack: bool  # move the lanes that are on to the front of a register
    has_fused_products: bool  # a × b + c with one rounding, where others call the C library


@cache
def target() -> Target:
    triple, _, features = engine().machine
    has = set(features.split(",")).__contains__
    is_x86 = triple.startswith("x86")
    return Target(
        register_lanes=8 if has("+avx512f") else 4 if has("+avx2") else 2,
        has_floor=not is_x86 or has("+sse4.1") or has("+avx2"),
        has_wide_conversions=not is_x86 or has("+avx512dq"),
        has_mask_registers=has("+avx512f"),
        narrowest_masked_item=8 if has("+avx512bw") else 32 if has("+avx2") else 128,
        can_pack=has("+avx2") or has("+avx512f"),
        has_fused_products=not is_x86 or has("+fma"),
    )
